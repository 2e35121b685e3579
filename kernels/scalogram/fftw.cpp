// The scalogram on the host.

#include <deque>
#include <mutex>

#include <planeflow/memory.hpp>

#include "common/host_fft.hpp"
#include "common/host_support.hpp"
#include "common/scratch.hpp"
#include "scalogram/paths.hpp"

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
  HostFilters(const FilterBank& bank, std::size_t length_class) : integral(bank.integral()) {
    for (FilterGroup& group : bank.groups(length_class)) groups.emplace_back(std::move(group));
  }

  std::vector<std::complex<double>> integral;
  /// From the smallest blocks to the largest.
  std::deque<HostFilterGroup> groups;
};

namespace {

void load_block(const Blocking blocking, const TransformWork work, float factor, std::size_t block,
                Complex* __restrict out) {
  for (std::size_t i = 0; i < blocking.size; ++i) out[i] = blocking.sample(work, factor, block, i);
}

PLANEFLOW_VECTORISED void multiply(const Complex* a, const Complex* b, Complex* __restrict product,
                                   std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    const Complex z = a[i] * b[i];
    product[i].re = z.re;
    product[i].im = z.im;
  }
}

PLANEFLOW_VECTORISED void store_magnitudes(const Complex* values, float gain, float* __restrict row,
                                           std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) row[i] = std::sqrt(squared_magnitude(values[i])) * gain;
}

}  // namespace

void filter_on_host(const FilterBank& bank, SharedTables<HostFilters>& shared,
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
  const float factor = normalising_factor(peak_of(work.in.values()));
  for (HostFilterGroup& each : tables.groups) {
    const Blocking& blocking = each.group.blocking;
    const auto [begin, end] = each.group.members(work.out.rows);
    for (std::size_t member = begin; member < end; ++member) {
      std::call_once(each.made[member], [&] {
        bank.write_taps(each.group.rows[member], tables.integral, blocking, {in, blocking.size});
        each.forward.run(in, &each.spectra[member * each.stride]);
      });
    }
    for (std::size_t block = 0; begin < end && block * blocking.hop < columns.count; ++block) {
      load_block(blocking, work, factor, block, in);
      each.forward.run(in, spectrum);
      for (std::size_t member = begin; member < end; ++member) {
        multiply(spectrum, &each.spectra[member * each.stride], in, blocking.size);
        each.inverse.run(in, out);
        store_magnitudes(out + blocking.margin, 1 / factor,
                         &work.out(each.group.rows[member], columns.first + block * blocking.hop),
                         blocking.columns(columns.count, block));
      }
    }
  }
}

std::size_t filter_host_scratch(const FilterBank& bank, const ScratchRequest& request) {
  return 3 * carved_bytes<Complex>(bank.largest_block(request.longest));
}

}  // namespace planeflow::detail
