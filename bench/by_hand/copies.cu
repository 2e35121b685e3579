// Jobs on pinned memory that are nearly all copying: a vector, a pitched region and a stencil.

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "by_hand/race.hpp"
#include "by_hand/rows.hpp"
#include "scale.hpp"
#include "workloads.hpp"

namespace bench {
namespace {

using examples::Scale;

constexpr std::size_t largest_chunk_size = largest_chunk_bytes / sizeof(float);

void race_vector(Suite& suite, const std::string& name, Vectors& vectors, std::size_t size) {
  const std::span x = std::span(vectors.x).first(size);
  const std::span y = std::span(vectors.y).first(size);
  const auto checked = [&](const std::function<void()>& action) {
    return checked_sample(y, Vectors::spoilt, action, [&](std::size_t i) { return Scale()(x[i]); });
  };
  const auto planeflow = [&](pf::Pipeline& pipeline) {
    return pipeline.run(pf::elementwise(Scale()), pf::input(x), pf::output(y));
  };
  const auto by_hand = [&](Download way) {
    const auto streams = std::make_shared<ThreeStreams<float>>(std::min(size, largest_chunk_size));
    return [&, streams, way](std::size_t chunk) {
      streams->run(size, chunk,
                   [&](std::size_t first, std::size_t count, float* buffer, cudaStream_t stream) {
                     round_trip(Scale(), &x[first], buffer, &y[first], count, stream, way);
                   });
    };
  };
  Race race{name, size, sizeof(float), checked, planeflow, by_hand(Download::copy_engine)};
  if (size * sizeof(float) <= 32 * MiB) race.with_copy_kernels = by_hand(Download::kernel);
  run_race(suite, race);
}

constexpr std::ptrdiff_t side = 512;
constexpr std::ptrdiff_t slice = side * side;

/// The Laplacian at `i` of a slice. `at(offset)` is the value so far from there. Around a slice's
/// rim are zeros.
template <class At>
PLANEFLOW_HOST_DEVICE float laplacian(std::ptrdiff_t i, const At& at) {
  const std::ptrdiff_t column = i % side;
  const std::ptrdiff_t row = i / side;
  return at(-slice) + at(slice) + (column > 0 ? at(-1) : 0) + (column + 1 < side ? at(1) : 0) +
         (row > 0 ? at(-side) : 0) + (row + 1 < side ? at(side) : 0) - 6 * at(0);
}

struct Around {
  const float* centre;

  PLANEFLOW_HOST_DEVICE float operator()(std::ptrdiff_t offset) const { return centre[offset]; }
};

__global__ void stencil_kernel(const float* in, float* out) {
  const std::ptrdiff_t i = std::ptrdiff_t{blockIdx.x} * blockDim.x + threadIdx.x;
  out[i] = laplacian(i % slice, Around{in + i});
}

/// `in` has a slice more on each side.
void launch_stencil(const float* in, float* out, std::size_t slices, cudaStream_t stream) {
  stencil_kernel<<<static_cast<unsigned>(slices * slice / 256), 256, 0, stream>>>(in, out);
  cuda(cudaGetLastError());
}

/// For the check: as `Around`, with zeros beyond the volume.
struct AroundInVolume {
  const float* volume;
  std::ptrdiff_t size;
  std::ptrdiff_t centre;

