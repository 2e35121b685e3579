#include "resume/carry_over.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <stdexcept>
#include <string_view>
#include <utility>

namespace planeflow::datasets {
namespace {

/// Finds the earlier inputs, one after another, among the present ones.
class InputMatcher {
 public:
  explicit InputMatcher(const std::vector<Record::Input>& now) : now_(&now) {
    for (std::size_t index = 0; index < now.size(); ++index) {
      unmatched_.emplace(
          std::pair<std::string_view, FileVersion>(now[index].path, now[index].version), index);
      firsts_.push_back(firsts_.back() + *now[index].planes);
    }
  }

  /// The present input that is this one unchanged. A file that is named twice matches twice.
  std::optional<std::size_t> match(const Record::Input& was) {
    const auto [found, end] = unmatched_.equal_range({was.path, was.version});
    if (found == end) return std::nullopt;
    const std::size_t index = found->second;
    if (was.planes && was.planes != (*now_)[index].planes) return std::nullopt;
    if (!was.reading.empty() && was.reading != (*now_)[index].reading) return std::nullopt;
    if (last_ && index < *last_) {
      throw std::invalid_argument("the inputs are in another order: " + was.path + " came after " +
                                  (*now_)[*last_].path);
    }
    unmatched_.erase(found);
    return last_ = index;
  }

  [[nodiscard]] std::size_t first_plane(std::size_t index) const { return firsts_[index]; }
  [[nodiscard]] bool has_matched_all() const { return unmatched_.empty(); }

 private:
  const std::vector<Record::Input>* now_;
  std::multimap<std::pair<std::string_view, FileVersion>, std::size_t> unmatched_;
  std::vector<std::size_t> firsts_{0};
  std::optional<std::size_t> last_;
};

std::string why_dropped(const Record::Input& was, const std::vector<Record::Input>& now) {
  const bool is_input = std::ranges::count(now, was.path, &Record::Input::path) > 0;
  return was.path + (is_input ? " has been modified" : " is no longer an input");
}

}  // namespace

CarryOver carry_over(const std::vector<Record::Input>& earlier, const Runs& done,
                     const std::vector<Record::Input>& now) {
  CarryOver result{.same_inputs = true};
  InputMatcher matcher(now);
  auto run = done.begin();
  std::size_t first = 0;
  for (const Record::Input& was : earlier) {
    const std::optional<std::size_t> index = matcher.match(was);
    result.same_inputs = result.same_inputs && index;
    // Version 1 does not say how many planes a changed file had, so none after it can be placed.
    const std::size_t count = index ? *now[*index].planes : was.planes.value_or(SIZE_MAX);
    const std::size_t end = first + std::min(count, SIZE_MAX - first);
    for (; run != done.end() && run->first < end; ++run) {
      const std::size_t from = std::max(run->first, first);
      const std::size_t length = std::min(run->second, end) - from;
      if (index) {
        result.kept.push_back({from, matcher.first_plane(*index) + from - first, length});
      } else if (length > 0) {
        if (result.dropped == 0) result.reason = why_dropped(was, now);
        result.dropped += length;
      }
      if (run->second > end) break;
    }
    first = end;
  }
  if (run != done.end()) throw std::invalid_argument("it names planes that do not exist");
  result.same_inputs = result.same_inputs && matcher.has_matched_all();
  return result;
}

}  // namespace planeflow::datasets
