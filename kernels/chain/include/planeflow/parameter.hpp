#pragma once

#include <cstddef>
#include <functional>
#include <initializer_list>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <planeflow/detail/cxx20.hpp>
#include <planeflow/detail/variant.hpp>

namespace planeflow {

/// A stretch of a signal: `4096` is in samples, and `Duration::seconds(2.5)` needs a sample rate.
struct Duration {
  double amount = 0;
  bool in_seconds = false;

  Duration() = default;
  Duration(std::size_t samples) : amount(static_cast<double>(samples)) {}
  /// This may be negative.
  static Duration samples(double amount) {
    Duration duration;
    duration.amount = amount;
    return duration;
  }
  static Duration seconds(double amount) {
    Duration duration = samples(amount);
    duration.in_seconds = true;
    return duration;
  }

  friend bool operator==(const Duration&, const Duration&) = default;
};

/// One number for all rows of a plane, or a number for each.
struct RowValues : std::vector<double> {
  RowValues() = default;
  RowValues(double for_all) : vector{for_all} {}
  RowValues(std::initializer_list<double> each) : vector(each) {}
  RowValues(std::vector<double> each) : vector(std::move(each)) {}
};

/// A parameter's value. `std::monostate` is that of an optional one that is unset.
using Value = std::variant<std::monostate, bool, std::size_t, double, std::string,
                           std::vector<double>, Duration>;

/// By parameter name.
using Values = std::map<std::string, Value, std::less<>>;

/// `count` numbers in geometric steps from `first` to `last`, as `numpy.geomspace` gives them.
std::vector<double> geometric(double first, double last, std::size_t count);

/// The number that is written as `auto`, for a parameter whose rules have `AutomaticValues`.
inline constexpr double automatic_number = -std::numeric_limits<double>::infinity();

/// What `auto` becomes once its link is in a chain with a transform.
struct AutomaticValues {
  Value usual{};
  Value of_density{};
};

/// What the other parameters of a link have to be for one to have any effect.
struct Precondition {
  /// For a message, such as "`wavelet=morlet`".
  std::string text{};
  /// Null for a parameter that always has an effect.
  bool (*holds)(const Values&) = nullptr;
  /// Whether an option is refused even if it only spells out the default.
  bool is_strict = false;
};

/// What a declaration may say about a parameter beside its name and help.
struct ParameterRules {
  /// Bound a count, a number, each number of a list, or a duration in samples. None may be NaN.
  double least = -std::numeric_limits<double>::infinity();
  double most = std::numeric_limits<double>::infinity();
  /// The texts that are allowed. For an enum, its values' names, from 0 up.
  std::vector<std::string> choices{};
  /// It has no default.
  bool required = false;
  /// The text for an optional parameter that is unset.
  std::string unset = "none";
  /// What stands for the value in a help text. Empty: a word for its type.
  std::string placeholder{};
  /// Its name on a command line, without dashes, if the plain name would be unclear there.
  std::string flag{};
  /// The list is two rising numbers, written as `MIN:MAX`.
  bool is_range = false;
  /// A list of one is written as that number.
  bool is_row_values = false;
  /// On a command line, the list comes from a file.
  bool is_in_file = false;
  /// On a command line, a CSV file may stand for the list. Its second column is the list, and its
  /// first column is the value of the parameter with this name.
  std::string table_key{};
  std::optional<AutomaticValues> automatic{};
  /// Unless this holds, a chain refuses any value but the default.
  Precondition needs{};
};

/// One parameter of a transform or a step. Every failure is an `Error` that names it.
struct Parameter {
  /// In the order of `Value`'s alternatives.
  enum class Type { boolean = 1, count, number, text, numbers, duration };

  /// In snake case, as in C++, a recipe and Python.
  std::string name;
  Type type = Type::text;
  /// Whether it may be unset.
  bool optional = false;
  Value default_value{};
  std::string help{};
  ParameterRules rules{};

  /// Reads and checks `true` or `false`, `12`, `0.5`, a text, `4096`, `25ms`, `2.5s`, `1min` or
  /// `1h` for a duration, and for numbers `2,4,8`, `MIN:MAX:COUNT` in geometric steps or `MIN..MAX`
  /// in whole ones. The empty text is a boolean's `true`.
  [[nodiscard]] Value parse(std::string_view text) const;
  /// The one text of this value, which `parse` reads back exactly.
  [[nodiscard]] std::string format(const Value& value) const;
  /// Gives the value in this parameter's type: a count serves as a number or a duration, a number
  /// as a list of one, and a text as what it parses to. Throws if it breaks the rules.
  [[nodiscard]] Value checked(const Value& value) const;

  [[nodiscard]] bool is_automatic(const Value& value) const;
  /// Whether it has an effect in a link with these values.
  [[nodiscard]] bool has_effect(const Values& values) const;
  /// Throws an `Error` that says what it needs, unless it has.
  void require_effect(const Values& values) const;

  /// Such as "--n-fft".
  [[nodiscard]] std::string flag() const;
  /// Such as "N". Empty for a boolean.
  [[nodiscard]] std::string placeholder() const;
  /// The help, with the choices and the default.
  [[nodiscard]] std::string description() const;
};

}  // namespace planeflow
