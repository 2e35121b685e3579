#include "chain/stage.hpp"

#include <planeflow/scratch.hpp>

namespace planeflow::detail {

std::size_t ScratchSizes::bytes(Backend backend) const {
  constexpr std::size_t arrays_for_tiles = 4;
  const std::size_t lists =
      backend == Backend::cuda ? tiles * bytes_per_tile + arrays_for_tiles * buffer_alignment : 0;
  return carved_bytes<std::byte>(transform_bytes) + carved_bytes<float>(floats.samples) +
         carved_bytes<float>(floats.buffers[0]) + carved_bytes<float>(floats.buffers[1]) + lists;
}

StageBuffers::StageBuffers(Span<std::byte>& scratch, const ScratchSizes& sizes)
    : transform(carve<std::byte>(scratch, sizes.transform_bytes), sizes.transform_bytes),
      samples(carve<float>(scratch, sizes.floats.samples)),
      buffers{carve<float>(scratch, sizes.floats.buffers[0]),
              carve<float>(scratch, sizes.floats.buffers[1])} {}

float* StageBuffers::values(const Router& router, Purpose purpose, std::size_t level,
                            std::byte* out) const {
  const std::size_t place = router.place(purpose, level);
  return place == Router::in_output ? reinterpret_cast<float*>(out) : buffers[place];
}

}  // namespace planeflow::detail
