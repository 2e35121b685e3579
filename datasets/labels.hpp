#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "planes.hpp"

namespace planeflow::datasets {

/// The names of the signals' labels, and then of the events'. No two are alike.
std::vector<std::string> names_of_labels(const Catalog& catalog, const Events* events = nullptr);

/// The signals' labels: first the columns of labels in their own files, then their rows in
/// `Inputs::labels`.
class SignalLabels {
 public:
  explicit SignalLabels(const Catalog& catalog) : catalog_(&catalog) {}

  /// One for each name, or none if the signal has none. It keeps one file's labels at a time, so
  /// ask in the signals' order.
  std::vector<std::string> of(std::size_t signal);

 private:
  const Catalog* catalog_;
  std::optional<std::size_t> file_;
  std::vector<std::vector<std::string>> of_file_;
};

/// The planes' labels: first their signals', then their events'.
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
  SignalLabels of_signals_;
};

/// With % and two hexadecimal digits for each byte that is not UTF-8.
std::string with_percent_for_bytes(std::string_view name);

/// A name that is one visible folder on any system, and that no other label gets. Bytes that are
/// not UTF-8 stay.
std::string folder_name(const std::string& label);

}  // namespace planeflow::datasets
