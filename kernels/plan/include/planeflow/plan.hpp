#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include <planeflow/chain.hpp>
#include <planeflow/lengths.hpp>

namespace planeflow {
namespace detail {
class JobPlan;
class PlaneIndex;
}  // namespace detail

/// A moment at which a window is wanted. `start` is in seconds, or in the signal's own samples.
struct Event {
  std::size_t signal = 0;
  Duration start{};
};

/// What a `Plan` may be told about its signals, beside their lengths.
struct PlanOptions {
  /// Empty, or an entry for each signal. The chain's own rate stands in for an unknown one. Rates
  /// may differ if the chain resamples or needs no rate.
  std::vector<std::optional<double>> sample_rates{};
  /// For each recording, how many signals in a row are its channels. Empty: all signals are the
  /// channels of one. It matters only to `Reference` and to `stack_channels`.
  std::vector<std::size_t> channels{};
  /// The planes of a window's channels follow one another, rather than those of a channel's
  /// windows. An event then gives a plane for each channel of its signal's recording.
  bool stack_channels = false;
  /// The chain's `Window` starts at these, in their order.
  std::optional<std::vector<Event>> events{};
  /// The chain gets at most so much of each signal, as if there were no more: its start, or the
  /// part that `Plan::only` names. Nothing else is read. It does not go with events.
  std::optional<Duration> crop{};
  /// Empty, or the length of each event's window, in the samples that reach the `Window`. That must
  /// then be the last step on the signal, and have `pad_last`.
  std::vector<std::size_t> window_lengths{};
};

/// A chain, made ready for signals of given lengths. It knows the shape and the origin of each
/// plane, and touches no samples and no device. `generate` and `enqueue` run it.
///
/// A plan is a value that is cheap to copy, and any number of threads may use one.
class Plan {
 public:
  struct Origin {
    std::size_t signal = 0;
    /// Its window's first sample, counted after resampling, at `plane_chain().sample_rate()`.
    std::size_t start = 0;
  };

  /// For complex signals, give `chain.for_samples(dtype)`. Throws a `SignalError` with the number
  /// of a signal that does not suit the chain.
  Plan(const Chain& chain, const Lengths& signals, const PlanOptions& options = {});

  [[nodiscard]] const Lengths& signals() const;
  /// Of the planes.
  [[nodiscard]] std::size_t count() const { return lengths_.count(); }
  [[nodiscard]] Origin origin(std::size_t plane) const;
  [[nodiscard]] Shape shape(std::size_t plane) const;
  /// For each plane, the number of samples that reach the transform.
  [[nodiscard]] const Lengths& lengths() const { return lengths_; }
  /// For each plane, how many of its columns lie before the zeros with which `FixLength` or a
  /// `Window` has filled its signal. A column lies where `axes` has it.
  [[nodiscard]] std::vector<std::size_t> unpadded_columns() const;
  /// How many samples of a plane's signal `PlanOptions::crop` leaves out.
  [[nodiscard]] std::size_t cropped_off(std::size_t plane) const;
  /// The links from `Standardize` on, with their sample rate if all planes share a known one. Ask
  /// it for `axes(lengths()[plane])`.
  [[nodiscard]] const Chain& plane_chain() const;
  /// Those of the steps for each signal, those of the transform once, and one if the planes' sample
  /// rates differ.
  [[nodiscard]] std::vector<Warning> warnings() const;

  /// The plan for only these planes, in this order. It still takes all signals, and reads only the
  /// parts that it needs. `crop_starts` is empty, or has for each plane the sample at which its
  /// crop starts, from 0 to `cropped_off(plane)`.
  [[nodiscard]] Plan only(std::vector<std::size_t> planes,
                          std::vector<std::size_t> crop_starts = {}) const;

 private:
  friend class detail::JobPlan;
  [[nodiscard]] std::size_t in_index(std::size_t plane) const {
    return chosen_ ? (*chosen_)[plane] : plane;
  }
  [[nodiscard]] std::size_t crop_start(std::size_t plane) const {
    return crop_starts_ ? (*crop_starts_)[plane] : 0;
  }

  std::shared_ptr<const detail::PlaneIndex> index_;
  /// Null for all planes.
  std::shared_ptr<const std::vector<std::size_t>> chosen_;
  /// Null if all are 0.
  std::shared_ptr<const std::vector<std::size_t>> crop_starts_;
  Lengths lengths_;
};

}  // namespace planeflow
