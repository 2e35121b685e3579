#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include <planeflow/chain.hpp>
#include <planeflow/lengths.hpp>
#include <planeflow/source.hpp>

namespace planeflow {
namespace detail {
class PlaneIndex;
}

/// A chain's steps before the transform, as a `Source` that applies them on the host as it is read.
/// It is for code that wants any part of a prepared signal at any time. To make planes, a `Plan`
/// takes the same arguments, and has the steps run on a GPU too.
class Preparation {
 public:
  /// A window that is wanted. `start` is in seconds, or in the recording's own samples.
  struct Event {
    std::size_t recording = 0;
    Duration start{};
  };

  /// Where a plane's signal comes from.
  struct Origin {
    std::size_t recording = 0;
    /// Its window's first sample, counted after resampling, at `chain().sample_rate()`.
    std::size_t start = 0;
  };

  /// `sample_rates` is empty, or has an entry for each recording; the chain's own stands in for one
  /// that is unknown. Rates may differ if the chain resamples or needs none. With `events`, the
  /// chain's `Window` starts at those, in their order. Throws a `SignalError` with the number of a
  /// recording that does not suit the chain.
  Preparation(const Chain& chain, const Lengths& recordings,
              const std::vector<std::optional<double>>& sample_rates = {},
              const std::optional<std::vector<Event>>& events = std::nullopt);

  /// Of the prepared signals, each of which gives one plane, of `chain().shape(length)`.
  [[nodiscard]] const Lengths& lengths() const;
  [[nodiscard]] Origin origin(std::size_t signal) const;
  /// What is left to apply to them, with their sample rate if they share a known one.
  [[nodiscard]] const Chain& chain() const;
  /// Those of the steps for each recording, those of the transform once, and one if the planes'
  /// sample rates differ. Their `signal` is a recording's number.
  [[nodiscard]] std::vector<Warning> warnings() const;

  /// The prepared signals with these numbers, or all, for `generate` with `chain()`. It reads only
  /// the parts of `recordings` that they need, and keeps their type unless it filters or resamples
  /// them, or pads before `Standardize`.
  [[nodiscard]] std::shared_ptr<Source> source(
      std::shared_ptr<Source> recordings,
      std::optional<std::vector<std::size_t>> chosen = std::nullopt) const;

 private:
  std::shared_ptr<const detail::PlaneIndex> index_;
};

}  // namespace planeflow
