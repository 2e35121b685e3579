#pragma once

// From the events of a file to the windows in its signals.

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "events/events.hpp"
#include "events/selection.hpp"
#include "events/window_inputs.hpp"

namespace planeflow::datasets {

struct TimeColumn;

struct TimedEvent {
  /// In seconds on the file's clock, or in its samples, counted through all its recordings.
  Duration start{};
  /// 0 for a moment.
  Duration length{};
  /// The one row or channel that it is about.
  std::optional<std::size_t> channel{};
  std::vector<std::string> labels{};
};

/// Whether it reads a table that has a time column.
inline bool is_log_with_times(const Reader& reader) {
  return reader.has_measured_rate && reader.has_columns;
}

/// Whether an event's `channel` is a `Reader::channel`. Where trials or variables repeat those
/// numbers, it counts the file's signals.
inline bool events_name_channels(const Reader& reader) {
  const std::size_t last = reader.lengths.size() - 1;
  return reader.metadata(last).recording > 0 || reader.channel(last) >= last;
}

/// Fills an `Events` with windows, file by file.
class WindowPlacer {
 public:
  struct Options {
    /// Whether a moment before or after the whole file is a fault, rather than left out.
    bool refuses_outside = false;
  };

  /// The chain has a `Window`.
  WindowPlacer(const Catalog& catalog, const Chain& chain, const Rates& rates,
               std::vector<std::string> label_names);

  /// Files come in their order.
  void add(std::size_t file, std::span<const TimedEvent* const> events, const Options& options);
  void add(std::size_t file, const std::vector<TimedEvent>& events, const Options& options);

  /// Throws if there is no window. `digest` stands for the starts and the labels, and `rest` for
  /// what else is known of the events, which counts only if it has moved or added a window.
  Events finish(std::string digest, const std::string& rest = "");
  /// Of the windows so far.
  [[nodiscard]] std::size_t count() const { return events_.windows.size(); }
  /// Notes that the windows do not start at the times that the digest has.
  void note_shift() { is_shifted_ = true; }

 private:
  /// A signal as it reaches the chain's window.
  struct Cut {
    /// Its samples there, in all and for each of the file's.
    double samples = 0;
    double factor = 1;
    /// In those samples.
    double window = 0;
    double step = 0;
    double offset = 0;
    bool pads = false;
  };
  struct Piece;
  struct Track;
  enum class Outcome { placed, shifted_outside, outside, beyond_end };

  [[nodiscard]] Cut cut_of(std::size_t signal);
  std::map<std::size_t, Track> tracks_of(std::size_t file);
  /// Prepares for events in seconds. `log` gets the times of a log's rows.
  void use_clock(const InputFile& input, std::map<std::size_t, Track>& tracks,
                 TimeColumn& log) const;
  Outcome place(const Track& track, const TimedEvent& event);
  /// Returns whether the offset has taken a window out of the piece.
  bool place_in(const Piece& piece, const TimedEvent& event);
  void take_placed();
  [[noreturn]] void refuse_without_rate(std::size_t signal) const;

  const Catalog* catalog_;
  const Chain* chain_;
  const Rates* rates_;
  WindowInputs inputs_;
  EventSelection selection_;
  /// The channels of each recording, under `stack_channels`.
  std::optional<Lengths> recordings_;
  /// Of the file at hand.
  std::vector<std::pair<Event, const TimedEvent*>> placed_;
  Events events_;
  std::size_t left_out_ = 0;
  bool is_shifted_ = false;
  bool has_several_ = false;
};

}  // namespace planeflow::datasets
