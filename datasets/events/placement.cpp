#include "events/placement.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "readers/rules.hpp"
#include "readers/tables/table.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {

/// One channel of one recording.
struct WindowPlacer::Piece {
  std::size_t signal = 0;
  /// Where it starts in the file.
  std::size_t first_sample = 0;
  double start_seconds = 0;
  std::size_t length = 0;
  /// The rate of the file's own clock, and the one that the chain takes.
  std::optional<double> clock_rate, rate;
  Cut cut;
  /// With the time of each sample, if the file is a log.
  const TimeColumn* log = nullptr;

  [[nodiscard]] double start(bool in_seconds) const {
    return in_seconds ? start_seconds : static_cast<double>(first_sample);
  }

  /// A position in the file, in this piece's samples. It may lie outside.
  [[nodiscard]] double sample_at(double position, bool in_seconds) const {
    const double even = (position - start(in_seconds)) * (in_seconds ? *clock_rate : 1);
    if (!in_seconds || log == nullptr || !(even > 0)) return even;
    const auto time_of = [&](std::size_t row) { return log->seconds(first_sample + row); };
    const auto rows = std::views::iota(std::size_t{0}, length);
    const auto after = static_cast<std::size_t>(
        std::ranges::upper_bound(rows, position, {}, time_of) - rows.begin());
    if (after == 0) return 0;
    const double step = after < length ? time_of(after) - time_of(after - 1) : 1 / *clock_rate;
    return static_cast<double>(after - 1) + (position - time_of(after - 1)) / step;
  }
};

/// One channel through all recordings of a file.
struct WindowPlacer::Track {
  std::vector<Piece> pieces;
};

WindowPlacer::WindowPlacer(const Catalog& catalog, const Chain& chain, const Rates& rates,
                           std::vector<std::string> label_names)
    : catalog_(&catalog),
      chain_(&chain),
      rates_(&rates),
      inputs_(chain, catalog, rates),
      selection_(catalog.inputs().select, label_names) {
  events_.label_names = std::move(label_names);
  if (catalog.inputs().stack_channels) recordings_.emplace(catalog.channels());
}

void WindowPlacer::refuse_without_rate(std::size_t signal) const {
  refuse_usage("the events or their windows are in seconds, and {}",
               lacks_rate(catalog_->file_of(signal), catalog_->signals()[signal].row));
}

WindowPlacer::Cut WindowPlacer::cut_of(std::size_t signal) {
  const std::optional<double> rate = (*rates_)[signal];
  const auto& [length, new_rate, window] = inputs_.of(signal);
  return {static_cast<double>(length),        rate ? new_rate.value_or(*rate) / *rate : 1,
          std::max(window.length, 1.0),       std::max(window.step, 1.0),
          static_cast<double>(window.offset), window.pads};
}

std::map<std::size_t, WindowPlacer::Track> WindowPlacer::tracks_of(std::size_t file) {
  const Reader& reader = *catalog_->files()[file].reader;
  const bool by_channel = events_name_channels(reader);
  std::map<std::size_t, Track> tracks;
  for (auto [signal, end] = signals_of(*catalog_, file); signal < end; ++signal) {
    const std::size_t row = catalog_->signals()[signal].row;
    std::vector<Piece>& pieces = tracks[by_channel ? reader.channel(row) : row].pieces;
    const std::optional<double> rate =
        catalog_->sample_rate(signal) ? catalog_->sample_rate(signal) : chain_->sample_rate();
    pieces.push_back(
        {signal, pieces.empty() ? 0 : pieces.back().first_sample + pieces.back().length,
         reader.metadata(row).start_seconds, reader.lengths[row],
         reader.sample_rate(row) ? reader.sample_rate(row) : rate, rate, cut_of(signal)});
  }
  return tracks;
}

