#pragma once

// Which part of which signal each plane is made of.

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include <planeflow/plan.hpp>

#include "plan/signal_program.hpp"
#include "plan/view.hpp"

namespace planeflow::detail {

/// What a program makes of the signals of one length.
struct SignalLayout {
  struct OfSegment {
    /// Of the signal that reaches its cuts.
    std::size_t length = 0;
    std::vector<SignalCut::Parts> cuts{};
  };

  const SignalProgram* program = nullptr;
  std::vector<OfSegment> segments{};
  /// The number of a signal's planes, and the samples that reach the transform for each.
  std::size_t count = 1;
  std::size_t length = 0;
  /// Whether the cuts leave the signal as it is, and whether some part needs padding.
  bool is_uncut = true;
  bool is_padded = false;
};

/// Where one plane comes from.
struct PlaneSource {
  const SignalLayout* layout = nullptr;
  std::size_t signal = 0;
  /// The signals that are read and prepared with it.
  Interval channels{};
  /// Its number among the signal's parts, or with events the start of its window.
  std::size_t part = 0;
  /// The first sample of the signal that the chain gets.
  std::size_t crop_start = 0;
};

class PlaneIndex {
 public:
  /// With `loads_parts`, the programs give what would reach `Standardize`; see `load_last_parts`.
  PlaneIndex(const Chain& chain, Lengths signals, const PlanOptions& options,
             bool loads_parts = false);
  PlaneIndex(const PlaneIndex&) = delete;
  PlaneIndex& operator=(const PlaneIndex&) = delete;

  [[nodiscard]] const Lengths& signals() const { return signals_; }
  /// These are as those of `Plan`.
  [[nodiscard]] const Lengths& lengths() const { return lengths_; }
  [[nodiscard]] const Chain& plane_chain() const { return *plane_chain_; }
  [[nodiscard]] const Shape& shape(std::size_t length) const { return shapes_.at(length); }
  [[nodiscard]] Plan::Origin origin(std::size_t plane, std::size_t crop_start = 0) const;
  [[nodiscard]] std::vector<Warning> warnings() const;

  /// The whole chain, for one of the rates.
  [[nodiscard]] const Chain& chain() const { return chain_; }
  [[nodiscard]] PlaneSource source(std::size_t plane, std::size_t crop_start = 0) const;
  /// Sets a view for each segment of the source's program.
  void find_views(const PlaneSource& source, std::vector<View>& views) const;
  /// Of those that reach the transform, without the context. Empty if none is padding. `views` is
  /// scratch.
  [[nodiscard]] std::optional<std::size_t> samples_before_padding(std::size_t plane,
                                                                  std::vector<View>& views) const;

  [[nodiscard]] bool stacks_channels() const { return stacks_channels_; }
  [[nodiscard]] bool has_events() const { return windows_.has_value(); }
  /// Whether the transform gets float32 that the steps on the signal have computed.
  [[nodiscard]] bool computes() const { return computes_; }
  /// Whether the transform's samples may be padded, or may overlap those of other planes.
  [[nodiscard]] bool needs_gather() const { return needs_gather_; }
  /// Whether plane `i` is made of signal `i` as it is stored.
  [[nodiscard]] bool is_direct() const { return is_direct_; }

 private:
  using Rate = std::optional<double>;
  struct OfRate {
    Chain chain;
    std::optional<SignalProgram> program{};
  };

  [[nodiscard]] const SignalLayout& layout(std::size_t signal) const {
    return *layout_of_[layout_of_.size() > 1 ? signal : 0];
  }
  [[nodiscard]] Interval channels_of(std::size_t signal) const;
  void lay_out_signals(const PlanOptions& options, bool loads_parts);
  void group_channels(const std::vector<std::size_t>& channels, const std::vector<Rate>& rates);
  void number_planes();
  void place_events(const std::vector<Event>& events);
  void size_windows(const std::vector<std::size_t>& lengths);
  void find_plane_chain();
  void find_shapes();

  Chain chain_;
  Lengths signals_;
  std::map<Rate, OfRate> of_rate_;
  std::map<std::pair<Rate, std::size_t>, SignalLayout> layouts_;
  /// For each signal, or one for all.
  std::vector<const SignalLayout*> layout_of_;
  /// The number of channels of each recording, if they are prepared together.
  std::optional<Lengths> recordings_;
  bool stacks_channels_;

  /// The signal and the start of each event's window.
  std::optional<std::vector<Plan::Origin>> windows_;
  /// If the windows have lengths of their own: each one's layout, and those by the signal's layout
  /// and that length.
  std::vector<const SignalLayout*> layout_of_window_;
  std::map<std::pair<const SignalLayout*, std::size_t>, SignalLayout> window_layouts_;
  /// The number of planes of each event, or else of each signal or each stacked recording.
  Lengths planes_of_;

  Lengths lengths_;
  std::optional<Chain> plane_chain_;
  std::unordered_map<std::size_t, Shape> shapes_;
  std::optional<std::string> mixed_rates_;
  bool computes_ = false;
  bool needs_gather_ = false;
  bool is_direct_ = true;
};

void require_plane(std::size_t plane, std::size_t count);
/// Throws for a number that is too large.
Lengths chosen_lengths(const Lengths& all, std::span<const std::size_t> chosen);
/// Throws unless these are the lengths that a plan was made for.
void require_lengths(const Lengths& given, const Lengths& planned);

}  // namespace planeflow::detail
