#include "readers/tables/row_times.hpp"

#include <fmt/format.h>

#include "readers/tables/fields.hpp"

namespace planeflow::datasets {
namespace {

// Each limit has a margin, so that rounding never takes a step that is just at it over it.
constexpr double gap_in_steps = 10.001;
constexpr double new_rate_ratio = 1.2001;
constexpr double most_jitter = 0.5001;
constexpr std::size_t new_rate_steps = 100;

/// The steps between the rows from `first` to before `end`.
struct TimeSteps {
  const RowTimes* times;
  std::size_t first, end;

  [[nodiscard]] double after(std::size_t row) const { return (*times)[row + 1] - (*times)[row]; }

  /// Of many steps, that of some thousands. The golden ratio spreads them with no period.
  [[nodiscard]] double median() const {
    const std::size_t count = end - first - 1;
    std::vector<double> some(std::min<std::size_t>(count, 4095));
    for (std::size_t i = 0; i < some.size(); ++i) {
      const double spread = std::fmod(0.6180339887498949 * double(i), 1) * double(count);
      some[i] = after(first + (some.size() == count ? i : static_cast<std::size_t>(spread)));
    }
    if (some.empty()) return 0;
    const auto middle = some.begin() + (std::ssize(some) - 1) / 2;
    std::ranges::nth_element(some, middle);
    return *middle;
  }

  /// A pause of several steps does not count for the mean. `uneven` gets the steps that differ from
  /// the median by more than half.
  [[nodiscard]] RowRun measure(std::size_t* uneven = nullptr) const {
    const double middle = median();
    double sum = 0, count = 0, least = middle, greatest = middle;
    for (std::size_t row = first; row + 1 < end; ++row) {
      const double step = after(row);
      if (uneven != nullptr && !(std::abs(step - middle) < most_jitter * middle)) ++*uneven;
      if (std::abs(step) > 4 * middle) continue;
      sum += step;
      ++count;
      least = std::min(least, step);
      greatest = std::max(greatest, step);
    }
    if (!(sum > 0)) return {first, end - first, 0, HUGE_VAL};
    return {first, end - first, sum / count, (greatest - least) / sum};
  }
};

/// The first row at each rate, and then the number of rows.
std::vector<std::size_t> rate_changes(const RowTimes& times) {
  std::vector<std::size_t> starts{0};
  const TimeSteps top{&times, 0, std::min(times.size(), new_rate_steps + 1)};
  double usual = top.measure().step;
  // By how many the steps that are shorter, or longer, lead the others, and since which row.
  std::array<std::size_t, 2> leads{}, sinces{};
  const auto differs = [&](double step, std::size_t longer) {
    return longer > 0 ? step > new_rate_ratio * usual : step * new_rate_ratio < usual;
  };
  for (std::size_t row = 0; row + 1 < times.size(); ++row) {
    const double step = top.after(row);
    for (std::size_t longer = 0; longer < 2; ++longer) {
      std::size_t &lead = leads[longer], &since = sinces[longer];
      if (lead == 0) since = row;
      lead = differs(step, longer) ? lead + 1 : lead - (lead > 0 ? 1 : 0);
      if (lead < new_rate_steps) continue;
      lead = 0;
      const double next = TimeSteps{&times, since, row + 2}.measure().step;
      if (!differs(next, longer)) continue;
      usual = next;
      // A pause may come between the two rates.
      const bool pauses = std::abs(top.after(since) - next) > (new_rate_ratio - 1) * next;
      if (since > starts.back()) starts.push_back(since + (pauses ? 1 : 0));
    }
  }
  starts.push_back(times.size());
  return starts;
}

/// Adds the runs among steps of one rate.
void split_at_gaps(const TimeSteps& steps, RowRuns& found) {
  const auto fail = [&](std::string_view fault, std::size_t row) { found = {{}, fault, row}; };
  const double middle = steps.median();
  if (!(middle > 0)) return fail("stands still in most rows", steps.first);
  std::vector<RowRun> runs;
  for (std::size_t first = steps.first, row = first; row < steps.end; ++row) {
    if (row + 1 < steps.end && std::abs(steps.after(row)) <= gap_in_steps * middle) {
      if (steps.after(row) < 0) return fail("goes backwards", row + 1);
      continue;
    }
    std::size_t uneven = 0;
    runs.push_back(TimeSteps{steps.times, first, row + 1}.measure(&uneven));
    if (uneven > 0 && 10 * uneven >= row - first) return fail("has uneven steps", first);
    first = row + 1;
  }
  if (runs.size() > 4 && 10 * runs.size() > steps.end - steps.first)
    return fail("has uneven steps", steps.first);
  // One clock made them all, so they share a rate unless their times show another.
  const RowRun longest = std::ranges::max(runs, {}, &RowRun::rows);
  for (RowRun run : runs) {
    if (std::abs(run.step / longest.step - 1) <= 1e-3 + run.tolerance + longest.tolerance)
      run = {run.first, run.rows, longest.step, longest.tolerance};
    found.runs.push_back(run);
  }
}

}  // namespace

std::optional<double> LogClock::rate(const RowRun& run) const {
  const double step = run.step * unit.value_or(0), slack = std::clamp(run.tolerance, 1e-9, 1e-3);
  if (!std::isnormal(step) || !std::isnormal(1 / step)) return std::nullopt;
  const double exact = std::max(step, 1 / step);
  double round = 0;
  for (int digits = 1; std::abs(round / exact - 1) > slack; ++digits)
    round = *parse_value(fmt::format("{:.{}g}", exact, digits));
  return step > 1 ? 1 / round : round;
}

RowRuns RowTimes::runs() const {
  if (size_ < 2) return {{{0, size_}}};
  if (!moves()) return {{}, "stands still"};
  const double span = std::abs(last_ - first_);
  if (uneven_.empty() || (least_ > 0 && greatest_ < new_rate_ratio * least_))
    return {{{0, size_, span / double(size_ - 1), (greatest_ - least_) / span}}};
  RowRuns found;
  const std::vector<std::size_t> starts = rate_changes(*this);
  for (std::size_t i = 0; i + 1 < starts.size() && found.fault.empty(); ++i)
    split_at_gaps({this, starts[i], starts[i + 1]}, found);

  return found;
}

}  // namespace planeflow::datasets
