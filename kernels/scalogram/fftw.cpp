// The scalogram on the host.

#include <deque>
#include <mutex>

#include "common/host_fft.hpp"
#include "common/host_support.hpp"
#include "scalogram/paths.hpp"

namespace planeflow::detail {
namespace {

struct HostGroup {
  explicit HostGroup(FilterGroup filters)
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

struct HostTables {
  HostTables(const FilterBank& bank, std::size_t length_class) : integral(bank.integral()) {
    for (FilterGroup& group : bank.groups(length_class)) groups.emplace_back(std::move(group));
  }

  std::vector<std::complex<double>> integral;
  /// From the smallest blocks to the largest.
  std::deque<HostGroup> groups;
};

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

/// `buffers` has room for three blocks, `stride` apart.
void make_plane(const FilterBank& bank, HostTables& tables, Span<const float> signal,
                Span<float> plane, std::size_t first_row, Complex* buffers, std::size_t stride) {
  Complex* in = buffers;
  Complex* out = in + stride;
  Complex* spectrum = out + stride;
  const float factor = normalising_factor(peak_of(signal));
  for (HostGroup& each : tables.groups) {
    const Blocking& blocking = each.group.blocking;
    const auto [begin, end] = each.group.members(first_row, plane.size() / signal.size());
    for (std::size_t member = begin; member < end; ++member) {
      std::call_once(each.made[member], [&] {
        bank.write_taps(each.group.rows[member], tables.integral, blocking, {in, blocking.size});
        each.forward.run(in, &each.spectra[member * each.stride]);
      });
    }
    for (std::size_t block = 0; begin < end && block * blocking.hop < signal.size(); ++block) {
      for (std::size_t i = 0; i < blocking.size; ++i)
        in[i] = blocking.sample(signal, factor, block, i);
      each.forward.run(in, spectrum);
      for (std::size_t member = begin; member < end; ++member) {
        multiply(spectrum, &each.spectra[member * each.stride], in, blocking.size);
        each.inverse.run(in, out);
        float* row = &plane[(each.group.rows[member] - first_row) * signal.size()];
        store_magnitudes(out + blocking.margin, 1 / factor, row + block * blocking.hop,
                         blocking.columns(signal.size(), block));
      }
    }
  }
}

}  // namespace

void add_host_path(Transform& transform, const std::shared_ptr<const FilterBank>& bank) {
  const auto shared = std::make_shared<SharedTables<HostTables>>();
  transform.on_host = [bank, shared](const HostChunk& chunk, const Work& work) {
    Complex* buffers = nullptr;
    std::size_t stride = 0;
    for (std::size_t i = 0; i < work.signals.count(); ++i) {
      const std::size_t length_class = FilterBank::length_class(work.signals.length(i));
      HostTables& tables = shared->get(chunk, bank->key(length_class), [&] {
        return std::make_shared<HostTables>(*bank, length_class);
      });
      if (stride < tables.groups.back().stride) {
        stride = tables.groups.back().stride;
        buffers = chunk.scratch<Complex>(3 * stride);
      }
      make_plane(*bank, tables, work.signals[i], work.planes[i], work.first_row, buffers, stride);
    }
  };
}

}  // namespace planeflow::detail
