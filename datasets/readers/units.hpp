#pragma once

// The units that files state for their samples.

#include <string>
#include <string_view>

namespace planeflow::datasets {

/// "uV", "µV" and "microvolts" all are V with an exponent of -6.
struct Unit {
  /// Without the SI prefix. A unit that is not known stays as it is spelt.
  std::string base;
  /// Of ten.
  int exponent = 0;

  static Unit parse(std::string_view text);
};

/// Whether both are stated, and differ in more than their spelling.
bool units_differ(std::string_view a, std::string_view b);

}  // namespace planeflow::datasets
