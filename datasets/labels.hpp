#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "planes.hpp"

namespace planeflow::datasets {

/// The planes' labels: first the columns of labels in their tables, then their events'.
class Labels {
 public:
  explicit Labels(const Planes& planes);

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  /// By name, or by number from 1. Throws if there is none.
  [[nodiscard]] std::size_t column(const std::string& wanted) const;
  /// One for each name. It keeps one file's labels at a time, so ask in the planes' order.
  std::vector<std::string> of(std::size_t plane);

 private:
  const Planes* planes_;
  std::vector<std::string> names_;
  std::optional<std::size_t> file_;
  std::vector<std::vector<std::string>> of_file_;
};

/// A name that is one visible folder on any system, and that no other label gets.
std::string folder_name(const std::string& label);

}  // namespace planeflow::datasets
