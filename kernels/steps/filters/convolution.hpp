#pragma once

// Convolution with one filter by overlap-save, for both back ends. A complex FFT takes two blocks
// of a real signal at once. They are always of one channel, since each disturbs the other's last
// digits.

#include <complex>
#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include <planeflow/chunk.hpp>
#include <planeflow/config.hpp>
#include <planeflow/tile.hpp>

#include "steps/resample/period.hpp"

namespace planeflow::detail {

/// In samples, to either side.
constexpr std::size_t furthest_filter_reach = std::size_t{1} << 21U;

/// One real channel, or one part of a complex one, and the results that are wanted of it.
struct ConvolutionLine {
  const float* in = nullptr;
  std::size_t in_stride = 1;
  Interval held{};
  std::size_t length = 0;

  float* out = nullptr;
  std::size_t out_stride = 1;
  /// The positions in the signal. The first may lie before its start.
  std::ptrdiff_t first = 0;
  std::size_t count = 0;

  [[nodiscard]] PLANEFLOW_HOST_DEVICE bool holds(std::ptrdiff_t index) const {
    return static_cast<std::size_t>(index) - held.first < held.count;
  }
  [[nodiscard]] PLANEFLOW_HOST_DEVICE const float* address(std::ptrdiff_t index) const {
    return in + (static_cast<std::size_t>(index) - held.first) * in_stride;
  }
};

/// What a kernel has to know of a convolution.
struct ConvolutionForm {
  std::size_t reach = 0;
  /// Whether the signal goes on as by NumPy's odd reflection. Else it lies between zeros.
  bool reflects = true;
  /// What the filter makes of the signals 1 and n, at n = 0.
  float gain = 0;
  float moment = 0;
  /// If the results are for a resampler, they go to the tile's scratch, line after line.
  bool resamples = false;
  Period period{};

  /// With two, the filter is complex. Its imaginary part gives the values half a sample later.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE unsigned phases() const {
    return resamples ? period.phases() : 1;
  }

  /// The positions that are computed for some columns of the step's output.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE SignedInterval results_for(Interval columns) const {
    if (resamples) return period.filtered_for(columns);
    return {static_cast<std::ptrdiff_t>(columns.first), columns.count};
  }

  [[nodiscard]] PLANEFLOW_HOST_DEVICE static std::size_t lines(const Tile& tile) {
    return tile.rows.count * tile.plane.channels;
  }

  [[nodiscard]] PLANEFLOW_HOST_DEVICE ConvolutionLine line(const StepWork& work,
                                                           std::size_t number) const {
    const std::size_t parts = work.in.plane.channels;
    const std::size_t row = parts == 1 ? number : number / 2;
    const std::size_t part = number - row * parts;
    const SignedInterval results = results_for(work.out.columns);
    float* out = resamples ? reinterpret_cast<float*>(work.scratch.data()) +
                                 number * results.count * phases()
                           : work.out.data + row * work.out.width() + part;
    return {work.in.data + row * work.in.width() + part,
            parts,
            work.in.columns,
            work.in.plane.columns,
            out,
            resamples ? phases() : parts,
            results.first,
            results.count};
  }

  /// How many results one block of an FFT of this size gives, and one FFT.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::size_t hop(std::size_t size) const {
    return size - 2 * reach;
  }
  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::size_t results_per_fft(std::size_t size) const {
    return hop(size) * 2 / phases();
  }
};

/// The real or the imaginary half of one FFT's values.
///
/// It takes a straight line from the samples, and adds what the filter makes of that line to the
/// results. So an offset costs no digits, and nor does the drift of a short signal's reflections.
class ConvolutionBlock {
 public:
  PLANEFLOW_HOST_DEVICE ConvolutionBlock(const ConvolutionLine& line, const ConvolutionForm& form,
                                         std::size_t size, std::size_t fft, unsigned half)
      : line_(line), form_(&form) {
    const bool is_later_phase = form.phases() == 2 && half == 1;
    const std::size_t hop = form.hop(size);
    const std::size_t done = (form.phases() == 2 ? fft : 2 * fft + half) * hop;
    if (done >= line.count) return;
    count_ = line.count - done < hop ? line.count - done : hop;
    start_ = line.first + static_cast<std::ptrdiff_t>(done - form.reach);
    out_ = line.out + done * line.out_stride + (is_later_phase ? 1 : 0);
    if (is_later_phase) return;
    loaded_ = count_ + 2 * form.reach;
    if (!form.reflects) return;
    is_periodic_ = line.length <= form.reach + 1;
    pivot_ = *line.address(is_periodic_ ? 0 : start_ + std::ptrdiff_t(form.reach + count_ / 2));
    if (is_periodic_ && line.length > 1)
      slope_ = (*line.address(last()) - pivot_) / static_cast<float>(last());
  }