bool WindowPlacer::place_in(const Piece& piece, const TimedEvent& event) {
  const Cut& cut = piece.cut;
  const bool in_seconds = event.start.in_seconds;
  // How many samples reach the window for each second or sample of the file.
  const auto scale = [&](bool seconds) { return cut.factor * (seconds ? *piece.rate : 1); };
  const double length = event.length.amount * scale(event.length.in_seconds);
  const double more = catalog_->inputs().onsets_only ? 0 : (length - cut.window + 0.5) / cut.step;
  const double before = (piece.start(in_seconds) - event.start.amount) * scale(in_seconds);
  const double first = std::max(std::ceil((before - 0.5) / cut.step), 0.0);
  // A window in a piece is at most one for each sample.
  const auto count = static_cast<long>(
      std::clamp(std::floor(std::max(more, 0.0)) - first + 1, 0.0, 2 * cut.samples + 1));
  bool is_shifted_outside = false;
  for (long i = 0; i < count; ++i) {
    const double number = first + static_cast<double>(i);
    Duration start;
    start.amount =
        piece.sample_at(event.start.amount + number * cut.step / scale(in_seconds), in_seconds);
    const double sample = std::round(start.amount * cut.factor);
    if (sample < 0) continue;
    if (!(sample < cut.samples)) break;
    const double begin = sample + cut.offset;
    const bool is_whole = begin + std::round(cut.window) <= cut.samples;
    if (cut.offset != 0 && (begin < 0 || begin >= cut.samples || !(is_whole || cut.pads))) {
      is_shifted_outside = true;
      continue;
    }
    if (length > 0 && !is_whole && !cut.pads) break;
    const bool is_at_onset = number == 0 && piece.first_sample == 0 &&
                             sample == std::round(event.start.amount * scale(in_seconds));
    has_several_ = has_several_ || number > 0;
    is_shifted_ = is_shifted_ || (number == 0 && !is_at_onset);
    placed_.push_back(
        {{piece.signal, is_at_onset && piece.log == nullptr ? event.start : start}, &event});
    if (events_.windows.size() + placed_.size() > most_signals)
      refuse_data("the events pass the limit of {} windows", most_signals);
  }
  return is_shifted_outside;
}

WindowPlacer::Outcome WindowPlacer::place(const Track& track, const TimedEvent& event) {
  const std::vector<Piece>& pieces = track.pieces;
  const bool in_seconds = event.start.in_seconds;
  const std::size_t before = placed_.size();
  const auto start_of = [&](const Piece& piece) { return piece.start(in_seconds); };
  auto piece = std::ranges::upper_bound(pieces, event.start.amount, {}, start_of);
  if (piece != pieces.begin()) --piece;
  bool is_shifted_outside = false;
  for (const auto first = piece; piece != pieces.end(); ++piece) {
    if (!piece->rate && (in_seconds || event.length.in_seconds)) refuse_without_rate(piece->signal);
    const double samples = event.length.amount * (event.length.in_seconds ? *piece->rate : 1);
    const double reach = piece->sample_at(event.start.amount, in_seconds) + samples;
    if (piece != first && reach < -0.5) break;
    is_shifted_outside = place_in(*piece, event) || is_shifted_outside;
  }
  if (placed_.size() > before) return Outcome::placed;
  if (is_shifted_outside) return Outcome::shifted_outside;
  // An event with a length is also left out if its first window passes the end.
  const Piece& last = pieces.back();
  return event.start.amount >= last.start(in_seconds) ? Outcome::beyond_end : Outcome::outside;
}

void WindowPlacer::add(std::size_t file, const std::vector<TimedEvent>& events,
                       const Options& options) {
  std::vector<const TimedEvent*> all;
  for (const TimedEvent& event : events) all.push_back(&event);
  add(file, all, options);
}

