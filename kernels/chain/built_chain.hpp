#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <planeflow/chain.hpp>
#include <planeflow/lengths.hpp>

namespace planeflow::detail {

constexpr std::size_t most_links = 32;

/// Thrown by `Incoming::required_rate`.
struct MissingRate : Error {
  using Error::Error;
};

/// `Standardize`. The stage does its work, on either back end, as it rounds samples to float32.
struct StandardizeInStage : SignalStep {
  [[nodiscard]] Signal apply(const Signal& in, std::size_t /*index*/) const override { return in; }

  bool center_first = true;
};

/// A chain's links, and the objects that do their work.
struct BuiltChain {
  /// Throws unless the chain has its transform, and a sample rate if it needs one.
  static const BuiltChain& of(const Chain& chain);

  /// The length of the first signal that reaches the transform. Empty if none does.
  [[nodiscard]] std::optional<std::size_t> prepared_length(std::size_t length) const;
  /// The transform's shape for a prepared signal, and then that after each step.
  [[nodiscard]] std::vector<Shape> shapes(std::size_t length) const;

  std::vector<Link> links;
  bool is_complex = false;
  std::optional<double> sample_rate;
  /// Why a link could not be built. The objects of that link and of all after it are absent.
  std::optional<std::string> missing_rate;

  /// Without `Standardize`.
  std::vector<std::shared_ptr<const SignalStep>> signal_steps;
  /// For each of those steps.
  std::vector<bool> changes_rate;
  /// From this step on, a constant that is added to the signal is only added to the result.
  std::size_t first_linear_step = 0;
  bool standardize = false;
  bool center_first = false;
  std::shared_ptr<const Transform> transform;
  std::vector<std::shared_ptr<const PlaneStep>> steps;

  bool resamples = false;
  /// Of the samples that reach the transform.
  std::optional<double> prepared_rate;
  Meaning meaning;
};

/// A wavelet transform's default rows depend on the signal's length, and a resize would hide that.
/// Such a chain gets the rows of the longest signal for all.
Chain with_one_set_of_rows(const Chain& chain, const Lengths& signals);

/// A signal of this length and type that cannot be read, for asking steps about their results.
inline Signal unread_signal(std::size_t length, DType dtype = dtype_of<float>) {
  return {dtype, length};
}

}  // namespace planeflow::detail
