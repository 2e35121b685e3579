// How often a file that can only be decoded from its start is decoded, and what that holds.

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <deque>
#include <numeric>
#include <random>
#include <thread>

#include "readers/spool_cache.hpp"
#include "support/rig.hpp"

namespace planeflow::test {
namespace {

using datasets::Spool;

/// A file whose samples tell its number and their place. It counts what is decoded of it.
class CountedFile {
 public:
  static constexpr std::size_t window = 500;
  static constexpr std::size_t windows = 40;
  static constexpr std::size_t length = windows * window;

  explicit CountedFile(std::uint32_t number) : first_value_(number * std::uint32_t{length}) {}

  [[nodiscard]] bool gives_window(std::size_t number) {
    const Spool::Plan plan{1, length, sizeof(std::uint32_t), 3 * window / 2, true};
    const Spool::Decode decode = [this, open = decoder](std::size_t first, std::size_t count,
                                                        std::span<std::byte> to) {
      if (first + count > sound_samples) throw Error(Kind::invalid_data, "damaged");
      decoded += count;
      auto* values = reinterpret_cast<std::uint32_t*>(to.data());
      std::iota(values, values + count, first_value_ + first);
    };
    std::vector<std::uint32_t> got(window);
    cache_.get("a.mp3", plan, {number * window, window}, [&] { return Spool::Decode(decode); })
        ->read(0, number * window, std::as_writable_bytes(std::span(got)));
    std::vector<std::uint32_t> expected(window);
    std::iota(expected.begin(), expected.end(), first_value_ + number * window);
    return got == expected;
  }

  std::atomic<std::size_t> decoded = 0;
  std::size_t sound_samples = length;
  /// Each open decoder holds a copy.
  std::shared_ptr<int> decoder = std::make_shared<int>();

 private:
  std::uint32_t first_value_;
  datasets::SpoolCache cache_;
};

class SpoolCaches : public testing::Test {
 protected:
  void SetUp() override {
    if (!datasets::disk_has_room(100'000'000)) GTEST_SKIP() << "no temporary folder is on a disk";
    for (std::uint32_t number = 0; number < 400; ++number) files.emplace_back(number);
  }

  void read_shuffled(unsigned seed) {
    std::vector<std::size_t> order(files.size() * CountedFile::windows);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, std::mt19937(seed));
    std::atomic<std::size_t> next = 0;
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (std::size_t i = next++; i < order.size(); i = next++)
          ASSERT_TRUE(files[order[i] % files.size()].gives_window(order[i] / files.size()));
      });
    }
  }

  [[nodiscard]] double passes() const {
    double decoded = 0;
    for (const CountedFile& file : files) decoded += double(file.decoded);
    return decoded / double(files.size() * CountedFile::length);
  }

  static std::ptrdiff_t open_descriptors() {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  }

  std::deque<CountedFile> files;
};

TEST_F(SpoolCaches, ShuffledEpochsDecodeLittleMoreThanOnePassInAll) {
  for (const unsigned seed : {1U, 2U, 3U}) read_shuffled(seed);
  EXPECT_LT(passes(), 1.2);
}

TEST_F(SpoolCaches, ShuffledFilesHoldOneDescriptorAndNoDecoderAndGiveTheDiskBack) {
  const std::ptrdiff_t before = open_descriptors();
  read_shuffled(1);
  EXPECT_EQ(open_descriptors(), before + 1);
  for (const CountedFile& file : files) EXPECT_EQ(file.decoder.use_count(), 1);
  files.clear();
  EXPECT_EQ(open_descriptors(), before);
}

TEST_F(SpoolCaches, EpochsInOrderKeepNothingOnTheDiskEvenIfTheySkipWindows) {
  for (const std::size_t first : {20U, 0U, 0U}) {
    for (CountedFile& file : files) {
      for (std::size_t number = first; number < CountedFile::windows; number += 7)
        ASSERT_TRUE(file.gives_window(number));
    }
    EXPECT_FALSE(datasets::has_shared_spools());
  }
}

TEST_F(SpoolCaches, DamageFailsOnlyTheWindowsThatReachIt) {
  read_shuffled(1);
  CountedFile damaged(7);
  damaged.sound_samples = CountedFile::length / 2;
  EXPECT_TRUE(damaged.gives_window(10));
  EXPECT_TRUE(
      refuses(Kind::invalid_data, {"damaged"}, [&] { std::ignore = damaged.gives_window(30); }));
  EXPECT_TRUE(damaged.gives_window(5));
}

TEST_F(SpoolCaches, AForkedProcessDoesNotWriteOverItsParentsSamples) {
  read_shuffled(1);
  std::array<int, 2> parent_has_written{};
  ASSERT_EQ(pipe(parent_has_written.data()), 0);
  const pid_t child = fork();
  CountedFile own(child == 0 ? 1000 : 1001);
  char byte = 0;
  if (child == 0) {
    const bool is_right = read(parent_has_written[0], &byte, 1) == 1 && own.gives_window(9) &&
                          files[3].gives_window(9);
    _exit(is_right ? 0 : 1);
  }
  EXPECT_TRUE(own.gives_window(9));
  EXPECT_EQ(write(parent_has_written[1], &byte, 1), 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(own.gives_window(9));
  for (const int end : parent_has_written) close(end);
}

TEST_F(SpoolCaches, SharedSpaceLeavesMostOfTheDiskFree) {
  const std::size_t free = std::filesystem::space(std::filesystem::temp_directory_path()).available;
  // Space takes no room until it is written.
  std::vector<datasets::SpoolSpace> spaces;
  const std::size_t each = free / 1000;
  while (auto space = datasets::shared_spool_space(each)) {
    spaces.push_back(*space);
    ASSERT_LT(spaces.size(), 500);
  }
  EXPECT_FALSE(spaces.empty());
}

}  // namespace
}  // namespace planeflow::test
