#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <planeflow/chain.hpp>

namespace planeflow {

/// Makes a chain of named options, as a command line does of its flags. An option has its flag's
/// name with underscores, such as `n_fft`, `db` or `db_floor`; `sample_rate` and `pcm` are options
/// too. The steps stand in the order of `built_in_declarations`.
///
/// A step's own option has the value of its required parameter, a text such as "224x224" for
/// several, and `true` for none. With `false`, "none" or no value it removes a preset's step.
class ChainOptions {
 public:
  /// A transform without `make` stands for none, and leaves the steps on the signal. The options
  /// change and add to the links of `preset`, which is one of the transform's or empty.
  explicit ChainOptions(const Declaration& transform,
                        std::optional<std::string_view> preset = std::nullopt);

  /// The transform and the steps that it can have, in the order of a chain.
  [[nodiscard]] const std::vector<Declaration>& declarations() const { return declarations_; }
  /// Those of a link's parameters that options set.
  [[nodiscard]] std::vector<const Parameter*> parameters_of(const Declaration& link) const;
  /// Whether a parameter has an option of its own. A step's required ones share the step's.
  static bool has_option(const Declaration& link, const Parameter& parameter);
  static std::string option_of(const Parameter& parameter);

  /// Throws an `Error` for an option that is unknown, is wrong, or would have no effect.
  [[nodiscard]] Chain chain(const Values& options) const;

 private:
  void require_known(const std::string& option) const;
  void require_link_for(const std::string& option, const std::vector<Link>& links) const;
  /// Empty for a step that neither an option nor the preset asks for.
  [[nodiscard]] std::optional<Link> link(const Declaration& declaration,
                                         const Values& options) const;

  Chain preset_;
  std::vector<Declaration> declarations_;
};

}  // namespace planeflow
