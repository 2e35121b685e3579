// The decoder in kernels/flac, on both processors, against the encoded signal and libFLAC.

#include "flac/decode.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <list>

#include <planeflow/detail/file.hpp>

#include "flac/files.hpp"
#include "readers/sniff.hpp"

namespace planeflow::test {
namespace {

using detail::FlacWork;

/// Memory of the exact size on a rig's processor, so that the sanitizers see any overrun.
class ExactBytes {
 public:
  ExactBytes(const Rig& rig, std::string_view bytes) : gpu_(rig.gpu()), size_(bytes.size()) {
    const auto* const from = reinterpret_cast<const std::byte*>(bytes.data());
    if (gpu_ == nullptr || size_ == 0) {
      on_host_ = std::vector(from, from + size_);
      return;
    }
    on_gpu_ = gpu_->allocate(size_);
    gpu_->copy(data(), from, size_);
  }

  std::byte* data() {
    return on_gpu_ ? reinterpret_cast<std::byte*>(on_gpu_.get()) : on_host_.data();
  }

  template <class T>
  std::vector<T> values() {
    std::vector<T> all(size_ / sizeof(T));
    auto* const to = reinterpret_cast<std::byte*>(all.data());
    if (on_gpu_) gpu_->copy(to, data(), size_);
    std::ranges::copy(on_host_, to);
    return all;
  }

 private:
  detail::Device* gpu_;
  std::size_t size_;
  std::vector<std::byte> on_host_;
  detail::Owned on_gpu_;
};

struct Request {
  std::string bytes;
  /// Without its pointers.
  FlacWork work;
};

/// All channels, from the bytes that the search finds. `frames` runs to the file's end.
Request request_for(const detail::FlacStream& stream, std::string_view frames, std::size_t length,
                    Interval samples) {
  const Interval found = detail::find_flac_frames(
      stream, {0, frames.size()}, length, samples, [&](std::size_t at, std::span<std::byte> to) {
        ASSERT_LE(at + to.size(), frames.size());
        std::memcpy(to.data(), frames.data() + at, to.size());
      });
  EXPECT_LE(found.end(), frames.size());
  return {std::string(frames.substr(found.first, found.count)),
          {.byte_count = found.count,
           .stream = stream,
           .samples = samples,
           .rows = stream.channels,
           .channel_of_row = {0, 1, 2, 3, 4, 5, 6, 7}}};
}

Request request_for(const FlacSample& sample, Interval samples) {
  return request_for(sample.stream, sample.file().substr(sample.metadata.size()), sample.length(),
                     samples);
}

/// Leaves some channels out of a request, and out of the rows that it is to give.
void drop_channels(std::mt19937& random, FlacWork& work, Rows& rows) {
  while (work.rows > 1 && random() % 3 == 0) {
    const auto row = std::ptrdiff_t(random() % work.rows--);
    std::shift_left(work.channel_of_row + row, std::end(work.channel_of_row), 1);
    if (!rows.empty()) rows.erase(rows.begin() + row);
  }
}

class FlacDecode : public MachineTest {
 protected:
  /// In one call. A work that is refused has no rows.
  template <class T = float>
  std::vector<Rows> decode(const std::vector<Request>& requests) {
    if (!rig_) rig_.emplace(GetParam());
    std::list<ExactBytes> inputs;
    std::list<ExactBytes> outputs;
    std::vector<FlacWork> works;
    std::size_t scratch_bytes = 0;
    for (auto [bytes, work] : requests) {
      scratch_bytes += detail::flac_scratch_bytes(work);
      bytes.resize(detail::round_up(bytes.size(), 16), '\xff');
      work.bytes = inputs.emplace_back(*rig_, bytes).data();
      const std::string poison(work.rows * work.samples.count * sizeof(T), '\x7f');
      work.out = outputs.emplace_back(*rig_, poison).data();
      works.push_back(work);
    }
    ExactBytes scratch(*rig_, std::string(scratch_bytes, '\xa5'));
    const std::vector<std::size_t> refused =
        run(works, dtype_of<T>, {scratch.data(), scratch_bytes});

    std::vector<Rows> all;
    for (ExactBytes& output : outputs) {
      const std::size_t count = works[all.size()].samples.count;
      const bool is_refused = std::ranges::count(refused, all.size()) > 0;
      Rows& rows = all.emplace_back();
      if (is_refused) continue;
      for (const T value : output.values<T>()) {
        if (rows.empty() || rows.back().size() == count) rows.emplace_back();
        rows.back().push_back(float(value) / (std::is_integral_v<T> ? 32768.0F : 1.0F));
      }
    }
    return all;
  }

  template <class T>
  void expect_random_streams(std::size_t count, std::uint32_t most_block, std::size_t frames) {
    std::vector<Request> requests;
    std::vector<Rows> expected;
    while (requests.size() < count) {
      const detail::FlacStream stream = random_stream(random_, most_block);
      if (std::is_integral_v<T> && stream.bits > 16) continue;
      const FlacSample sample =
          random_flac(random_, stream, 1 + random_() % (frames * stream.most_block));
      const Interval samples = random_part(random_, sample.length());
      requests.push_back(request_for(sample, samples));
      expected.push_back(rows_of(sample, samples));
      drop_channels(random_, requests.back().work, expected.back());
    }
    const std::vector<Rows> got = decode<T>(requests);
    for (std::size_t i = 0; i < count; ++i) ASSERT_TRUE(got[i] == expected[i]) << "work " << i;
  }

