// The loops that people write by hand for the main job, with planeflow's own kernel.

#include <array>
#include <cstring>

#include "cases.hpp"
#include "plain_cuda.hpp"
#include "planes.hpp"

namespace bench {
namespace {

/// Makes one plane after another in two device buffers, each with a stream for its downloads.
///
/// The kernel can only be called from a stage. So the loop's body is the stage of a job on one lane
/// that has a signal for each chunk and no output. The engine moves the signals, which are a 206th
/// of the bytes, and the rival moves the planes.
class PlaneLoop {
 public:
  /// `fetch(signal, device plane, buffer's number, stream)` enqueues the download of one plane.
  using Fetch = std::function<void(std::size_t, const float*, std::size_t, cudaStream_t)>;

  explicit PlaneLoop(const PlaneJob* job) : job_(job), signals_(job->signals.size()) {
    std::ranges::copy(job->signals, signals_.begin());
    for (Buffer& buffer : buffers_) buffer.plane = device_array<float>(job->plane_size());
    // The tables and plans are made now, outside the clock.
    run([](std::size_t, const float*, std::size_t, cudaStream_t) {});
  }

  void run(const Fetch& fetch) {
    std::size_t turn = 0;
    const auto body = [&](const pf::CudaChunk& chunk, pf::Items<const float> signal) {
      const std::size_t number = turn++ % buffers_.size();
      const auto& [plane, stream, made, fetched] = buffers_.at(number);
      cuda(cudaStreamWaitEvent(chunk.stream, fetched.get()));
      pf::enqueue(chunk, job_->chain, signal, pf::Span(plane.get(), job_->plane_size()));
      cuda(cudaEventRecord(made.get(), chunk.stream));
      cuda(cudaStreamWaitEvent(stream.get(), made.get()));
      fetch(chunk.first, plane.get(), number, stream.get());
      cuda(cudaEventRecord(fetched.get(), stream.get()));
    };
    try {
      pipeline_.run(options_, body, pf::input(signals_, job_->length));
    } catch (...) {
      // The caller is about to free what the downloads write.
      cudaDeviceSynchronize();
      throw;
    }
    for (const Buffer& buffer : buffers_) wait_for(buffer.stream);
  }

 private:
  struct Buffer {
    std::shared_ptr<float> plane;
    Stream stream = new_stream();
    Event made = new_event();
    Event fetched = new_event();
  };

  const PlaneJob* job_;
  pf::JobOptions options_{
      .max_items = 1,
      .scratch_bytes_per_chunk = pf::enqueue_scratch_bytes(job_->chain, 1, job_->length),
      .time_steps = false};
  pf::PinnedArray<float> signals_;
  std::array<Buffer, 2> buffers_;
  pf::Pipeline pipeline_{{.backend = pf::Backend::cuda, .streams = 1}};
};

/// A rival's output. It is freed, and unpinned, outside the clock.
struct Planes {
  pf::HostArray<float> pages;
  std::shared_ptr<void> pinned;
  float* data = nullptr;
};

void download_into(float* planes, const PlaneJob& job, PlaneLoop& loop) {
  loop.run([&](std::size_t signal, const float* plane, std::size_t, cudaStream_t stream) {
    download(planes + signal * job.plane_size(), plane, job.plane_size(), stream);
  });
}

void into_malloc_host(const PlaneJob& job, PlaneLoop& loop, Planes& planes) {
  planes.pinned = malloc_host<float>(job.size());
  planes.data = static_cast<float*>(planes.pinned.get());
  download_into(planes.data, job, loop);
}

void into_registered(const PlaneJob& job, PlaneLoop& loop, Planes& planes) {
  planes.pages = touched_array(job.size());
  planes.data = planes.pages.data();
  planes.pinned = host_register(planes.data, job.size());
  download_into(planes.data, job, loop);
}

void copy_in_callback(const PlaneJob& job, PlaneLoop& loop, Planes& planes) {
  struct Copy {
    float* to;
    const float* from;
    std::size_t bytes;
  };
  const std::size_t size = job.plane_size();
  planes.pages = pf::HostArray<float>(job.size());
  planes.data = planes.pages.data();
  planes.pinned = malloc_host<float>(2 * size);
  auto* staging = static_cast<float*>(planes.pinned.get());
  std::vector<Copy> copies(job.count);
  loop.run([&](std::size_t signal, const float* plane, std::size_t buffer, cudaStream_t stream) {
    download(staging + buffer * size, plane, size, stream);
    copies[signal] = {planes.data + signal * size, staging + buffer * size, size * sizeof(float)};
    const auto callback = [](void* data) {
      const Copy& copy = *static_cast<Copy*>(data);
      std::memcpy(copy.to, copy.from, copy.bytes);
    };
    cuda(cudaLaunchHostFunc(stream, callback, &copies[signal]));
  });
}

}  // namespace

void main_cpp_rivals(Suite& suite) {
  PlaneJob job = main_job(suite);
  const double fresh = suite.time("scalogram: fresh", job.bytes(),
                                  job.into_fresh(suite.config_for(pf::Backend::cuda)), 5);
  Lazy<PlaneLoop> lazy_loop(&job);
  const auto against = [&](const std::string& name, auto rival) {
    const double theirs = suite.time("scalogram: " + name, job.bytes(), [&] {
      PlaneLoop& loop = *lazy_loop;
      Planes planes;
      const double seconds = seconds_of([&] { rival(job, loop, planes); });
      job.check(std::span(planes.data, job.size()));
      return seconds;
    });
    suite.figure("main job, times faster than " + name, theirs / fresh);
  };
  against("huge pages, touched and registered whole", into_registered);
  against("memcpy inside the callback", copy_in_callback);
  against("cudaMallocHost for the whole output", into_malloc_host);
}

}  // namespace bench
