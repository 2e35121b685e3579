// A stream of unknown length, whose blocks go through the GPU as soon as they arrive.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <thread>

#include <planeflow/planeflow.hpp>

#include "check.hpp"

namespace {

constexpr std::size_t block = 2048;

/// Stands for a sound card or a socket.
class Receiver {
 public:
  /// Waits for the next block. Returns false at the end.
  bool read(pf::Span<std::int16_t> samples) {
    if (sent_ == 200) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    std::ranges::fill(samples, sent_++);
    return true;
  }

 private:
  std::int16_t sent_ = 0;
};

}  // namespace

int main() try {
  Receiver receiver;
  const auto receive = [&](std::size_t /*first*/, pf::Items<std::int16_t> room) -> std::size_t {
    return receiver.read(room[0]) ? 1 : 0;
  };
  std::size_t right = 0;
  const auto play = [&](std::size_t first, pf::Items<const float> blocks) {
    for (std::size_t i = 0; i < blocks.count(); ++i)
      right += std::size_t(std::ranges::count(blocks[i], float(first + i) / 32768));
  };
  const auto to_float = [] PLANEFLOW_HOST_DEVICE(std::int16_t x) { return float(x) / 32768; };

  pf::Pipeline pipeline;
  const pf::Report report =
      pipeline.run(pf::elementwise(to_float), pf::produce_until<std::int16_t>(block, receive),
                   pf::consume<float>(block, play).in_order());

  check_result(report, right == 200 * block);
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
