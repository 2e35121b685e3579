// One frame, where launches and latency count.

#include <cmath>
#include <cstring>

#include "cases.hpp"
#include "frame.h"
#include "plain_cuda.hpp"

namespace bench {
namespace {

using Byte = unsigned char;
using Filter = std::function<void(Byte*)>;

constexpr std::size_t width = 640 * 3;
constexpr std::size_t height = 480;
constexpr std::size_t size = width * height;

struct Invert {
  PLANEFLOW_HOST_DEVICE Byte operator()(Byte value) const { return Byte(255 - value); }
};

Trial on(Byte* frame, const Filter& invert) {
  return [=, round = Byte(0)]() mutable {
    ++round;
    for (std::size_t i = 0; i < size; i += 4099) frame[i] = Byte(i + round);
    const double seconds = seconds_of([&] { invert(frame); });
    for (std::size_t i = 0; i < size; i += 4099)
      require(frame[i] == Invert()(Byte(i + round)), "a frame");
    return seconds;
  };
}

/// Keeps its stream and its device buffer.
Filter direct_rival() {
  return [stream = new_stream(), device = device_array<Byte>(size)](Byte* frame) {
    round_trip(Invert(), frame, device.get(), frame, size, stream.get());
    wait_for(stream);
  };
}

/// Keeps a pinned buffer too, through which it copies the frame in overlapping pieces.
Filter staging_rival() {
  constexpr std::size_t pieces = 4;
  constexpr std::size_t piece = size / pieces;
  std::vector<Stream> streams(pieces);
  std::ranges::generate(streams, new_stream);
  return [streams, device = device_array<Byte>(size), host = malloc_host<Byte>(size)](Byte* frame) {
    for (std::size_t at = 0; at < size; at += piece) {
      std::memcpy(host.get() + at, frame + at, piece);
      round_trip(Invert(), host.get() + at, device.get() + at, host.get() + at, piece,
                 streams[at / piece].get());
    }
    for (std::size_t at = 0; at < size; at += piece) {
      wait_for(streams[at / piece]);
      std::memcpy(frame + at, host.get() + at, piece);
    }
  };
}

void pageable_frame(Suite& suite, std::size_t rounds) {
  std::vector<Byte> pageable(size);
  const auto time = [&](const std::string& name, const Filter& invert) {
    const double seconds = suite.time_warm(name, size, on(pageable.data(), invert), rounds);
    suite.figure(name + ", 99th percentile, us", suite.percentile(name, 0.99) * 1e6);
    return seconds;
  };
  // First, since a small buffer that anybody keeps makes cudaMalloc cheaper.
  const double allocating = time("frame: cudaMalloc, cudaMemcpy and cudaFree", [](Byte* frame) {
    const auto device = device_array<Byte>(size);
    cuda(cudaMemcpy(device.get(), frame, size, cudaMemcpyHostToDevice));
    launch(Invert(), device.get(), size, nullptr);
    cuda(cudaMemcpy(frame, device.get(), size, cudaMemcpyDeviceToHost));
  });
  const double ours = time("frame: pageable", [](Byte* frame) {
    require(frame_invert(frame, width, height, width) == nullptr, "frame_invert");
  });
  const double direct = time("frame: pageable, by hand, buffer kept", direct_rival());
  const double staging = time("frame: pageable, by hand, staged in pieces", staging_rival());
  suite.figure("one pageable frame, times faster than with cudaMalloc", allocating / ours);
  suite.figure("one pageable frame, times faster than the best by hand",
               std::fmin(direct, staging) / ours);
}

void pinned_frame(Suite& suite, std::size_t rounds) {
  pf::PinnedArray<Byte> pinned(size);
  const auto through = [&](pf::Pipeline& pipeline, const pf::JobOptions& options = {}) {
    return on(pinned.data(), [&pipeline, options](Byte* frame) {
      pipeline.run(options, pf::elementwise(Invert()), pf::inout(frame, height, width));
    });
  };
  pf::Config config = suite.config_for(pf::Backend::cuda);
  pf::Pipeline plain(config);
  pf::Pipeline silent(config);
  config.profile = true;
  pf::Pipeline profiled(config);
  const auto times =
      suite.time_in_turn({{"frame: pinned", through(plain)},
                          {"frame: pinned, by hand", on(pinned.data(), direct_rival())},
                          {"frame: pinned, with no report", through(silent, {.time_steps = false})},
                          {"frame: pinned, with profile on", through(profiled)}},
                         size, rounds);
  suite.figure("one pinned frame, times a hand-written round trip", times[0] / times[1]);
  suite.figure("one frame, % for the report and NVTX", 100 * (times[0] / times[2] - 1));
}

}  // namespace

void one_frame(Suite& suite) {
  const std::size_t rounds = suite.scaled(2000);
  pageable_frame(suite, rounds);
  pinned_frame(suite, rounds);
}

}  // namespace bench
