#include "schedule/third_lane.hpp"

#include <algorithm>
#include <numeric>

namespace planeflow::detail {
namespace {

/// Two lanes never overlap quite as well as their sums say, so a stage that takes a little over
/// half still gains. Copies in both directions slow each other, so they have to promise more.
constexpr double most_for_stage = 0.53;
constexpr double most_for_copy = 0.485;
/// Direct copies up and down that are so alike leave gaps on two lanes, however short the stage is.
constexpr double alike_copies = 0.7;
/// A lane that is at work for less of its time waits for the host.
constexpr double busy_share = 0.8;

double sum_of(const std::array<double, 3>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

}  // namespace

void LaneTime::add(const Report::Interval& interval) {
  std::size_t step = 1;
  if (interval.step == Report::Step::upload) step = 0;
  if (interval.step == Report::Step::download) step = 2;
  seconds.at(step) += interval.end_seconds - interval.begin_seconds;
  end = interval.end_seconds;
}

bool ThirdLane::pays_after(const LaneTime& chunk, std::size_t bytes, bool is_direct) {
  const double lanes_turn = chunk.end - ends_.front();
  ends_ = {ends_.back(), chunk.end};
  if (bytes == 0) return false;
  std::ranges::transform(
      quickest_, chunk.seconds, quickest_.begin(),
      [=](double least, double own) { return std::min(least, own / static_cast<double>(bytes)); });
  const auto [up, stage, down] = quickest_;
  const double all = sum_of(quickest_);
  const double longer = std::max(up, down);
  const bool are_alike = is_direct && std::min(up, down) > alike_copies * longer;
  return stage < most_for_stage * all && (longer < most_for_copy * all || are_alike) &&
         (is_direct || sum_of(chunk.seconds) > busy_share * lanes_turn);
}

}  // namespace planeflow::detail
