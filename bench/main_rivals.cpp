// The two loops that people write first for the main job, with planeflow's own kernel.

#include <array>
#include <cstring>

#include "by_hand.hpp"
#include "cases.hpp"
#include "planes.hpp"
#include "schedule/lane_memory.hpp"

namespace bench {
namespace {

/// A stream with device buffers for one signal and its plane.
class HandLane {
 public:
  explicit HandLane(const PlaneJob& job)
      : job_(&job),
        scratch_bytes_(job.transform->device_scratch({job.count, job.length, 16 * GiB})),
        scratch_(device_array<std::byte>(scratch_bytes_)),
        signal_(device_array<float>(job.length)),
        plane_(device_array<float>(job.plane_size())) {
    // The tables and plans are made now, outside the clock.
    enqueue(job.signals.data(), std::vector<float>(job.plane_size()).data());
  }

  void enqueue(const float* signal, float* plane) {
    auto chunk = pf::detail::ChunkAccess::make<pf::CudaChunk>(memory_);
    chunk.stream = stream();
    const auto one = [](float* data, std::size_t size) {
      return pf::Items<float>({data, 1, size, size});
    };
    copy_async(signal_.get(), signal, job_->length, stream());
    job_->transform->on_cuda(chunk, {one(signal_.get(), job_->length),
                                     one(plane_.get(), job_->plane_size()),
                                     0,
                                     {scratch_.get(), scratch_bytes_}});
    copy_async(plane, plane_.get(), job_->plane_size(), stream());
  }

  [[nodiscard]] cudaStream_t stream() const { return stream_.get(); }

 private:
  const PlaneJob* job_;
  std::size_t scratch_bytes_;
  std::shared_ptr<std::byte> scratch_;
  std::shared_ptr<float> signal_;
  std::shared_ptr<float> plane_;
  Stream stream_ = new_stream();
  pf::detail::LaneMemory memory_{device_array<std::byte>, [] {}};
};

using Lanes = std::array<HandLane, 2>;

std::shared_ptr<float> pin_everything(const PlaneJob& job, Lanes& lanes) {
  const auto planes = malloc_host<float>(job.size());
  for (std::size_t i = 0; i < job.count; ++i) {
    lanes.at(i % 2).enqueue(&job.signals[i * job.length], planes.get() + i * job.plane_size());
  }
  cuda(cudaDeviceSynchronize());
  return planes;
}

std::shared_ptr<float> copy_in_callback(const PlaneJob& job, Lanes& lanes) {
  struct Copy {
    float* to;
    const float* from;
    std::size_t bytes;
  };
  const std::shared_ptr<float> planes(new float[job.size()], std::default_delete<float[]>());
  const std::array staging{malloc_host<float>(job.plane_size()),
                           malloc_host<float>(job.plane_size())};
  std::vector<Copy> copies(job.count);
  for (std::size_t i = 0; i < job.count; ++i) {
    copies[i] = {planes.get() + i * job.plane_size(), staging.at(i % 2).get(),
                 job.plane_size() * sizeof(float)};
    lanes.at(i % 2).enqueue(&job.signals[i * job.length], staging.at(i % 2).get());
    const auto callback = [](void* data) {
      const Copy& copy = *static_cast<Copy*>(data);
      std::memcpy(copy.to, copy.from, copy.bytes);
    };
    cuda(cudaLaunchHostFunc(lanes.at(i % 2).stream(), callback, &copies[i]));
  }
  cuda(cudaDeviceSynchronize());
  return planes;
}

}  // namespace

void main_cpp_rivals(Suite& suite) {
  PlaneJob job = main_job(suite);
  const double fresh =
      suite.time("scalogram: fresh", job.bytes(), job.into_fresh({.backend = pf::Backend::cuda}));
  Lanes lanes{HandLane(job), HandLane(job)};
  const auto against = [&](const std::string& name, auto rival, double goal) {
    const double theirs = suite.time("scalogram: " + name, job.bytes(), [&] {
      std::shared_ptr<float> planes;
      const double seconds = seconds_of([&] { planes = rival(job, lanes); });
      job.check(std::span(planes.get(), job.size()));
      return seconds;
    });
    suite.at_least("main job, times faster than " + name, theirs / fresh, goal);
  };
  against("cudaMallocHost for the whole output", pin_everything, 8);
  against("memcpy inside the callback", copy_in_callback, 12);
}

}  // namespace bench
