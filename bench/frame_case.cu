// One frame, where launches and latency count.

#include <cmath>
#include <cstring>
#include <numeric>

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
Filter direct_rival(Download way = Download::copy_engine) {
  return [way, stream = new_stream(), device = device_array<Byte>(size)](Byte* frame) {
    round_trip(Invert(), frame, device.get(), frame, size, stream.get(), way);
    wait_for(stream);
  };
}

/// Keeps a pinned buffer too, through which it copies the frame in overlapping pieces.
Filter staging_rival(std::size_t pieces, Download way) {
  const std::size_t piece = size / pieces;
  std::vector<Stream> streams(pieces);
  std::ranges::generate(streams, new_stream);
  return [=, device = device_array<Byte>(size), host = malloc_host<Byte>(size)](Byte* frame) {
    for (std::size_t at = 0; at < size; at += piece) {
      std::memcpy(host.get() + at, frame + at, piece);
      round_trip(Invert(), host.get() + at, device.get() + at, host.get() + at, piece,
                 streams[at / piece].get(), way);
    }
    for (std::size_t at = 0; at < size; at += piece) {
      wait_for(streams[at / piece]);
      std::memcpy(frame + at, host.get() + at, piece);
    }
  };
}

void pageable_frame(Suite& suite, std::size_t rounds) {
  std::vector<Byte> pageable(size);
  const auto row = [&](const std::string& name, const Filter& invert) {
    return Contender{"frame: " + name, on(pageable.data(), invert)};
  };
  // First, since a small buffer that anybody keeps makes cudaMalloc cheaper.
  const Contender allocating = row("cudaMalloc, cudaMemcpy and cudaFree", [](Byte* frame) {
    const auto device = device_array<Byte>(size);
    cuda(cudaMemcpy(device.get(), frame, size, cudaMemcpyHostToDevice));
    launch(Invert(), device.get(), size, nullptr);
    cuda(cudaMemcpy(frame, device.get(), size, cudaMemcpyDeviceToHost));
  });
  const double with_malloc =
      suite.time_warm(allocating.name, size, allocating.trial, rounds / 4 + 1);
  std::vector<Contender> contenders{
      row("pageable",
          [](Byte* frame) {
            require(frame_invert(frame, width, height, width) == nullptr, "frame_invert");
          }),
      row("pageable, by hand, buffer kept", direct_rival())};
  for (const std::size_t pieces : {2U, 4U}) {
    const std::string name = "pageable, by hand, staged in " + std::to_string(pieces) + " pieces";
    contenders.push_back(row(name, staging_rival(pieces, Download::copy_engine)));
    contenders.push_back(
        row(name + ", with copy kernels", staging_rival(pieces, Download::kernel)));
  }
  // A loop over frames keeps its staging in the cache, so each is timed after a frame of its own.
  for (Contender& each : contenders) {
    each.trial = [trial = each.trial] {
      trial();
      return trial();
    };
  }
  const auto times = suite.time_in_turn(contenders, size, rounds / 4 + 1);
  suite.figure("frame: pageable, 99th percentile, us",
               suite.percentile("frame: pageable", 0.99) * 1e6);
  suite.figure("one pageable frame, times faster than with cudaMalloc", with_malloc / times[0]);
  const double best = std::accumulate(times.begin() + 2, times.end(), times[1],
                                      [](double a, double b) { return std::fmin(a, b); });
  suite.figure("one pageable frame, times the best rival's time", times[0] / best);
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
                          {"frame: pinned, by hand, with a copy kernel",
                           on(pinned.data(), direct_rival(Download::kernel))},
                          {"frame: pinned, with no report", through(silent, {.time_steps = false})},
                          {"frame: pinned, with profile on", through(profiled)}},
                         size, rounds);
  suite.figure("one pinned frame, times a hand-written round trip",
               times[0] / std::fmin(times[1], times[2]));
  suite.figure("one frame, % for the report and NVTX", 100 * (times[0] / times[3] - 1));
}

}  // namespace

void one_frame(Suite& suite) {
  const std::size_t rounds = suite.scaled(2000);
  pageable_frame(suite, rounds);
  pinned_frame(suite, rounds);
}

}  // namespace bench
