#pragma once

// Warnings before they are grouped by kind.

#include <string>
#include <vector>

namespace planeflow::datasets {

struct Notice {
  std::string text;
  /// The file or signal that `text` names, if any.
  std::string subject{};
};

/// A sentence for each kind: the first such notice, with the number and the first subjects of the
/// others. Notices are of one kind if they differ only in their subjects, numbers and quotations.
std::vector<std::string> grouped(const std::vector<Notice>& notices);

}  // namespace planeflow::datasets
