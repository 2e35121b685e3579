#include "tune/search.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <set>
#include <utility>
#include <vector>

#include <planeflow/detail/sizes.hpp>

#include "base/median.hpp"
#include "schedule/third_lane.hpp"

namespace planeflow::detail {
namespace {

/// A smaller gain is not worth a config of its own, even where it can be measured.
constexpr double least_gain = 0.02;
constexpr double hopeless_factor = 1.3;
/// Runs of one trial: more of them while they are short.
constexpr std::size_t fewest_runs = 2;
constexpr std::size_t most_runs = 200;
constexpr double trial_seconds = 0.1;
/// The closing comparison gets this share of the time, and runs the two configs in turn.
constexpr double confirming_share = 0.3;
constexpr std::size_t fewest_pairs = 5;
constexpr std::size_t most_pairs = 21;

constexpr std::size_t smallest_chunk = 16 * KiB;
constexpr std::size_t most_streams = 8;
/// Its slots have 1 MiB, and the link loses too much on smaller copies.
constexpr std::size_t smallest_staging = 16 * MiB;
constexpr double never = std::numeric_limits<double>::infinity();

double total(const std::optional<Report::StepTime>& time) { return time ? time->total_seconds : 0; }

/// Whether fair coins would give so many wins less than about one time in thirty.
bool is_significant(std::size_t wins, std::size_t pairs) {
  const auto n = static_cast<double>(pairs);
  return pairs >= fewest_pairs && static_cast<double>(wins) >= n / 2 + 1.1 * std::sqrt(n);
}

class Search {
 public:
  Search(const Config& base, const Bench& bench, double seconds,
         const std::function<void(const Trial&)>& observer)
      : bench_(bench),
        observer_(observer),
        deadline_(bench.clock() + seconds),
        reserve_(confirming_share * seconds),
        base_(base),
        best_{base, never, {}} {}

  Config run() {
    attempt(base_);
    if (std::isinf(best_.seconds)) return base_;
    base_seconds_ = best_.seconds;
    reserve_ = std::max(reserve_, 2 * (fewest_pairs + 1) * base_seconds_);
    const bool on_gpu = best_.report.backend == Backend::cuda;
    if (on_gpu) start_from_the_rule();
    while (true) {
      const Config before = best_.config;
      if (on_gpu) climb(&Search::other_streams);
      climb(&Search::other_chunk_size);
      if (on_gpu) try_less_staging();
      if (on_gpu) try_transfers();
      climb(&Search::other_threads);
      if (best_.config == before) break;
    }
    return best_.config != base_ && confirm() ? best_.config : base_;
  }

 private:
  struct Result {
    Config config;
    double seconds;
    Report report;
  };

  [[nodiscard]] bool has_time(double seconds) const {
    return bench_.clock() + seconds <= deadline_;
  }

  /// Measures a config that is new, if there is time, and keeps it if it is the best so far.
  std::optional<Report> attempt(const Config& config) {
    const bool is_first = tried_.empty();
    if (std::ranges::find(tried_, config) != tried_.end()) return {};
    if (!is_first && !has_time(reserve_ + warm_up_ + fewest_runs * best_.seconds)) return {};
    tried_.push_back(config);
    std::vector<double> times;
    Bench::Run last;
    try {
      const double began = bench_.clock();
      const Bench::Runner runner = bench_.open(config);
      last = runner();
      warm_up_ = bench_.clock() - began;
      for (double spent = 0;
           times.size() < fewest_runs || (spent < trial_seconds && times.size() < most_runs);) {
        if (!has_time(last.seconds + (is_first ? 0 : reserve_))) break;
        last = runner();
        spent += times.emplace_back(last.seconds);
        if (median(times) > hopeless_factor * best_.seconds && spent > trial_seconds / 4) break;
      }
    } catch (const Error& error) {
      // What fits with the given config may not with another.
      if (is_first || error.kind() != Error::Kind::out_of_memory) throw;
    }
    if (times.empty()) return {};
    if (observer_) observer_({config, median(times)});
    if (median(times) < (1 - least_gain / 2) * best_.seconds)
      best_ = {config, median(times), last.report};
    return last.report;
  }

  void start_from_the_rule() {
    const Report first = best_.report;
    const std::optional<Config> larger = other_chunk_size(true);
    const std::optional<Report> second = larger ? attempt(*larger) : std::nullopt;
    if (const auto bytes = second ? balanced_chunk_size(first, *second) : std::nullopt) {
      Config config = base_;
      config.chunk_size = std::clamp(std::bit_floor(*bytes), smallest_chunk, GiB);
      attempt(config);
    }
  }

