#include "run/cuda_signal_executor.hpp"

#include <algorithm>
#include <optional>

#include "common/cuda_check.hpp"

namespace planeflow::detail {
namespace {

/// The distance between the works' inputs, if that is even and they differ in nothing else. Their
/// outputs always follow one another.
template <class Work, class IsLike>
std::optional<std::size_t> even_stride(std::span<const Work> works, const IsLike& is_like) {
  const std::ptrdiff_t stride = works.size() > 1 ? works[1].in.data - works[0].in.data : 0;
  for (std::size_t i = 1; i < works.size(); ++i) {
    if (stride < 0 || works[i].in.data - works[i - 1].in.data != stride ||
        !is_like(works[i], works[0])) {
      return std::nullopt;
    }
  }
  return static_cast<std::size_t>(stride);
}

template <class T>
std::span<T> up_to(std::span<T> all, std::size_t first, std::size_t most) {
  return all.subspan(first, std::min(most, all.size() - first));
}

}  // namespace

Batch<LoadWork> CudaSignalExecutor::batch_of(std::span<const LoadWork> loads) {
  const auto stride = even_stride(loads, [](const LoadWork& a, const LoadWork& b) {
    return a.in.window == b.in.window && a.out.count == b.out.count;
  });
  return stride ? Batch(loads.size(), loads[0], *stride) : table_->upload(loads);
}

Batch<StepWork> CudaSignalExecutor::batch_of(std::span<const StepWork> tiles) {
  const auto stride = even_stride(tiles, [](const StepWork& a, const StepWork& b) {
    return a.in.tile() == b.in.tile() && a.out.tile() == b.out.tile();
  });
  return stride ? Batch(tiles.size(), tiles[0], *stride) : table_->upload(tiles);
}

std::vector<Moments> CudaSignalExecutor::moments(DType stored, std::span<const LoadWork> loads) {
  std::vector<Moments> all(loads.size());
  for (std::size_t first = 0; first < loads.size(); first += most_) {
    find_moments(stored, batch_of(up_to(loads, first, most_)), moments_, chunk_->stream);
    download_now(moments_, up_to(std::span(all), first, most_), chunk_->stream);
  }
  return all;
}

void CudaSignalExecutor::load(DType stored, std::span<const LoadWork> loads,
                              const Rounding& rounding, std::span<const Moments> known) {
  for (std::size_t first = 0; first < loads.size(); first += most_) {
    const Batch<LoadWork> batch = batch_of(up_to(loads, first, most_));
    if (!known.empty()) {
      upload_by_launch(std::as_bytes(up_to(known, first, most_)), moments_, chunk_->stream);
    } else if (rounding.needs_moments()) {
      find_moments(stored, batch, moments_, chunk_->stream);
    }
    round_samples(stored, batch, rounding, moments_, chunk_->stream);
    if (!are_checked_ && number_type(stored) == dtype_of<double> &&
        rounding.centering == Centering::none)
      note_drowned(batch, parts_of(stored), {}, chunk_->stream);
  }
}

void CudaSignalExecutor::apply(const SignalStep& step, std::span<const StepWork> tiles) {
  for (std::size_t first = 0; first < tiles.size(); first += most_)
    step.on_cuda(*chunk_, batch_of(up_to(tiles, first, most_)));
}

}  // namespace planeflow::detail
