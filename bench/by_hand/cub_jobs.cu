// Jobs whose chunks depend on one another: a filter, a histogram and a scan.

#include <algorithm>
#include <array>
#include <cstdint>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>
#include <functional>
#include <iterator>
#include <mutex>
#include <span>
#include <vector>

#include "by_hand/race.hpp"
#include "by_hand/rows.hpp"
#include "workloads.hpp"

namespace bench {
namespace {

using Word = std::uint32_t;
using Count = unsigned long long;

/// Odd, so that its multiples differ from one another, and spread evenly.
constexpr Word multiplier = 2'654'435'761U;

pf::HostArray<Word> multiples(std::size_t size) {
  pf::HostArray<Word> words(size);
  in_parallel(size, 2 * MiB / sizeof(Word), [&](std::size_t first, std::size_t end) {
    for (std::size_t i = first; i < end; ++i) words[i] = Word(i) * multiplier;
  });
  return words;
}

struct Below {
  Word limit;

  PLANEFLOW_HOST_DEVICE bool operator()(Word word) const { return word < limit; }
};

/// CUB's selection, for up to `largest` words at a time.
class Selection {
 public:
  Selection(Below keep, std::size_t largest) : keep_(keep) {
    call(nullptr, scratch_bytes_, nullptr, largest, nullptr, nullptr, nullptr);
  }

  [[nodiscard]] std::size_t scratch_bytes() const { return scratch_bytes_; }

  void operator()(std::byte* scratch, const Word* in, std::size_t size, Word* out,
                  std::size_t* count, cudaStream_t stream) const {
    std::size_t bytes = scratch_bytes_;
    call(scratch, bytes, in, size, out, count, stream);
  }

 private:
  void call(std::byte* scratch, std::size_t& bytes, const Word* in, std::size_t size, Word* out,
            std::size_t* count, cudaStream_t stream) const {
    cuda(cub::DeviceSelect::If(scratch, bytes, in, out, count, std::int64_t(size), keep_, stream));
  }

  Below keep_;
  std::size_t scratch_bytes_ = 0;
};

/// The kernel writes a chunk's count into pinned memory. The host reads it when it next needs that
/// stream, while the other two are busy, and then downloads just so many words.
class FilterByHand {
 public:
  explicit FilterByHand(const Selection& select) : select_(select) {
    for (auto& scratch : scratch_) scratch = device_array<std::byte>(select.scratch_bytes());
  }

  /// Returns how many words it has put into `out`.
  std::size_t run(std::span<const Word> in, Word* out, std::size_t chunk) {
    const std::size_t chunks = divide_up(in.size(), chunk);
    std::size_t kept = 0;
    for (std::size_t number = 0; number < chunks + lanes; ++number) {
      cudaStream_t stream = streams_.stream(number);
      Word* selected = streams_.buffer(number) + largest;
      std::size_t* count = counts_.get() + number % lanes;
      if (number >= lanes) {
        cuda(cudaStreamSynchronize(stream));
        download(out + kept, selected, *count, stream);
        kept += *count;
      }
      if (number >= chunks) continue;
      const std::size_t size = std::min(chunk, in.size() - number * chunk);
      upload(streams_.buffer(number), &in[number * chunk], size, stream);
      select_(scratch_.at(number % lanes).get(), streams_.buffer(number), size, selected, count,
              stream);
    }
    for (std::size_t lane = 0; lane < lanes; ++lane)
      cuda(cudaStreamSynchronize(streams_.stream(lane)));
    return kept;
  }

 private:
  static constexpr std::size_t lanes = ThreeStreams<Word>::count;
  static constexpr std::size_t largest = largest_chunk_bytes / sizeof(Word);

