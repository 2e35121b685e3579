// A filter bank on the host.

#include <deque>
#include <mutex>

#include <planeflow/memory.hpp>

#include "common/host_fft.hpp"
#include "common/host_support.hpp"
#include "common/scratch.hpp"
#include "filter_bank/paths.hpp"

namespace planeflow::detail {

struct HostFilterGroup {
  explicit HostFilterGroup(FilterGroup filters)
      : group(std::move(filters)),
        forward(HostFft::Kind::forward, group.blocking.size),
        inverse(HostFft::Kind::inverse, group.blocking.size),
        stride(round_up(group.blocking.size, buffer_alignment / sizeof(Complex))),
        spectra(checked_product(group.rows.size(), stride)),
        made(group.rows.size()) {}

  FilterGroup group;
  HostFft forward;
  HostFft inverse;
  std::size_t stride;
  /// Each row's is made by the first lane that needs it, so that the lanes share that work.
  HostArray<Complex> spectra;
  std::vector<std::once_flag> made;
};

struct HostFilters {
  HostFilters(const FilterBank& bank, std::size_t length_class)
      : write(bank.filters().make_writer()) {
    for (FilterGroup& group : bank.groups(length_class)) groups.emplace_back(std::move(group));
  }

  FilterWriter write;
  /// From the smallest blocks to the largest.
  std::deque<HostFilterGroup> groups;
};

namespace {

PLANEFLOW_VECTORISED void load_block(const Samples samples, std::size_t start, Edge edge,
                                     float factor, std::size_t size, Complex* __restrict out) {
  if (const float* run = held_run(samples, start, size)) {
    for (std::size_t i = 0; i < size; ++i) out[i] = {run[i] * factor, 0.0F};
  } else {
    for (std::size_t i = 0; i < size; ++i)
      out[i] = {extended(samples, start + i, edge) * factor, 0.0F};
  }
}

PLANEFLOW_VECTORISED void multiply(const Complex* a, const Complex* b, Complex* __restrict product,
                                   std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    const Complex z = a[i] * b[i];
    product[i].re = z.re;
    product[i].im = z.im;
  }
}

template <Coefficients kind>
[[gnu::always_inline]] inline void store_as(const Complex* values, float gain,
                                            float* __restrict row, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) store_coefficient<kind>(values[i], gain, row, i);
}

PLANEFLOW_VECTORISED void store_row(Coefficients kind, const Complex* values, float gain,
                                    float* __restrict row, std::size_t count) {
  switch (kind) {
    case Coefficients::magnitude:
      return store_as<Coefficients::magnitude>(values, gain, row, count);
    case Coefficients::power:
      return store_as<Coefficients::power>(values, gain, row, count);
    case Coefficients::real:
      return store_as<Coefficients::real>(values, gain, row, count);
    case Coefficients::complex:
      return store_as<Coefficients::complex>(values, gain, row, count);
  }
}

}  // namespace

void filter_on_host(const FilterBank& bank, Coefficients kind, SharedTables<HostFilters>& shared,
                    const HostChunk& chunk, const TransformWork& work, Span<std::byte> scratch) {
  const std::size_t length_class = bank.length_class(work.in.length);
  HostFilters& tables = shared.get(chunk, bank.key(length_class), [&] {
    return std::make_shared<HostFilters>(bank, length_class);
  });
  const std::size_t largest = tables.groups.back().group.blocking.size;
  auto* in = carve<Complex>(scratch, largest);
  auto* out = carve<Complex>(scratch, largest);
  auto* spectrum = carve<Complex>(scratch, largest);
  const Interval columns = work.out.columns;
  const std::size_t absent = bank.rows() - work.out.plane.rows;
  const float factor = normalising_factor(peak_of(work.in.values()));
  for (HostFilterGroup& each : tables.groups) {
    const Blocking& blocking = each.group.blocking;
    const auto [begin, end] = each.group.members(bank.rows_of(work.out));
    for (std::size_t member = begin; member < end; ++member) {
      std::call_once(each.made[member], [&] {
        Complex* filter = &each.spectra[member * each.stride];
        const bool taps = bank.filters().form == Filters::Form::taps;
        tables.write(each.group.rows[member], blocking, {taps ? in : filter, blocking.size});
        if (taps) each.forward.run(in, filter);
      });
    }
    for (std::size_t block = 0; begin < end && block * blocking.hop < columns.count; ++block) {
      load_block(work.in, blocking.start(work.out, block), bank.filters().edge, factor,
                 blocking.size, in);
      each.forward.run(in, spectrum);
      for (std::size_t member = begin; member < end; ++member) {
        multiply(spectrum, &each.spectra[member * each.stride], in, blocking.size);
        each.inverse.run(in, out);
        store_row(kind, out + blocking.margin, 1 / factor,
                  &work.out(each.group.rows[member] - absent, columns.first + block * blocking.hop),
                  blocking.columns(columns.count, block));
      }
    }
  }
}

std::size_t filter_host_scratch(const FilterBank& bank, const ScratchRequest& request) {
  return 3 * carved_bytes<Complex>(bank.largest_block(request.longest));
}

}  // namespace planeflow::detail