  std::mt19937 random_ = seeded();

 private:
  std::vector<std::size_t> run(std::span<const FlacWork> works, DType type,
                               Span<std::byte> scratch) {
    if (GetParam() == Machine::host) return detail::decode_flac(works, type, scratch);
    std::vector<std::size_t> refused;
#if PLANEFLOW_HAS_CUDA
    const std::vector<int> one_item(1);
    (*rig_)->run(
        [&](const CudaChunk& chunk, Items<const int> /*item*/) {
          refused = detail::decode_flac(chunk, works, type, scratch);
        },
        input(one_item));
#endif
    return refused;
  }

  std::optional<Rig> rig_;
};
INSTANTIATE_TEST_SUITE_P(, FlacDecode, testing::Values(Machine::host, Machine::gpu),
                         testing::PrintToStringParamName());

TEST_P(FlacDecode, AnyPartOfAnyStreamGivesItsSamplesInEachType) {
  expect_random_streams<float>(150, 300, 8);
  expect_random_streams<std::int16_t>(50, 300, 8);
  expect_random_streams<double>(50, 300, 8);
  expect_random_streams<float>(12, 20, 400);
  expect_random_streams<float>(12, 5000, 4);
}

TEST_P(FlacDecode, TheLargestBlocksAreDecoded) {
  for (const std::uint32_t block : {32'768U, 65'535U}) {
    const FlacSample sample = random_flac(random_, {2, 24, 96'000, block, block}, block + 100);
    const Interval all{0, sample.length()};
    EXPECT_TRUE(decode({request_for(sample, all)})[0] == rows_of(sample, all));
  }
}

TEST_P(FlacDecode, JunkAroundTheFramesAndEmptyWorksDoNoHarm) {
  const FlacSample sample = random_flac(random_, {1, 16, 8000, 64, 64}, 300);
  Request request = request_for(sample, {70, 230});
  request.bytes = "\xff\xf8junk" + request.bytes + "TAG\xff\xf8\xff";
  request.work.byte_count = request.bytes.size();
  const Request empty = request_for(sample, {5, 0});
  EXPECT_EQ(decode({empty, request, empty})[1], rows_of(sample, {70, 230}));
  EXPECT_TRUE(decode({}).empty());
}

TEST_P(FlacDecode, EveryFlippedBitAndEveryCutIsRefused) {
  const FlacSample sample = random_flac(random_, {2, 12, 11'025, 24, 24}, 60);
  const Request whole = request_for(sample, {0, 60});
  std::vector<Request> requests{whole};
  for (std::size_t at = 0; at < whole.bytes.size(); ++at) {
    requests.emplace_back(whole).work.byte_count = at;
    for (int bit = 0; bit < 8; ++bit) {
      char& byte = requests.emplace_back(whole).bytes[at];
      byte = static_cast<char>(byte ^ 1 << bit);
    }
  }
  const std::vector<Rows> got = decode(requests);
  EXPECT_EQ(got[0], rows_of(sample, {0, 60}));
  EXPECT_EQ(std::size_t(std::ranges::count(got, Rows{})), got.size() - 1);
}

TEST_P(FlacDecode, MissingRepeatedSwappedAndForeignFramesAreRefused) {
  const FlacSample sample = random_flac(random_, {1, 16, 8000, 32, 32}, 128);
  const std::vector<std::string>& own = sample.frames;
  const std::string foreign = random_flac(random_, {2, 16, 8000, 32, 32}, 128).frames[1];
  std::vector<Request> requests;
  for (const std::string& frames :
       {own[1] + own[2] + own[3], own[0] + own[2] + own[3], own[0] + own[1] + own[2],
        own[0] + own[1] + own[1] + own[2] + own[3], own[0] + own[2] + own[1] + own[3],
        own[0] + own[1] + "junk" + own[2] + own[3], own[0] + foreign + own[2] + own[3]})
    requests.push_back(request_for(sample.stream, frames, 128, {0, 128}));
  for (const Rows& rows : decode(requests)) EXPECT_TRUE(rows.empty());
}

/// Changes a frame or two, mostly near their starts, where the bytes say how to read the others.
void damage(std::mt19937& random, FlacSample& sample) {
  const bool repairs = random() % 4 != 0;
  do {
    const std::size_t frame = random() % sample.frames.size();
    std::string& bytes = sample.frames[frame];
    if (bytes.empty()) continue;
    const std::size_t at = random() % std::min(bytes.size(), random() % 2 == 0 ? 24 : SIZE_MAX);
    const std::size_t count = std::min<std::size_t>(1 + random() % 200, bytes.size() - at);
    switch (random() % 12) {
      case 0:
        bytes.erase(at, count);
        break;
      case 1:
        bytes.insert(at, count, random() % 2 == 0 ? '\0' : '\xff');
        break;
      case 2:
        bytes = sample.frames[random() % sample.frames.size()];
        break;
      case 3:
        bytes[at] = static_cast<char>(random());
        break;
      default:
        bytes[at] = static_cast<char>(bytes[at] ^ 1 << random() % 8);
    }
    if (repairs) sample.repair(frame);
  } while (random() % 3 == 0);
}

TEST_P(FlacDecode, WhatIsAcceptedOfADamagedFileIsWhatLibflacGives) {
  const Folder folder;
  std::vector<Request> requests;
  std::vector<Rows> expected;
  std::vector<Rows> undamaged;
  for (int round = 0; round < 150; ++round) {
    const detail::FlacStream stream = random_stream(random_, 80);
    const FlacSample sound =
        random_flac(random_, stream, 1 + random_() % (4UL * stream.most_block));
    for (int copy = 0; copy < 12; ++copy) {
      FlacSample sample = sound;
      damage(random_, sample);
      const std::string bytes = sample.file();
      const auto path = folder.write(std::to_string(requests.size()) + ".flac", bytes);
      const datasets::FlacFrames frames = *datasets::open_audio(datasets::Location(path))->flac;
      const Interval samples = random_part(random_, sample.length());
      requests.push_back(
          request_for(frames.stream, bytes.substr(frames.bytes.first), sample.length(), samples));
      undamaged.push_back(rows_of(sample, samples));
      try {
        expected.push_back(read_rows(path, samples));
      } catch (const Error&) {
        expected.emplace_back();
      }
      drop_channels(random_, requests.back().work, expected.back());
    }
  }
  const std::vector<Rows> got = decode(requests);
  std::size_t altered = 0;
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (got[i].empty()) continue;
    EXPECT_TRUE(got[i] == expected[i]) << "work " << i << " of " << expected[i].size() << " rows";
    if (got[i].size() == undamaged[i].size() && got[i] != undamaged[i]) ++altered;
  }
  // Enough damage gets past the CRCs for the comparison to mean something.
  EXPECT_GT(altered, got.size() / 50);
}

TEST_P(FlacDecode, RealFilesGiveWhatLibflacGives) {
  std::vector<std::filesystem::path> paths{"tests/released/stored/inputs/duo.flac"};
  if (const char* folder = std::getenv("PLANEFLOW_FLAC_FILES")) {
    for (const auto& entry : std::filesystem::directory_iterator(folder)) paths.push_back(entry);
  }
  for (const std::filesystem::path& path : paths) {
    const auto decoder = datasets::open_audio(datasets::Location(path));
    std::vector<std::string> warnings;
    const std::size_t length = decoder->measure(warnings);
    const std::string bytes =
        datasets::bytes_at(detail::File(path), decoder->flac->bytes.first, SIZE_MAX);
    for (const Interval samples : {Interval{0, length}, random_part(random_, length)}) {
      const Request request = request_for(decoder->flac->stream, bytes, length, samples);
      EXPECT_TRUE(decode({request})[0] == read_rows(path, samples)) << path;
    }
  }
}

TEST(FlacSearch, FindsTheFirstFrameAndLittleMoreThanTheLastInAFewReads) {
  std::mt19937 random = seeded();
  const FlacSample sample = random_flac(random, {1, 16, 8000, 256, 256}, 256 * 2000);
  const std::string file = sample.file();
  std::vector<std::size_t> offsets{sample.metadata.size()};
  for (const std::string& frame : sample.frames) offsets.push_back(offsets.back() + frame.size());
  std::size_t reads = 0;
  const auto find = [&](Interval samples) {
    return detail::find_flac_frames(sample.stream, {offsets[0], file.size() - offsets[0]},
                                    sample.length(), samples,
                                    [&](std::size_t at, std::span<std::byte> to) {
                                      ++reads;
                                      std::memcpy(to.data(), &file[at], to.size());
                                    });
  };
  EXPECT_EQ(find({0, sample.length()}).end(), file.size());
  EXPECT_EQ(reads, 0U);
  constexpr std::size_t searches = 300;
  for (std::size_t i = 0; i < searches; ++i) {
    const Interval samples = random_part(random, sample.length());
    const Interval found = find(samples);
    const std::size_t next = detail::divide_up(samples.end(), 256);
    EXPECT_EQ(found.first, offsets[samples.first / 256]);
    EXPECT_GE(found.end(), offsets[next]);
    EXPECT_LE(found.end(), offsets[std::min(next + 1, sample.frames.size())]);
  }
  EXPECT_LE(reads, 5 * searches);
}

TEST(FlacSearch, GivesUpOnBytesWithoutFrames) {
  const Interval frames{100, 1000 * GiB};
  std::size_t bytes = 0;
  const Interval found = detail::find_flac_frames(
      {1, 16, 8000, 4096, 4096}, frames, 1U << 30U, {1U << 20U, 1U << 20U},
      [&](std::size_t /*at*/, std::span<std::byte> to) { bytes += to.size(); });
  EXPECT_EQ(found, frames);
  EXPECT_LE(bytes, 16 * MiB);
}

}  // namespace
}  // namespace planeflow::test