  /// Steps up while that helps, or else down.
  void climb(std::optional<Config> (Search::*neighbour)(bool up) const) {
    for (const bool up : {true, false}) {
      const Config start = best_.config;
      for (auto next = (this->*neighbour)(up); next; next = (this->*neighbour)(up)) {
        if (!attempt(*next) || best_.config != *next) break;
      }
      if (best_.config != start) return;
    }
  }

  [[nodiscard]] std::optional<Config> other_chunk_size(bool up) const {
    Config config = best_.config;
    const std::size_t now = config.chunk_size.value_or(std::bit_ceil(best_.report.chunk_bytes));
    config.chunk_size = up ? now * 4 : now / 4;
    const bool changes = up ? best_.report.chunks > 1 : now / 4 >= smallest_chunk;
    return changes ? std::optional(config) : std::nullopt;
  }

  [[nodiscard]] std::optional<Config> other_streams(bool up) const {
    Config config = best_.config;
    const std::size_t now = config.streams.value_or(usual_lanes);
    config.streams = up ? now + 1 : now - 1;
    const bool changes = up ? now < most_streams : now > 1;
    return changes ? std::optional(config) : std::nullopt;
  }

  /// Never more than the given config has: that is a budget too.
  [[nodiscard]] std::optional<Config> other_threads(bool up) const {
    Config config = best_.config;
    config.host_threads = best_.report.host_threads * 3 / 4;
    return !up && config.host_threads > 0U ? std::optional(config) : std::nullopt;
  }

  /// Slots that stay in the last-level cache spare the host's memory two of each byte's three
  /// trips. Nothing is gained before they fit, so each size is tried, whatever the one before gave.
  void try_less_staging() {
    if (!best_.report.host_memory_bound) return;
    Config config = best_.config;
    std::size_t budget = std::min(config.pinned_budget,
                                  2 * std::bit_ceil(best_.report.peak_pinned_bytes.value_or(0)));
    for (budget /= 2; budget >= smallest_staging; budget /= 2) {
      config.pinned_budget = budget;
      attempt(config);
    }
  }

  void try_transfers() {
    for (const Transfer transfer :
         {Transfer::automatic, Transfer::zero_copy, Transfer::registered}) {
      if (slow_transfers_.contains(transfer)) continue;
      Config config = best_.config;
      config.transfer = transfer;
      if (attempt(config) && best_.config != config) slow_transfers_.insert(transfer);
    }
  }

  /// The best of many noisy trials flatters itself, so only fresh measurements count here.
  bool confirm() {
    if (!has_time(2 * warm_up_ + fewest_pairs * (base_seconds_ + best_.seconds))) return false;
    const std::array runners{bench_.open(base_), bench_.open(best_.config)};
    for (const Bench::Runner& runner : runners) runner();
    std::array<std::vector<double>, 2> times;
    std::size_t wins = 0;
    for (std::size_t pair = 0; pair < most_pairs && has_time(base_seconds_ + best_.seconds);
         ++pair) {
      for (const std::size_t side : {pair % 2, 1 - pair % 2})
        times.at(side).push_back(runners.at(side)().seconds);
      wins += times[1].back() < times[0].back() ? 1U : 0U;
      if (wins == pair + 1 && wins >= 2 * fewest_pairs) break;
    }
    if (times[0].empty()) return false;
    if (observer_) {
      observer_({base_, median(times[0]), true});
      observer_({best_.config, median(times[1]), true});
    }
    return is_significant(wins, times[0].size()) &&
           median(times[1]) < (1 - least_gain) * median(times[0]);
  }

  const Bench& bench_;
  const std::function<void(const Trial&)>& observer_;
  double deadline_;
  /// The time that is kept for `confirm`.
  double reserve_;
  /// What the last pipeline and its first run took.
  double warm_up_ = 0;
  Config base_;
  double base_seconds_ = never;
  Result best_;
  std::vector<Config> tried_;
  std::set<Transfer> slow_transfers_;
};

}  // namespace

Config search(const Config& base, const Bench& bench, double seconds,
              const std::function<void(const Trial&)>& observer) {
  return Search(base, bench, seconds, observer).run();
}

std::optional<std::size_t> balanced_chunk_size(const Report& a, const Report& b) {
  // Each step's time is a fixed cost and a cost for each byte, so their difference is a line.
  const auto excess = [](const Report& report) {
    return (total(report.kernel) - total(report.upload) - total(report.download)) /
           static_cast<double>(report.chunks);
  };
  const auto bytes = [](const Report& report) { return static_cast<double>(report.chunk_bytes); };
  const double root = bytes(a) - excess(a) * (bytes(b) - bytes(a)) / (excess(b) - excess(a));
  if (!a.kernel || !b.kernel || !(root >= 1 && root < 1e15)) return std::nullopt;
  return static_cast<std::size_t>(root);
}

}  // namespace planeflow::detail