void WindowPlacer::add(std::size_t file, std::span<const TimedEvent* const> events,
                       const Options& options) {
  if (events.empty()) return;
  const InputFile& input = catalog_->files()[file];
  std::map<std::size_t, Track> tracks = tracks_of(file);
  TimeColumn log;
  if (std::ranges::any_of(events, [](auto* event) { return event->start.in_seconds; }))
    use_clock(input, tracks, log);
  for (const TimedEvent* event : events) {
    if (!selection_.keeps(event->labels)) continue;
    auto [track, end] = event->channel ? tracks.equal_range(*event->channel)
                                       : std::pair(tracks.begin(), tracks.end());
    std::optional<Outcome> best;
    for (; track != end; ++track) {
      const Outcome outcome = place(track->second, *event);
      best = std::min(best.value_or(outcome), outcome);
      const Piece& first = track->second.pieces.front();
      const bool is_in_gap =
          outcome == Outcome::outside && event->start.amount > first.start(event->start.in_seconds);
      if (outcome < Outcome::outside || is_in_gap || !options.refuses_outside ||
          event->length.amount > 0)
        continue;
      refuse_data(
          "{}: the event at {}{} lies outside the signal, which has {} samples{}",
          catalog_->describe(first.signal), event->start.amount,
          event->start.in_seconds ? " s" : "", first.length,
          first.start_seconds == 0 ? "" : fmt::format(" from {} s on", first.start_seconds));
    }
    if (!best || best == Outcome::placed) continue;
    events_.beyond_end += best == Outcome::beyond_end ? 1U : 0U;
    if (left_out_++ > 0) continue;
    events_.warning = fmt::format(
        "{}: the event {}at {}{} has no window within the signal", input.path.string(),
        event->labels.empty() ? "" : fmt::format("{:?} ", event->labels[0].substr(0, 60)),
        event->start.amount, event->start.in_seconds ? " s" : "");
  }
  take_placed();
}

void WindowPlacer::take_placed() {
  if (recordings_) {
    const auto first_channel = [&](std::size_t signal) {
      return recordings_->start(recordings_->item_at(signal));
    };
    std::erase_if(placed_, [&](const auto& each) {
      return !each.second->channel && each.first.signal != first_channel(each.first.signal);
    });
    for (auto& [window, event] : placed_) window.signal = first_channel(window.signal);
  }
  std::ranges::stable_sort(placed_, {}, [](const auto& each) { return each.first.signal; });
  for (auto& [window, event] : std::exchange(placed_, {})) {
    // Events count on the file's own clock, also where another rate stands for the measured one.
    if (const auto own = catalog_->sample_rate(window.signal); own && window.start.in_seconds)
      window.start.amount *= *own / (*rates_)[window.signal].value_or(*own);
    events_.windows.push_back(window);
    events_.labels.push_back(event->labels);
  }
}

void WindowPlacer::use_clock(const InputFile& input, std::map<std::size_t, Track>& tracks,
                             TimeColumn& log) const {
  const Reader& reader = *input.reader;
  const bool is_log = is_log_with_times(reader);
  if (is_log) {
    const OpenFile file(input.location());
    read_columns(file, find_table_head(file, catalog_->inputs()), catalog_->inputs(), &log);
  }
  for (auto& [channel, track] : tracks) {
    // Without a unit, a rate places events only in one run that starts at 0.
    if (is_log && !log.unit && (log.found.runs.size() > 1 || log.times[0] != 0))
      refuse_without_rate(track.pieces[0].signal);
    for (std::size_t i = 0; i < track.pieces.size(); ++i) {
      Piece& piece = track.pieces[i];
      if (log.unit) {
        piece.log = &log;
        piece.first_sample = log.found.runs.at(i).first;
      }
      if (i == 0) continue;
      const Piece& previous = track.pieces[i - 1];
      if (piece.start_seconds >=
          (log.unit ? log.seconds(piece.first_sample - 1) : previous.start_seconds))
        continue;
      refuse_data(
          "{}: the clock starts again, so a time may lie in several recordings; give the "
          "events in samples",
          catalog_->describe(piece.signal));
    }
  }
}

Events WindowPlacer::finish(std::string digest, const std::string& rest) {
  const std::string unused = selection_.check();
  if (left_out_ > 0)
    events_.warning += fmt::format("; {} left out", counted(left_out_, "such event"));
  if (events_.windows.empty()) {
    refuse_data(
        "`events={}` gives no window within the inputs: {}", catalog_->inputs().events.string(),
        left_out_ > 0 ? events_.warning : catalog_->files()[0].path.string() + " has no event");
  }
  if (is_shifted_) digest += ", on the recordings' clocks";
  if (has_several_) digest += ", with a window at every step";
  events_.digest = digest + (is_shifted_ || has_several_ ? rest : "");
  events_.warning += (events_.warning.empty() || unused.empty() ? "" : "; ") + unused;
  return std::move(events_);
}

}  // namespace planeflow::datasets
