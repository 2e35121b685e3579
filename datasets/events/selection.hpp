#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace planeflow::datasets {

/// Which events `Inputs::select` keeps.
class EventSelection {
 public:
  EventSelection(const std::vector<std::string>& select, std::vector<std::string> label_names);

  bool keeps(const std::vector<std::string>& labels);
  /// After all events. Throws if none was kept, or if a pattern fits in several columns. Returns a
  /// sentence about a pattern that fits none, if there is one.
  [[nodiscard]] std::string check() const;

 private:
  struct Wanted {
    std::string pattern;
    std::optional<std::size_t> column{};
    std::set<std::size_t> found_in{};
  };

  std::vector<std::string> label_names_;
  std::vector<Wanted> wanted_;
  /// Some first labels of events that were not kept.
  std::set<std::string> others_;
};

}  // namespace planeflow::datasets
