// Small work, where launches and latency count: one frame, many producers and tiny items.

#include <deque>
#include <future>
#include <mutex>
#include <numeric>

#include "by_hand.hpp"
#include "cases.hpp"
#include "frame.h"
#include "planes.hpp"
#include "scale.hpp"
#include "workloads.hpp"

namespace bench {
namespace {

using Byte = unsigned char;

struct Invert {
  PLANEFLOW_HOST_DEVICE Byte operator()(Byte value) const { return Byte(255 - value); }
};

/// Launches the kernel that `elementwise` has, in place.
template <class Functor, class T>
void launch(Functor functor, T* data, std::size_t size, cudaStream_t stream) {
  const pf::Items<T> items({data, 1, size, size});
  pf::detail::
      elementwise_kernel<<<std::min<std::size_t>(size / 1024 + 1, 1U << 16U), 256, 0, stream>>>(
          functor, size, items);
}

template <class Functor, class T>
void round_trip(Functor functor, T* host, T* device, std::size_t size, cudaStream_t stream) {
  copy_async(device, host, size, stream);
  launch(functor, device, size, stream);
  copy_async(host, device, size, stream);
  cuda(cudaStreamSynchronize(stream));
}

void launch_costs(Suite& suite) {
  const auto stream = new_stream();
  const auto device = device_array<Byte>(MiB);
  for (const unsigned flags : {cudaHostAllocDefault, cudaHostAllocWriteCombined}) {
    const auto host = malloc_host<Byte>(MiB, flags);
    for (const std::size_t bytes : {24'576, 24'577}) {
      const char* memory = flags == cudaHostAllocDefault ? "pinned" : "write-combined";
      suite.time_warm(
          "tiny: launching an upload of " + std::to_string(bytes) + " bytes, " + memory, bytes,
          [&] {
            cuda(cudaStreamSynchronize(stream.get()));
            return seconds_of([&] { copy_async(device.get(), host.get(), bytes, stream.get()); });
          },
          1000);
    }
  }
}

}  // namespace

void one_frame(Suite& suite) {
  constexpr std::size_t width = 640 * 3;
  constexpr std::size_t height = 480;
  constexpr std::size_t size = width * height;
  std::vector<Byte> pageable(size);
  pf::PinnedArray<Byte> pinned(size);
  const auto on = [](Byte* frame, std::function<void(Byte*)> invert) -> Trial {
    return [=, round = Byte(0)]() mutable {
      ++round;
      for (std::size_t i = 0; i < size; i += 4099) frame[i] = Byte(i + round);
      const double seconds = seconds_of([&] { invert(frame); });
      for (std::size_t i = 0; i < size; i += 4099)
        require(frame[i] == Invert()(Byte(i + round)), "a frame");
      return seconds;
    };
  };
  const auto through_c = [](Byte* frame) {
    require(frame_invert(frame, width, height, width) == nullptr, "frame_invert");
  };
  const auto through = [](pf::Pipeline& pipeline) {
    return [&pipeline](Byte* frame) {
      pipeline.run(pf::elementwise(Invert()), pf::inout(frame, height, width));
    };
  };
  const std::size_t rounds = suite.scaled(2000);

  // Apart from the others, and first: a small buffer that anybody keeps makes cudaMalloc cheaper.
  const double allocating =
      suite.time_warm("frame: cudaMalloc, cudaMemcpy and cudaFree", size,
                      on(pageable.data(),
                         [](Byte* frame) {
                           const auto device = device_array<Byte>(size);
                           cuda(cudaMemcpy(device.get(), frame, size, cudaMemcpyHostToDevice));
                           launch(Invert(), device.get(), size, nullptr);
                           cuda(cudaMemcpy(frame, device.get(), size, cudaMemcpyDeviceToHost));
                         }),
                      rounds);
  const double ours =
      suite.time_warm("frame: pageable", size, on(pageable.data(), through_c), rounds);
  suite.at_least("one pageable frame, times lower median latency", allocating / ours, 2.5);
  for (const std::string name : {"frame: cudaMalloc, cudaMemcpy and cudaFree", "frame: pageable"}) {
    suite.figure(name + ", 99th percentile, us", suite.percentile(name, 0.99) * 1e6);
  }

  const auto stream = new_stream();
  const auto device = device_array<Byte>(size);
  pf::Pipeline plain({.backend = pf::Backend::cuda});
  pf::Pipeline profiled({.backend = pf::Backend::cuda, .profile = true});
  pf::Pipeline silent = without_report();
  const auto times = suite.time_in_turn(
      {{"frame: pinned", on(pinned.data(), through(plain))},
       {"frame: pinned, by hand",
        on(pinned.data(),
           [&](Byte* frame) { round_trip(Invert(), frame, device.get(), size, stream.get()); })},
       {"frame: pinned, with no report", on(pinned.data(), through(silent))},
       {"frame: pinned, with profile on", on(pinned.data(), through(profiled))}},
      size, rounds);
  suite.at_most("one pinned frame, times a hand-written round trip", times[0] / times[1], 1.3);
  suite.at_most("one frame, % for the report and NVTX", 100 * (times[0] / times[2] - 1), 5);
}

void producers(Suite& suite) {
  constexpr std::size_t threads = 4;
  constexpr std::size_t size = 250'000;
  const std::size_t tasks = suite.scaled(250);
  const auto stream = new_stream();
  const auto device = device_array<float>(size);
  std::mutex turn;
  pf::Pipeline pipeline({.backend = pf::Backend::cuda});

  const auto in_turn = [&](float* first) {
    for (std::size_t task = 0; task < tasks; ++task) {
      const std::scoped_lock lock(turn);
      round_trip(examples::Scale(), first + task * size, device.get(), size, stream.get());
    }
  };
  const auto submitted = [&](float* first) {
    std::deque<pf::Job> jobs;
    for (std::size_t task = 0; task < tasks; ++task) {
      jobs.push_back(pipeline.submit(pf::elementwise(examples::Scale()),
                                     pf::inout(first + task * size, size, 1)));
    }
    for (pf::Job& job : jobs) job.wait();
  };
  for (const bool pinned : {false, true}) {
    Vectors data(threads * tasks * size, pinned);
    const auto from_threads = [&](std::function<void(float*)> producer) -> Trial {
      return [&, producer] {
        // In place, so what `checked` spoils is the input.
        return data.checked(
            [&] {
              std::vector<std::future<void>> running;
              for (std::size_t i = 0; i < threads; ++i) {
                running.push_back(
                    std::async(std::launch::async, producer, &data.y[i * tasks * size]));
              }
              for (auto& each : running) each.get();
            },
            [&](std::size_t i) {
              return i < threads * tasks * size ? examples::Scale()(Vectors::spoilt)
                                                : Vectors::spoilt;
            });
      };
    };
    const std::string memory = pinned ? "pinned" : "pageable";
    const auto times = suite.time_in_turn(
        {{"producers: " + memory, from_threads(submitted)},
         {"producers: " + memory + ", one stream in turn", from_threads(in_turn)}},
        data.bytes(), 7);
    suite.at_least("4 producers, " + memory + ", times the throughput of one stream",
                   times[1] / times[0], 1.5);
  }
}

void tiny_items(Suite& suite) {
  TinyItems items(suite.scaled(100'000));
  const auto stream = new_stream();
  const auto device = device_array<float>(items.size);
  pf::Pipeline pipeline({.backend = pf::Backend::cuda});
  const auto one_copy_each = [&] {
    float* next = device.get();
    for (const auto& item : items.in)
      copy_async(std::exchange(next, next + item.size()), item.data(), item.size(), stream.get());
    launch(examples::Scale(), device.get(), items.size, stream.get());
    next = device.get();
    for (auto& item : items.out)
      copy_async<float>(item.data(), std::exchange(next, next + item.size()), item.size(),
                        stream.get());
    cuda(cudaStreamSynchronize(stream.get()));
  };
  const auto times = suite.time_in_turn(
      {{"tiny: packed", [&] { return items.checked([&] { items.run(pipeline); }); }},
       {"tiny: one cudaMemcpyAsync each", [&] { return items.checked(one_copy_each); }}},
      items.size * sizeof(float), 0);
  suite.at_least("tiny items, times faster than one copy each", times[1] / times[0], 10);
  launch_costs(suite);
}

}  // namespace bench
