#include "run/host_trial.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <numeric>
#include <type_traits>

#include <planeflow/detail/sizes.hpp>

#include "plan/tiling.hpp"

namespace planeflow::detail {
namespace {

/// As much as an ordinary tile on the host, which takes some milliseconds.
constexpr Workload largest_share{4 * MiB, 5e7};
/// A tile that cannot be cut to less than so many shares is not worth trying.
constexpr double most_shares_in_a_tile = 8;

}  // namespace

HostTrial::HostTrial(const TypedChain& chain, std::size_t length, std::size_t threads, double cost)
    : chain_(&chain) {
  const Workload share{largest_share.bytes, std::min(cost, largest_share.cost)};
  const Workload most{most_shares_in_a_tile * share.bytes, most_shares_in_a_tile * share.cost};
  const TileTask whole = chain.whole(length);
  std::vector<TileTask> tasks =
      cut_into_tiles(chain, whole, {share, share, share, {most.bytes, 2 * share.cost}});
  std::erase_if(tasks, [](const TileTask& task) {
    return task.purpose == Purpose::moments || task.is_made_from_parts();
  });
  if (tasks.empty()) tasks.push_back(whole);

  std::size_t samples = 0;
  for (std::size_t thread = 0; thread < threads; ++thread) {
    // Rows differ in cost. Steps of the golden ratio spread over them whatever the tiles' order.
    const double place = std::fmod(0.5 + static_cast<double>(thread) * std::numbers::phi, 1.0);
    const TileTask& task =
        tasks[static_cast<std::size_t>(place * static_cast<double>(tasks.size()))];
    const Workload workload{chain.bytes(task), chain.cost(task)};
    if (!workload.within(most)) {
      shares_.clear();
      return;
    }
    const double fit = std::min(share.bytes / workload.bytes, share.cost / workload.cost);
    shares_.push_back({task, static_cast<std::size_t>(std::max(fit, 1.0))});
    scratch_.floats.raise_to(chain.footprint(task));
    samples = std::max(samples, task.samples.count);
  }
  scratch_.transform_bytes = chain.built().transform->scratch_bytes({Backend::host, 1, length, 0});
  make_samples(samples);
  // What the passes over the whole plane would have found.
  statistics_.add(0, Moments{.count = 1, .squares = 1});
  for (std::size_t level = 0; level <= chain.last(); ++level)
    statistics_.add(0, level, chain, {0, 1});
}

void HostTrial::make_samples(std::size_t count) {
  samples_ = HostArray<std::byte>(count * chain_->signals().bytes);
  with_sample_type(chain_->signals(), [&]<class Sample>(Sample /*type*/) {
    using Number = typename SampleParts<Sample>::Number;
    auto* numbers = reinterpret_cast<Number*>(samples_.data());
    for (std::size_t i = 0; i < count * SampleParts<Sample>::count; ++i) {
      // Quiet noise, so that no plane overflows.
      const int level =
          static_cast<int>(static_cast<std::uint32_t>(i * i * 2654435761U) >> 24U) - 128;
      numbers[i] = static_cast<Number>(std::is_integral_v<Number> ? level : level / 32768.0);
    }
  });
}

double HostTrial::run(const HostChunk& chunk, const Share& share) {
  auto* out = chunk.scratch<std::byte>(share.repeats * share.task.tiles.back().size() *
                                       chain_->planes().bytes);
  const ReadyTile tile{
      &share.task, 0, {samples_.data(), SampleWindow::all(share.task.samples.count)}, chain_};
  const std::vector tiles(share.repeats, tile);
  const auto began = std::chrono::steady_clock::now();
  run_tiles(chunk, scratch_, statistics_, tiles, out);
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
}

std::optional<double> HostTrial::thread_rate(Pipeline& pipeline) {
  if (shares_.empty()) return std::nullopt;
  std::vector<double> seconds(shares_.size());
  try {
    pipeline.run(
        {.name = "trial", .max_items = 1},
        [this](const HostChunk& chunk, Items<double> taken) {
          *taken.data() = run(chunk, shares_[chunk.first]);
        },
        output(seconds));
  } catch (const std::exception&) {
    // If the cause does not lie in these samples, the job itself tells of it.
    return std::nullopt;
  }
  double cost = 0;
  for (const Share& share : shares_) {
    cost += static_cast<double>(share.repeats) * chain_->cost(share.task);
  }
  return cost / std::reduce(seconds.begin(), seconds.end());
}

}  // namespace planeflow::detail