  Selection select_;
  ThreeStreams<Word> streams_{2 * largest};
  std::array<std::shared_ptr<std::byte>, lanes> scratch_;
  std::shared_ptr<std::size_t> counts_ = malloc_host<std::size_t>(lanes);
};

void race_filter(Suite& suite, const std::string& name, Word one_in) {
  if (!wants_race(suite, name)) return;
  const pf::HostArray<Word> in = multiples(suite.scaled(GiB / sizeof(Word)));
  const pf::Registration pinned_in(in);
  const Below keep{UINT32_MAX / one_in};
  std::vector<Word> expected;
  expected.reserve(in.size());
  std::copy_if(in.begin(), in.end(), std::back_inserter(expected), keep);

  const Selection select(keep, in.size());
  FilterByHand rival(select);
  pf::PinnedArray<Word> out(in.size());
  std::size_t count = 0;
  const auto checked = [&](const std::function<void()>& action) {
    count = 0;
    const double seconds = checked_sample(std::span(out).first(expected.size()), keep.limit, action,
                                          [&](std::size_t i) { return expected[i]; });
    require(count == expected.size(), name);
    return seconds;
  };
  const auto planeflow = [&](pf::Pipeline& pipeline) {
    return pipeline.run(
        {.scratch_bytes_per_chunk = select.scratch_bytes()},
        [&](const pf::CudaChunk& chunk, pf::Items<const Word> words, pf::Appender<Word> kept) {
          select(chunk.scratch<std::byte>(select.scratch_bytes()), words.data(), chunk.count,
                 kept.data(), kept.count(), chunk.stream);
        },
        pf::input(in), pf::append(out, count, 1));
  };
  const auto by_hand = [&](std::size_t chunk) { count = rival.run(in, out.data(), chunk); };
  run_race(suite, {name, in.size(), sizeof(Word), checked, planeflow, by_hand});
}

constexpr unsigned bins = 256;

/// Of each word's top byte. A block has a thread for each bin.
__global__ void count_bins(const Word* words, std::size_t size, Count* counts) {
  __shared__ unsigned own[bins];
  own[threadIdx.x] = 0;
  __syncthreads();
  const std::size_t step = std::size_t{gridDim.x} * bins;
  for (std::size_t i = std::size_t{blockIdx.x} * bins + threadIdx.x; i < size; i += step)
    atomicAdd(&own[words[i] >> 24U], 1U);
  __syncthreads();
  atomicAdd(&counts[threadIdx.x], Count{own[threadIdx.x]});
}

std::vector<Count> count_on_host(const pf::HostArray<Word>& words) {
  std::vector<Count> counts(bins);
  std::mutex mutex;
  in_parallel(words.size(), MiB, [&](std::size_t first, std::size_t end) {
    std::array<Count, bins> own{};
    for (std::size_t i = first; i < end; ++i) ++own[words[i] >> 24U];
    const std::scoped_lock lock(mutex);
    std::ranges::transform(counts, own, counts.begin(), std::plus());
  });
  return counts;
}

struct Sum {
  PLANEFLOW_HOST_DEVICE Word operator()(Word a, Word b) const { return a + b; }
};

/// CUB's exclusive sum, which starts from the word at `start`. Without `scratch` it gives `bytes`.
void exclusive_sum(std::byte* scratch, std::size_t& bytes, const Word* in, Word* out, Word* start,
                   std::size_t size, cudaStream_t stream) {
  cuda(cub::DeviceScan::ExclusiveScan(scratch, bytes, in, out, Sum(), cub::FutureValue<Word>(start),
                                      std::int64_t(size), stream));
}

__global__ void add_one_pair(const Word* a, const Word* b, Word* sum) { *sum = *a + *b; }

bool wants_link_race(const Suite& suite, const std::string& name) {
  return suite.wants(name + ": planeflow") || suite.wants(name + ": the link alone");
}

void against_link(Suite& suite, const std::string& name, std::size_t bytes, Direction direction,
                  const Trial& planeflow) {
  const auto times = suite.time_in_turn({{name + ": planeflow", planeflow},
                                         {name + ": the link alone", link_alone(direction, bytes)}},
                                        bytes, 7);
  suite.figure(name + ", share of the link's rate", times[1] / times[0]);
}

}  // namespace

void copy_if(Suite& suite, const std::string& name) {
  race_filter(suite, name + ", a tenth kept", 10);
  race_filter(suite, name + ", half kept", 2);
}

void histogram(Suite& suite, const std::string& name) {
  if (!wants_link_race(suite, name)) return;
  const pf::HostArray<Word> in = multiples(suite.scaled(4 * GiB / sizeof(Word)));
  const std::vector<Count> expected = count_on_host(in);
  const auto stage = [](const pf::CudaChunk& chunk, pf::Items<const Word> words,
                        pf::Span<Count> counts) {
    count_bins<<<std::min(blocks_for(chunk.count), 1024U), bins, 0, chunk.stream>>>(
        words.data(), chunk.count, counts.data());
  };
  pf::Pipeline pipeline(suite.config);
  against_link(suite, name, in.size() * sizeof(Word), Direction::up, [&] {
    std::vector<Count> counts(bins);
    const double seconds =
        seconds_of([&] { pipeline.run(stage, pf::input(in), pf::accumulate(counts)); });
    require(counts == expected, name);
    return seconds;
  });
}

void scan(Suite& suite, const std::string& name) {
  if (!wants_link_race(suite, name)) return;
  const pf::HostArray<Word> in = multiples(suite.scaled(4 * GiB / sizeof(Word)));
  pf::HostArray<Word> out(in.size());
  std::size_t scratch_bytes = 0;
  exclusive_sum(nullptr, scratch_bytes, nullptr, nullptr, nullptr, in.size(), nullptr);
  const auto stage = [scratch_bytes](const pf::CudaChunk& chunk, pf::Items<const Word> words,
                                     pf::Items<Word> sums, pf::Span<Word> total) {
    std::size_t bytes = scratch_bytes;
    exclusive_sum(chunk.scratch<std::byte>(bytes), bytes, words.data(), sums.data(), total.data(),
                  chunk.count, chunk.stream);
    const std::size_t last = chunk.count - 1;
    add_one_pair<<<1, 1, 0, chunk.stream>>>(words.data() + last, sums.data() + last, total.data());
  };
  const auto sum_before = [](std::size_t i) { return Word(i * (i - 1) / 2) * multiplier; };
  pf::Pipeline pipeline(suite.config);
  against_link(suite, name, in.size() * sizeof(Word), Direction::both, [&] {
    Word total = 0;
    const auto job = [&] {
      pipeline.run({.scratch_bytes_per_chunk = scratch_bytes}, stage, pf::input(in),
                   pf::output(out), pf::carry(total));
    };
    const double seconds = checked_sample(std::span(out), Word{7}, job, sum_before);
    require(total == sum_before(in.size()), name);
    return seconds;
  });
}

}  // namespace bench
