// The way from stored bytes to samples, for any layout and any cut, with FLAC on both back ends.

#include <atomic>
#include <numeric>

#include <planeflow/detail/file.hpp>
#include <planeflow/detail/storage.hpp>
#include <planeflow/generate.hpp>
#include <planeflow/steps.hpp>

#include "flac/files.hpp"
#include "flac/streams.hpp"
#include "stored/block.hpp"
#include "support/rig.hpp"

namespace planeflow::test {
namespace {

using detail::StoredSignal;

PLANEFLOW_TEST_ON(StoredFiles, Machine::host, Machine::gpu);

/// Signals in one file, whose right values it knows. With `repeat_start`, they run through several.
class OneFile final : public Source, public detail::Storage {
 public:
  OneFile(std::filesystem::path path, std::vector<StoredSignal> signals,
          std::vector<std::vector<float>> values)
      : Source(dtype_of<float>, Lengths(signals.size(), values[0].size())),
        path_(std::move(path)),
        signals_(std::move(signals)),
        values_(std::move(values)) {}

  void read(std::size_t item, std::size_t first, std::span<std::byte> to) override {
    ++decoded_reads;
    std::memcpy(to.data(), &values_[item][first], to.size());
  }
  [[nodiscard]] const Storage* storage() const override { return this; }
  [[nodiscard]] std::optional<StoredSignal> of(std::size_t item, Backend) const override {
    return signals_[item];
  }
  [[nodiscard]] std::optional<detail::StoredPart> part(std::size_t item, std::size_t length,
                                                       std::size_t sample, Backend) const override {
    return detail::StoredPart{signals_[item], {sample / period_ * period_, period_}, length};
  }
  void with_file(std::size_t, const std::function<void(const Bytes&)>& read) const override {
    read(detail::File(path_));
  }

  /// Each signal then is the file's first so many samples, again and again.
  void repeat_start(std::size_t period) {
    period_ = period;
    for (std::vector<float>& own : values_) {
      for (std::size_t i = period; i < own.size(); ++i) own[i] = own[i - period];
    }
  }

  /// Whether a job gives each window of each signal exactly.
  testing::AssertionResult gives_its_values(Pipeline& pipeline, std::size_t window) {
    std::vector<float> expected;
    for (const std::vector<float>& own : values_)
      expected.insert(expected.end(), own.begin(), own.end() - std::ptrdiff_t(own.size() % window));
    std::vector<float> made(expected.size(), NAN);
    const Report report = generate(pipeline, Chain(Window{window}), input(*this), made);
    if (made == expected) return testing::AssertionSuccess();
    return testing::AssertionFailure() << report.text();
  }

  std::atomic<int> decoded_reads = 0;

