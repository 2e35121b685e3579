// A shared library that other languages call once for each frame.

#include "frame.h"

#include <string>

#include <planeflow/planeflow.hpp>

namespace pf = planeflow;

namespace {

using Byte = unsigned char;
constexpr std::size_t channels = 3;

struct Invert {
  PLANEFLOW_HOST_DEVICE Byte operator()(Byte value) const { return Byte(255 - value); }
};

struct Blur {
  pf::Items<Byte> rows;
  Byte* blurred = nullptr;

  PLANEFLOW_HOST_DEVICE void operator()(std::size_t i) const {
    const Byte* at = rows.data() + i;
    const std::size_t column = i % rows.length(0);
    const Byte left = column >= channels ? *(at - channels) : *at;
    const Byte right = column + channels < rows.length(0) ? at[channels] : *at;
    blurred[i] = Byte((left + *at + right) / 3);
  }
};

struct InvertedDifference {
  Byte* pixels;
  const Byte* blurred;

  PLANEFLOW_HOST_DEVICE void operator()(std::size_t i) const {
    pixels[i] = Invert()(Byte(abs(pixels[i] - blurred[i])));
  }
};

/// The filters of a chain follow one another on the chunk's stream, with scratch between them.
struct Sketch {
  void operator()(const pf::HostChunk& chunk, pf::Items<Byte> rows) const {
    auto* blurred = chunk.scratch<Byte>(rows.element_count());
    for (std::size_t i = 0; i < rows.element_count(); ++i) Blur{rows, blurred}(i);
    for (std::size_t i = 0; i < rows.element_count(); ++i)
      InvertedDifference{rows.data(), blurred}(i);
  }
#ifdef __CUDACC__
  void operator()(const pf::CudaChunk& chunk, pf::Items<Byte> rows) const;
#endif
};

#ifdef __CUDACC__
template <class Filter>
__global__ void apply(Filter filter, std::size_t count) {
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) filter(i);
}

void Sketch::operator()(const pf::CudaChunk& chunk, pf::Items<Byte> rows) const {
  const std::size_t count = rows.element_count();
  auto* blurred = chunk.scratch<Byte>(count);
  const auto blocks = static_cast<unsigned>(count / 256 + 1);
  apply<<<blocks, 256, 0, chunk.stream>>>(Blur{rows, blurred}, count);
  apply<<<blocks, 256, 0, chunk.stream>>>(InvertedDifference{rows.data(), blurred}, count);
}
#endif

/// One for all calls, so that streams and buffers are made once.
pf::Pipeline& pipeline() {
  static pf::Pipeline shared;
  return shared;
}

/// No exception may cross into the caller's language.
template <class Stage>
const char* run(const Stage& stage, Byte* region, std::size_t width, std::size_t height,
                std::size_t stride) noexcept {
  thread_local std::string message;
  try {
    pipeline().run(stage, pf::inout(region, height, width).stride(stride, height));
    return nullptr;
  } catch (const std::exception& error) {
    return (message = error.what()).c_str();
  }
}

}  // namespace

const char* frame_invert(Byte* region, size_t width, size_t height, size_t stride) {
  return run(pf::elementwise(Invert()), region, width, height, stride);
}

const char* frame_sketch(Byte* region, size_t width, size_t height, size_t stride) {
  return run(Sketch(), region, width, height, stride);
}
