#pragma once

// From the events of a file to the windows in its signals.

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "events/events.hpp"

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

/// The catalog's signals of a file, from the first to before the second.
std::pair<std::size_t, std::size_t> signals_of(const Catalog& catalog, std::size_t file);

/// Whether it reads a table that has a time column.
inline bool is_log_with_times(const Reader& reader) {
  return reader.has_measured_rate && reader.has_columns;
}

/// Fills an `Events` with windows, file by file.
class WindowPlacer {
 public:
  struct Options {
    /// Whether a moment before or after the whole file is a fault, rather than left out.
    bool refuses_outside = false;
    /// The reader's signals that get no windows, ascending.
    std::vector<std::size_t> except{};
  };

  /// The chain has a `Window`.
  WindowPlacer(const Catalog& catalog, const Chain& chain) : catalog_(&catalog), chain_(&chain) {}

  /// Files come in their order.
  void add(std::size_t file, std::span<const TimedEvent* const> events, const Options& options);
  void add(std::size_t file, const std::vector<TimedEvent>& events, const Options& options);

  /// Throws if there is no window. `digest` stands for the starts and the labels, and `rest` for
  /// what else is known of the events, which counts only if it has moved or added a window.
  Events finish(std::vector<std::string> label_names, std::string digest,
                const std::string& rest = "");
  [[nodiscard]] bool is_empty() const { return events_.windows.empty(); }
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
    bool pads = false;
  };
  struct Piece;
  struct Track;
  enum class Outcome { placed, outside, beyond_end };

  [[nodiscard]] const Cut& cut_of(std::size_t signal, std::optional<double> rate);
  std::map<std::size_t, Track> tracks_of(std::size_t file, const Options& options);
  /// Prepares for events in seconds. `log` gets the times of a log's rows.
  void use_clock(const InputFile& input, std::map<std::size_t, Track>& tracks,
                 TimeColumn& log) const;
  Outcome place(const Track& track, const TimedEvent& event);
  void place_in(const Piece& piece, const TimedEvent& event);
  [[noreturn]] void refuse_without_rate(std::size_t signal) const;

  const Catalog* catalog_;
  const Chain* chain_;
  std::map<std::pair<std::optional<double>, std::size_t>, Cut> cuts_;
  /// Of the file at hand.
  std::vector<std::pair<Preparation::Event, const TimedEvent*>> placed_;
  Events events_;
  std::size_t left_out_ = 0;
  bool is_shifted_ = false;
  bool has_several_ = false;
};

}  // namespace planeflow::datasets
