#include "stores/copy.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

namespace planeflow::test {
namespace {

TEST(Copies, MoveExactlyTheirBytesAtAnySizeAndAlignment) {
  using enum detail::Destination;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  std::vector<std::byte> from(1'100'000);
  std::ranges::generate(from, [&] { return static_cast<std::byte>(random() | 1U); });
  for (const detail::Destination destination : {cached, streamed, recycled, fresh}) {
    for (unsigned round = 0; round < 210; ++round) {
      const std::size_t bytes = random() % (1U << round % 21);
      const auto source = std::span(from).subspan(random() % 64, bytes);
      const auto next = std::span(from).last(round % 2 * (random() % 20'000));
      const std::size_t at = random() % 64;
      std::vector<std::byte> to(bytes + 128);
      std::vector<std::byte> expected = to;
      std::ranges::copy(source, &expected[at]);
      detail::copy_bytes(&to[at], source.data(), bytes, destination, next);
      detail::finish_copies();
      ASSERT_TRUE(to == expected) << bytes << " bytes to " << at;
    }
  }
}

}  // namespace
}  // namespace planeflow::test
