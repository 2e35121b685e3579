// A slow stream of small items, where only the time from an item's fill to its use counts.

#include <algorithm>
#include <chrono>
#include <thread>
#include <vector>

#include "by_hand/race.hpp"
#include "by_hand/rows.hpp"
#include "scale.hpp"

namespace bench {
namespace {

constexpr std::size_t floats_per_item = 1000;
/// The first items pay for streams and buffers, and are not counted.
constexpr std::size_t warm_up = 20;

/// Gives an item every millisecond or so, and notes how long each takes to come back.
class Feed {
 public:
  explicit Feed(std::size_t count) : filled_(warm_up + count), back_(filled_.size()) {}

  /// Waits for the next item. False at the end.
  bool fill(float* item) {
    if (next_ == filled_.size()) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    std::fill_n(item, floats_per_item, float(next_));
    filled_[next_++] = now();
    return true;
  }

  /// Any thread may call this, once for each item.
  void take(std::size_t number, const float* item) {
    back_.at(number) = now();
    require(std::count(item, item + floats_per_item, examples::Scale()(float(number))) ==
                floats_per_item,
            "the live stream");
  }

  void report(Suite& suite, const std::string& name) const {
    require(std::ranges::count(back_, 0.0) == 0, name);
    std::vector<double> delays;
    for (std::size_t i = warm_up; i < back_.size(); ++i) delays.push_back(back_[i] - filled_[i]);
    suite.record(name, floats_per_item * sizeof(float), delays);
    suite.figure(name + ", 99th percentile, ms", suite.percentile(name, 0.99) * 1e3);
    const auto prompt = std::ranges::count_if(delays, [](double delay) { return delay <= 1e-3; });
    suite.figure(name + ", % within 1 ms", 100 * double(prompt) / double(delays.size()));
  }

 private:
  std::vector<double> filled_;
  std::vector<double> back_;
  std::size_t next_ = 0;
};

void through_planeflow(const Suite& suite, Feed& feed) {
  const auto fill = [&](std::size_t /*first*/, pf::Items<float> items) -> std::size_t {
    return feed.fill(items.data()) ? 1 : 0;
  };
  const auto take = [&](std::size_t first, pf::Items<const float> items) {
    for (std::size_t i = 0; i < items.count(); ++i) feed.take(first + i, items[i].data());
  };
  pf::Pipeline pipeline(suite.config);
  pipeline.run(pf::elementwise(examples::Scale()), pf::produce_until<float>(floats_per_item, fill),
               pf::consume<float>(floats_per_item, take));
}

void in_a_loop(const Suite& /*suite*/, Feed& feed) {
  const Stream stream = new_stream();
  const auto host = malloc_host<float>(floats_per_item);
  const auto device = device_array<float>(floats_per_item);
  for (std::size_t number = 0; feed.fill(host.get()); ++number) {
    round_trip(examples::Scale(), host.get(), device.get(), host.get(), floats_per_item,
               stream.get());
    wait_for(stream);
    feed.take(number, host.get());
  }
}

}  // namespace

void live_stream(Suite& suite, const std::string& name) {
  const auto measure = [&](const std::string& row, void (*run)(const Suite&, Feed&)) {
    if (!suite.wants(row)) return;
    suite.attempt(row, [&] {
      Feed feed(suite.scaled(1000));
      run(suite, feed);
      feed.report(suite, row);
    });
  };
  measure(name + ": by hand", in_a_loop);
  measure(name + ": planeflow", through_planeflow);
}

}  // namespace bench