  /// Of its results.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::size_t count() const { return count_; }
  /// From here on, `load` gives zeros.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::size_t loaded() const { return loaded_; }
  [[nodiscard]] PLANEFLOW_HOST_DEVICE float pivot() const { return pivot_; }

  /// The positions at which `load(i)` is only `*address(i) - pivot()`, and those lie side by side.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE Interval plain() const {
    if (is_periodic_ || line_.in_stride != 1) return {};
    const std::ptrdiff_t from = static_cast<std::ptrdiff_t>(line_.held.first) - start_;
    const std::ptrdiff_t to = from + static_cast<std::ptrdiff_t>(line_.held.count);
    const auto first = static_cast<std::size_t>(from > 0 ? from : 0);
    const std::size_t end = to < std::ptrdiff_t(loaded_) ? std::size_t(to > 0 ? to : 0) : loaded_;
    return first < end ? Interval{first, end - first} : Interval{};
  }
  [[nodiscard]] PLANEFLOW_HOST_DEVICE const float* address(std::size_t position) const {
    return line_.address(start_ + static_cast<std::ptrdiff_t>(position));
  }

  [[nodiscard]] PLANEFLOW_HOST_DEVICE float load(std::size_t position) const {
    if (position >= loaded_) return 0;
    const std::ptrdiff_t index = start_ + static_cast<std::ptrdiff_t>(position);
    if (is_periodic_) {
      if (last() == 0) return 0;
      const std::ptrdiff_t phase = (index % (2 * last()) + 2 * last()) % (2 * last());
      return phase <= last() ? residual(phase) : -residual(2 * last() - phase);
    }
    if (!form_->reflects || (index >= 0 && index <= last())) return residual(index);
    const std::ptrdiff_t end = index < 0 ? 0 : last();
    return 2 * residual(end) - residual(2 * end - index);
  }

  /// Where the results go, and how far apart. The first is the FFT's value at `reach`.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE float* out() const { return out_; }
  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::size_t out_stride() const { return line_.out_stride; }
  /// Result `i` gets `added() + i * added_slope()`.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE float added() const {
    const auto first = static_cast<float>(start_ + static_cast<std::ptrdiff_t>(form_->reach));
    return form_->gain * (pivot_ + slope_ * first) + form_->moment * slope_;
  }
  [[nodiscard]] PLANEFLOW_HOST_DEVICE float added_slope() const { return form_->gain * slope_; }

  /// Takes the FFT's value at any position.
  PLANEFLOW_HOST_DEVICE void store(std::size_t position, float value) const {
    const std::size_t i = position - form_->reach;
    if (i < count_)
      out_[i * out_stride()] = value + added() + static_cast<float>(i) * added_slope();
  }

 private:
  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::ptrdiff_t last() const {
    return static_cast<std::ptrdiff_t>(line_.length) - 1;
  }
  [[nodiscard]] PLANEFLOW_HOST_DEVICE float residual(std::ptrdiff_t index) const {
    if (!line_.holds(index)) return 0;
    return *line_.address(index) - pivot_ - slope_ * static_cast<float>(index);
  }

  ConvolutionLine line_;
  const ConvolutionForm* form_;
  /// The position in the signal of the FFT's first value.
  std::ptrdiff_t start_ = 0;
  std::size_t loaded_ = 0;
  std::size_t count_ = 0;
  float* out_ = nullptr;
  /// Whether the reflections repeat within the filter's reach. The whole signal is then held.
  bool is_periodic_ = false;
  float pivot_ = 0;
  float slope_ = 0;
};

struct Convolution {
  ConvolutionForm form;
  /// Differs for filters that differ.
  std::string key;
  /// The filter's response at each bin of an FFT whose size is a power of two above twice its
  /// reach.
  std::function<std::vector<std::complex<double>>(std::size_t size)> response;

  /// The samples that some results need of a signal of this length.
  [[nodiscard]] Interval samples_for(Interval columns, std::size_t length) const;
  /// For `StepWork::scratch`.
  [[nodiscard]] std::size_t scratch_bytes(Backend backend, const Tile& out) const;
  /// What a resampler's results take of the scratch. They come first.
  [[nodiscard]] std::size_t result_bytes(const Tile& out) const;
  /// The size of FFT, from `least` on, that gives so many results most cheaply.
  [[nodiscard]] std::size_t fft_size(std::size_t count, std::size_t least = 64) const;
  /// In operations for each sample.
  [[nodiscard]] double cost() const;
};

/// The response of `taps`, the first of which is `lead` samples ahead of the result.
std::vector<std::complex<double>> response_of_taps(const std::vector<std::complex<double>>& taps,
                                                   std::size_t lead, std::size_t size);

void convolve_on_host(const Convolution& convolution, const StepWork& work);
void convolve_on_cuda(const Convolution& convolution, const CudaChunk& chunk,
                      const Batch<StepWork>& batch);

}  // namespace planeflow::detail
