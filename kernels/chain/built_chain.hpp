#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <planeflow/chain.hpp>
#include <planeflow/detail/variant.hpp>

namespace planeflow::detail {

constexpr std::size_t most_links = 32;

/// Thrown by `Incoming::required_rate`.
struct MissingRate : Error {
  using Error::Error;
};

/// A step before the transform, other than `Standardize`.
struct SignalLink {
  std::variant<std::shared_ptr<const SignalCut>, std::shared_ptr<const SignalStep>> made;
  /// Of the samples that reach the step.
  std::optional<double> sample_rate;

  /// One of these two is null.
  [[nodiscard]] const SignalCut* cut() const {
    return made.index() == 0 ? std::get<0>(made).get() : nullptr;
  }
  [[nodiscard]] const SignalStep* step() const {
    return made.index() == 1 ? std::get<1>(made).get() : nullptr;
  }
};

/// A chain's links, and the objects that do their work.
struct BuiltChain {
  /// Throws if the chain lacks a sample rate, or the transform that its later steps need.
  static const BuiltChain& of(const Chain& chain);
  /// The chain from `Standardize` on, for the signals that the earlier steps give. It shares the
  /// transform's tables.
  static Chain after_signal_links(const Chain& chain);

  /// The signals that the first `end` signal links make of one: their number and their length.
  [[nodiscard]] SignalCut::Parts parts_after(std::size_t end, std::size_t length,
                                             std::vector<std::string>* warnings = nullptr) const;
  /// The transform's shape for a signal that reaches it, and then the shape after each step.
  [[nodiscard]] std::vector<Shape> shapes(std::size_t length) const;
  /// The axes of the last of those shapes.
  [[nodiscard]] Axes axes(std::size_t length) const;
  /// How many columns of each of those shapes are not padding, if so many of the samples are.
  [[nodiscard]] std::vector<std::size_t> own_columns(std::size_t length, std::size_t padding) const;
  /// Whether one of the first `end` steps on the plane has this trait.
  [[nodiscard]] bool has_step_that(bool PlaneStep::Traits::* trait,
                                   std::size_t end = most_links) const;

  std::vector<Link> links;
  bool is_complex = false;
  std::optional<double> sample_rate;
  /// Why a link could not be built. The objects of that link and of all after it are absent.
  std::optional<std::string> missing_rate;

  std::vector<SignalLink> signal_links;
  /// The positions of the windows among the signal links.
  std::vector<std::size_t> windows;
  /// The samples that the transform sees on either side of a window, and what stands for those
  /// beyond the recording.
  std::size_t context = 0;
  Edge context_edge = Edge::zeros;
  /// Of a window's start after its event, in the unit of the time axes.
  double time_offset = 0;
  bool standardize = false;
  bool center_first = false;
  /// In a chain that gives signals, this copies them.
  std::shared_ptr<const Transform> transform;
  /// Of the transform's columns, unless `Average` has merged those.
  std::optional<TimeGrid> time_grid;
  bool gives_signals = false;
  std::vector<std::shared_ptr<const PlaneStep>> steps;

  /// What the steps on the signal leave of it, and the names of the links that set those bounds.
  SignalStep::Passband passband{};
  std::string lowest_set_by{};
  std::string highest_set_by{};

  bool resamples = false;
  /// Of the samples that reach the transform.
  std::optional<double> prepared_rate;
  Meaning meaning;
};

/// The length of a signal after a step. Throws if the step changes more than that.
std::size_t length_after(const SignalStep& step, std::size_t length, bool is_complex);

/// These three are defined in transforms/. The first gives a signal as a plane of one row.
std::shared_ptr<const Transform> identity_transform(const Incoming& incoming);
/// The second drops the columns of `context` samples at either end, which is a number of hops.
std::shared_ptr<const Transform> without_context(std::shared_ptr<const Transform> transform,
                                                 std::size_t context);
/// The third gives the means of the columns, `hop` samples apart, in each `span` of samples.
std::shared_ptr<const Transform> averaged(std::shared_ptr<const Transform> transform,
                                          bool is_complex, std::size_t hop, std::size_t span);

}  // namespace planeflow::detail