  PLANEFLOW_HOST_DEVICE float operator()(std::ptrdiff_t offset) const {
    return centre + offset >= 0 && centre + offset < size ? volume[centre + offset] : 0;
  }
};

}  // namespace

void in_and_out(Suite& suite, const std::string& name) {
  if (!wants_race(suite, name)) return;
  Vectors vectors(16 * MiB / sizeof(float), true);
  race_vector(suite, name, vectors, vectors.x.size());
}

void size_sweep(Suite& suite, const std::string& name) {
  std::vector<std::pair<std::string, std::size_t>> rows;
  for (std::size_t bytes = 64 * KiB; bytes <= suite.scaled(4 * GiB); bytes *= 2) {
    const std::string row = name + ", " + pf::Config{.chunk_size = bytes}.get("chunk_size");
    if (wants_race(suite, row)) rows.emplace_back(row, bytes / sizeof(float));
  }
  if (rows.empty()) return;
  Vectors vectors(rows.back().second, true);
  for (const auto& [row, size] : rows) race_vector(suite, row, vectors, size);
}

void pitched_region(Suite& suite, const std::string& name) {
  if (!wants_race(suite, name)) return;
  constexpr std::size_t width = 4096;
  constexpr std::size_t pitch = 5120;
  constexpr std::size_t row_bytes = width * sizeof(float);
  const std::size_t rows = suite.scaled(GiB / row_bytes);
  Vectors v(rows * pitch, true);
  ThreeStreams<float> streams(largest_chunk_size);
  const auto checked = [&](const std::function<void()>& action) {
    return v.checked(action, [&](std::size_t i) {
      return i % pitch < width && i / pitch < rows ? Scale()(v.x[i]) : Vectors::spoilt;
    });
  };
  const auto planeflow = [&](pf::Pipeline& pipeline) {
    return pipeline.run(pf::elementwise(Scale()),
                        pf::input(v.x.data(), rows, width).stride(pitch, rows),
                        pf::output(v.y.data(), rows, width).stride(pitch, rows));
  };
  const auto enqueue = [&](std::size_t first, std::size_t count, float* buffer,
                           cudaStream_t stream) {
    cuda(cudaMemcpy2DAsync(buffer, row_bytes, &v.x[first * pitch], pitch * sizeof(float), row_bytes,
                           count, cudaMemcpyHostToDevice, stream));
    launch(Scale(), buffer, count * width, stream);
    cuda(cudaMemcpy2DAsync(&v.y[first * pitch], pitch * sizeof(float), buffer, row_bytes, row_bytes,
                           count, cudaMemcpyDeviceToHost, stream));
  };
  run_race(suite, {name, rows, row_bytes, checked, planeflow,
                   [&](std::size_t chunk) { streams.run(rows, chunk, enqueue); }});
}

void stencil(Suite& suite, const std::string& name) {
  if (!wants_race(suite, name)) return;
  constexpr std::size_t slice_bytes = slice * sizeof(float);
  const std::size_t slices = suite.scaled(GiB / slice_bytes);
  Vectors v(slices * slice, true);
  // Squares, since the Laplacian of a ramp is zero. They are small, so that every sum is exact.
  in_parallel(v.x.size(), slice, [&](std::size_t first, std::size_t end) {
    for (std::size_t i = first; i < end; ++i) v.x[i] = float(i % 1009 * (i % 1009));
  });
  // A buffer holds the output, then the input with its two slices more.
  ThreeStreams<float> streams(2 * largest_chunk_size + 2 * slice);
  const auto checked = [&](const std::function<void()>& action) {
    return v.checked(action, [&](std::ptrdiff_t i) {
      return laplacian(i % slice, AroundInVolume{v.x.data(), std::ssize(v.x), i});
    });
  };
  const auto planeflow = [&](pf::Pipeline& pipeline) {
    return pipeline.run(
        [](const pf::CudaChunk& chunk, pf::Items<const float> in, pf::Items<float> out) {
          launch_stencil(in.data(), out.data(), chunk.count, chunk.stream);
        },
        pf::input(v.x, slice).halo(1, 1), pf::output(v.y, slice));
  };
  const auto enqueue = [&](std::size_t first, std::size_t count, float* out, cudaStream_t stream) {
    float* in = out + largest_chunk_size + slice;
    const std::size_t before = first > 0 ? 1 : 0;
    const std::size_t after = first + count < slices ? 1 : 0;
    if (before == 0) cuda(cudaMemsetAsync(in - slice, 0, slice_bytes, stream));
    if (after == 0) cuda(cudaMemsetAsync(in + count * slice, 0, slice_bytes, stream));
    upload(in - before * slice, &v.x[(first - before) * slice], (before + count + after) * slice,
           stream);
    launch_stencil(in, out, count, stream);
    download(&v.y[first * slice], out, count * slice, stream);
  };
  run_race(suite, {name, slices, slice_bytes, checked, planeflow,
                   [&](std::size_t chunk) { streams.run(slices, chunk, enqueue); }});
}

}  // namespace bench
