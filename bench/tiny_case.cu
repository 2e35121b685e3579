// Many tiny items, each in an allocation of its own.

#include <atomic>
#include <deque>
#include <utility>

#include "bounce.cuh"
#include "cases.hpp"
#include "plain_cuda.hpp"
#include "scale.hpp"
#include "workloads.hpp"

namespace bench {
namespace {

/// Every core packs runs of items into pinned buffers of its own, and unpacks the results.
class Packers {
 public:
  Packers() {
    for (std::size_t core = 0; core < pf::usable_threads(); ++core)
      bounces_.emplace_back(items_per_pack * TinyItems::longest);
  }

  void run(TinyItems& items) {
    std::atomic<std::size_t> next = 0;
    in_parallel(bounces_.size(), 1, [&](std::size_t core, std::size_t /*end*/) {
      for (std::size_t first = 0; (first = next.fetch_add(items_per_pack)) < items.in.size();) {
        const std::size_t count = std::min(items_per_pack, items.in.size() - first);
        pack(bounces_[core], std::span(items.in).subspan(first, count),
             std::span(items.out).subspan(first, count));
      }
      bounces_[core].finish();
    });
  }

 private:
  using Run = std::span<std::vector<float>>;
  /// About 1 MB, which stays in a core's cache and makes a launch's cost small.
  static constexpr std::size_t items_per_pack = 80;

  static void pack(Bounce& bounce, Run in, Run out) {
    std::size_t size = 0;
    for (const auto& item : in) size += item.size();
    bounce.push(
        size,
        [in](float* pinned) {
          for (const auto& item : in) pinned = std::copy_n(item.data(), item.size(), pinned);
        },
        [out](const float* pinned) {
          for (auto& item : out)
            std::copy_n(std::exchange(pinned, pinned + item.size()), item.size(), item.data());
        });
  }

  std::deque<Bounce> bounces_;
};

void one_copy_each(TinyItems& items, float* device, const Stream& stream) {
  float* next = device;
  for (const auto& item : items.in)
    upload(std::exchange(next, next + item.size()), item.data(), item.size(), stream.get());
  launch(examples::Scale(), device, items.size, stream.get());
  next = device;
  for (auto& item : items.out)
    download(item.data(), std::exchange(next, next + item.size()), item.size(), stream.get());
  wait_for(stream);
}

void launch_costs(Suite& suite) {
  const auto stream = new_stream();
  const auto device = device_array<std::byte>(MiB);
  for (const unsigned flags : {cudaHostAllocDefault, cudaHostAllocWriteCombined}) {
    const auto host = malloc_host<std::byte>(MiB, flags);
    for (const std::size_t bytes : {24'576, 24'577}) {
      const char* memory = flags == cudaHostAllocDefault ? "pinned" : "write-combined";
      suite.time_warm(
          "tiny: launching an upload of " + std::to_string(bytes) + " bytes, " + memory, bytes,
          [&] {
            wait_for(stream);
            return seconds_of([&] { upload(device.get(), host.get(), bytes, stream.get()); });
          },
          1000);
      wait_for(stream);
    }
  }
}

}  // namespace

void tiny_items(Suite& suite) {
  TinyItems items(suite.scaled(100'000));
  const std::size_t bytes = items.size * sizeof(float);
  pf::Pipeline pipeline(suite.config_for(pf::Backend::cuda));
  Lazy<Packers> lazy_packers;
  const auto times = suite.time_in_turn(
      {{"tiny: packed", [&] { return items.checked([&] { items.run(pipeline); }); }},
       {"tiny: packed by hand",
        [&] {
          Packers& packers = *lazy_packers;
          return items.checked([&] { packers.run(items); });
        }}},
      bytes, 15);
  suite.figure("tiny items, times the time of packing by hand", times[0] / times[1]);

  const auto stream = new_stream();
  const auto device = device_array<float>(items.size);
  const double each = suite.time("tiny: one cudaMemcpyAsync each", bytes, [&] {
    return items.checked([&] { one_copy_each(items, device.get(), stream); });
  });
  suite.figure("tiny items, times faster than one copy each", each / times[0]);
  launch_costs(suite);
}

}  // namespace bench