 private:
  std::filesystem::path path_;
  std::vector<StoredSignal> signals_;
  std::vector<std::vector<float>> values_;
  std::size_t period_ = lengths()[0];
};

std::size_t drawn(std::mt19937& random, std::size_t least, std::size_t most) {
  return std::uniform_int_distribution(least, most)(random);
}

/// Some of the channels of random records of 24-bit numbers, each with a scale of its own.
OneFile random_records(std::mt19937& random, const Folder& folder, std::size_t length) {
  const std::size_t run = std::array<std::size_t, 4>{1, 2, 77, 1500}[drawn(random, 0, 3)];
  const std::size_t channels = drawn(random, 1, run == 1 ? 2000 : 24);
  const std::size_t header = drawn(random, 0, 50);
  const std::size_t pitch = 3 * run * channels;
  std::string bytes(header + (length + run - 1) / run * pitch, 0);
  for (std::size_t i = 0, step = random() | 1U; i < bytes.size(); ++i)
    bytes[i] = char(i * step >> 13U);
  std::vector<StoredSignal> signals;
  std::vector<std::vector<float>> values;
  for (std::size_t channel = drawn(random, 0, channels - 1) / 2;
       channel < channels && signals.size() < 20;
       channel += drawn(random, 1, 2) * drawn(random, 1, 2)) {
    const double scale = drawn(random, 0, 3) == 0 ? 0.5 : 2;
    const std::size_t offset = header + 3 * run * channel;
    signals.push_back({0, {{DType::Kind::signed_integer, 3}, true, scale}, offset, run, pitch});
    for (std::size_t i = 0; float& value : values.emplace_back(length)) {
      const auto* at =
          reinterpret_cast<unsigned char*>(&bytes[offset + i / run * pitch + i % run * 3]);
      value = float(scale * (std::int8_t(at[0]) * 65536 + at[1] * 256 + at[2]));
      ++i;
    }
  }
  return {folder.write("a.bin", bytes), signals, values};
}

TEST_P(StoredFiles, GiveTheirSamplesWhateverTheRecordsAndTheChunks) {
  std::mt19937 random = seeded();
  const Folder folder;
  for (const std::size_t chunk : {24 * KiB, 16 * MiB}) {
    Rig rig(GetParam(), {.chunk_size = chunk, .pinned_budget = 64 * KiB});
    int taken_as_stored = 0;
    for (int round = 0; round < 20; ++round) {
      const std::size_t length = drawn(random, 1, 4000);
      OneFile file = random_records(random, folder, length);
      if (round % 2 == 1) file.repeat_start(drawn(random, length / 5 + 1, length));
      ASSERT_TRUE(file.gives_its_values(*rig, drawn(random, 1, length)));
      taken_as_stored += file.decoded_reads == 0 ? 1 : 0;
    }
    EXPECT_GE(taken_as_stored, 15);
  }
}

TEST(StoredBlocks, GiveTheSameBytesHoweverTheyAreCut) {
  std::mt19937 random = seeded();
  const Folder folder;
  for (int round = 0; round < 40; ++round) {
    const OneFile source = random_records(random, folder, 2000);
    std::vector signals{source.of(0, Backend::host).value()};
    for (std::size_t item = 1; item < source.lengths().count(); ++item) {
      const StoredSignal next = source.of(item, Backend::host).value();
      if (are_interleaved(signals[0], next)) signals.push_back(next);
    }
    const std::size_t first = drawn(random, 0, 1999);
    const detail::StoredBlock block(source, signals, 2000, {first, drawn(random, 1, 2000 - first)},
                                    dtype_of<float>);
    const detail::File file(folder / "a.bin");
    std::vector<std::byte> whole(block.bytes());
    block.read(file, 0, whole);
    std::vector<std::byte> joined;
    while (joined.size() < whole.size()) {
      std::vector<std::byte> part(drawn(random, 1, whole.size() - joined.size()));
      block.read(file, joined.size(), part);
      joined.insert(joined.end(), part.begin(), part.end());
      const detail::PackedRows& rows = block.rows().back();
      const std::size_t before = rows.numbers_before(0, joined.size());
      ASSERT_TRUE(before == 0 || rows.place(0, before - 1) < joined.size());
      ASSERT_TRUE(before == rows.count || rows.place(0, before) >= joined.size());
    }
    ASSERT_EQ(joined, whole);
  }
}

TEST_P(StoredFiles, DecodeFlacAndLeaveOnlyDamagedFramesToTheSource) {
  std::mt19937 random = seeded();
  const Folder folder;
  Rig rig(GetParam(), {.chunk_size = 24 * KiB});
  for (int round = 0; round < 12; ++round) {
    FlacSample flac = random_flac(random, random_stream(random, 300), 4 * drawn(random, 500, 2000));
    const bool is_damaged = round % 3 == 2;
    if (is_damaged) flac.frames[flac.frames.size() / 2].back() ^= 1;
    const std::string bytes = flac.file();
    const detail::FlacFrames frames{flac.stream,
                                    {flac.metadata.size(), bytes.size() - flac.metadata.size()}};
    std::vector<StoredSignal> signals;
    std::vector<std::vector<float>> values;
    for (std::size_t channel = 0; channel < flac.channels.size(); channel += drawn(random, 1, 2)) {
      signals.push_back({.flac = &frames, .channel = channel});
      values.emplace_back();
      for (const std::int32_t sample : flac.channels[channel])
        values.back().push_back(std::ldexp(float(sample), 1 - int(flac.stream.bits)));
    }
    OneFile file(folder.write("a.flac", bytes), signals, values);
    if (round % 2 == 1) file.repeat_start(flac.length() - drawn(random, 1, flac.length() / 8));
    ASSERT_TRUE(file.gives_its_values(*rig, flac.length() / 4));
    EXPECT_EQ(file.decoded_reads > 0, is_damaged);
  }
}

}  // namespace
}  // namespace planeflow::test
