#include "timeline/columns.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstring>
#include <utility>

#include <planeflow/detail/sizes.hpp>

#include "readers/rules.hpp"
#include "readers/sources.hpp"
#include "refuse.hpp"
#include "timeline/stretch_source.hpp"

namespace planeflow::datasets {
namespace {

/// Such a window is one tile on the host, and repays its launches on a GPU.
constexpr std::size_t usual_piece_samples = std::size_t{1} << 19U;
/// A block fills a chunk of a store. It is the least that a shard takes and the most that a kill
/// wastes, so its samples are bounded too, and a short timeline has many.
constexpr std::size_t usual_block_bytes = 2 * detail::MiB;
constexpr std::size_t most_block_samples = std::size_t{1} << 30U;
constexpr std::size_t fewest_blocks = 64;
/// A window should be so many times as long as what its terms read beyond it.
constexpr std::size_t samples_per_margin = 8;
constexpr std::size_t most_block_bytes = 256 * detail::MiB;

std::int64_t as_position(std::size_t count) { return static_cast<std::int64_t>(count); }
std::size_t as_count(std::int64_t difference) { return static_cast<std::size_t>(difference); }

/// The catalog's own, unless the chain's rate stands for an absent or a measured one.
std::shared_ptr<const Timeline> timeline_under(const Chain& chain, const Catalog& catalog) {
  const std::optional<double> rate =
      rate_under(chain, catalog.file_of(0), catalog.signals()[0].row);
  if (!rate) refuse_usage("{}", lacks_rate(catalog.file_of(0), catalog.signals()[0].row));
  if (rate == catalog.timeline()->rate()) return catalog.timeline();
  return std::make_shared<const Timeline>(catalog.timeline()->files(), chain);
}

Chain for_timeline(const Chain& chain, const Timeline& timeline) {
  const Catalog& files = *timeline.files();
  require_real_or_complex(files, files.all_signals());
  require_one_full_scale(chain, files, files.all_signals());
  return chain.with_sample_rate(timeline.rate().value_or(1))
      .for_samples(files.is_complex(0) ? dtype_of<std::complex<float>> : dtype_of<float>);
}

}  // namespace

TimelineColumns::TimelineColumns(const Chain& chain, const Catalog& catalog,
                                 std::vector<std::size_t> channels, DType number, bool checks_files)
    : timeline_(timeline_under(chain, catalog)),
      channels_(std::move(channels)),
      number_(number),
      layout_(for_timeline(chain, *timeline_), number),
      files_(source_of(timeline_->files(), timeline_->files()->all_signals(),
                       {.takes_pcm = chain.takes_pcm(), .checks_files = checks_files})) {
  for (const Timeline::Stretch& each : timeline_->stretches()) {
    const std::int64_t first = prepared(each.first);
    std::size_t length = as_count(prepared(each.end) - first);
    // The steps on the signal have the last word, unless the stretch is too short to matter.
    if (length + 1 >= layout_.before + layout_.after)
      length = layout_.windows.window_input(each.length()).length;
    extents_.push_back({first, first + as_position(length)});
  }
  first_column_ = column_at(extents_.front().first);
  count_ = as_count(column_at(extents_.back().end - 1) + 1);
  require_some_term();
}

void TimelineColumns::require_some_term() const {
  std::vector<Piece> found;
  for (std::size_t stretch = 0; stretch < extents_.size() && found.empty(); ++stretch) {
    const std::size_t column =
        as_count(column_at(extents_[stretch].first + as_position(layout_.before)));
    add_pieces(stretch, {column, 2}, found);
  }
  if (!found.empty()) return;
  refuse_data(
      "every column would be a gap: no unbroken stretch of the timeline holds a segment, frame or "
      "wavelet of {} samples, of which the first starts with each column",
      layout_.before + layout_.after);
}

std::int64_t TimelineColumns::prepared(std::int64_t position) const {
  const double rate = timeline_->rate().value_or(1);
  if (rate == layout_.rate) return position;
  return std::llround(static_cast<long double>(position) * layout_.rate / rate);
}

std::int64_t TimelineColumns::stored(std::int64_t position) const {
  const double rate = timeline_->rate().value_or(1);
  if (rate == layout_.rate) return position;
  return std::llround(static_cast<long double>(position) * rate / layout_.rate);
}

std::int64_t TimelineColumns::start_of(std::int64_t column) const {
  return std::llround(static_cast<long double>(first_column_ + column) * layout_.span);
}

std::int64_t TimelineColumns::column_at(std::int64_t position) const {
  std::int64_t column =
      std::llround(std::floor(static_cast<long double>(position) / layout_.span)) - first_column_;
  while (start_of(column + 1) <= position) ++column;
  while (start_of(column) > position) --column;
  return column;
}

FineDateTime TimelineColumns::time(std::size_t column) const {
  const long double start =
      static_cast<long double>(first_column_ + as_position(column)) * layout_.span;
  return FineDateTime(std::chrono::nanoseconds(std::llround(start * 1e9L / layout_.rate) +
                                               std::llround(1e9 * layout_.axes.columns.first)));
}

Axes TimelineColumns::axes() const {
  Axes own = layout_.axes;
  own.columns.first =
      std::chrono::duration<double>(time(0) - timeline_->recordings()[0].start).count();
  const Catalog& files = *timeline_->files();
  if (own.rows.name == "frequency" && own.rows.unit == "Hz") {
    const double center = files.metadata(channels_[0]).center_frequency.value_or(0);
    own.rows.first += center;
    for (double& position : own.rows.positions) position += center;
  }
  return own;
}

Interval TimelineColumns::stretches_in(Interval columns) const {
  // A stretch may round to a sample less after resampling than its effort counts.
  const auto first = std::ranges::lower_bound(extents_, start_of(as_position(columns.first)) - 1,
                                              {}, &Extent::end);
  const auto end =
      std::ranges::upper_bound(extents_, start_of(as_position(columns.end())), {}, &Extent::first);
  return {as_count(first - extents_.begin()), as_count(std::max(end, first) - first)};
}

std::vector<double> TimelineColumns::effort(Interval columns) const {
  std::vector<double> seconds(columns.count);
  const Interval near = stretches_in(columns);
  for (const auto& each : std::span(timeline_->stretches()).subspan(near.first, near.count)) {
    const std::int64_t last =
        std::min(column_at(prepared(each.end)), as_position(columns.end() - 1));
    for (std::int64_t column =
             std::max(column_at(prepared(each.first)), as_position(columns.first));
         column <= last; ++column) {
      const std::int64_t held = std::min(each.end, stored(start_of(column + 1))) -
                                std::max(each.first, stored(start_of(column)));
      if (held > 0) seconds[as_count(column) - columns.first] += static_cast<double>(held);
    }
  }
  for (double& each : seconds) each /= timeline_->rate().value_or(1);
  return seconds;
}

std::vector<bool> TimelineColumns::gaps(Interval columns) const {
  std::vector<bool> is_gap(columns.count, true);
  for (const Piece& piece : pieces(columns))
    std::fill_n(is_gap.begin() + as_position(piece.columns.first - columns.first),
                piece.columns.count, false);
  return is_gap;
}

void TimelineColumns::fill_with_gaps(std::span<std::byte> numbers) const {
  const auto fill = [&]<class Bits>(Bits bits) {
    std::fill_n(reinterpret_cast<Bits*>(numbers.data()), numbers.size() / sizeof bits, bits);
  };
  constexpr std::uint16_t nan_of_float16 = 0x7e00;
  if (number_ == dtype_of<float>) return fill(std::numeric_limits<float>::quiet_NaN());
  if (number_ == dtype_of<Float16>) return fill(nan_of_float16);
  fill(std::uint8_t{0});
}

std::size_t TimelineColumns::block_width() const {
  const auto span = static_cast<std::size_t>(std::ceil(layout_.span));
  const std::size_t usual = std::min(
      {usual_block_bytes / column_bytes(), most_block_samples / span, count_ / fewest_blocks});
  const std::size_t for_margins =
      std::min(samples_per_margin * layout_.before / span, most_block_bytes / column_bytes());
  return std::clamp<std::size_t>(std::max(usual, for_margins), 1, count_);
}

void TimelineColumns::add_pieces(std::size_t stretch, Interval columns,
                                 std::vector<Piece>& pieces) const {
  // The first and the last place at which a term reads only this stretch.
  const std::int64_t least = extents_[stretch].first + as_position(layout_.before);
  const std::int64_t most = extents_[stretch].end - as_position(layout_.after);
  const std::int64_t hop = as_position(layout_.hop);
  const std::int64_t last_term = as_position(layout_.terms) - 1;
  const auto widest =
      static_cast<std::int64_t>(static_cast<long double>(std::max(
                                    usual_piece_samples, 2 * samples_per_margin * layout_.before)) /
                                layout_.span);
  const std::int64_t end = std::min(column_at(most) + 1, as_position(columns.end()));
  const std::int64_t end_of_whole = std::min(column_at(most - last_term * hop) + 1, end);
  for (std::int64_t column = std::max(column_at(least), as_position(columns.first));
       column < end;) {
    const std::int64_t start = start_of(column);
    const std::int64_t first = (std::max<std::int64_t>(least - start, 0) + hop - 1) / hop;
    const std::int64_t terms = std::min((most - start) / hop, last_term) + 1 - first;
    const bool joins = layout_.joins_columns && terms == last_term + 1;
    const std::int64_t count =
        joins ? std::max<std::int64_t>(std::min(widest, end_of_whole - column), 1) : 1;
    if (terms > 0) {
      pieces.push_back({stretch,
                        {as_count(start + first * hop - extents_[stretch].first),
                         layout_.window_length(as_count(count), as_count(terms))},
                        {as_count(column), as_count(count)},
                        as_count(terms)});
    }
    column += count;
  }
}

std::vector<TimelineColumns::Piece> TimelineColumns::pieces(Interval columns) const {
  std::vector<Piece> all;
  const Interval near = stretches_in(columns);
  for (std::size_t stretch = near.first; stretch < near.end(); ++stretch)
    add_pieces(stretch, columns, all);
  for (std::size_t i = 1; i < all.size(); ++i) {
    if (all[i].columns.first < all[i - 1].columns.end())
      all[i].is_shared = all[i - 1].is_shared = true;
  }
  return all;
}

TimelineColumns::PieceJob TimelineColumns::job_for(std::span<const Piece> pieces) const {
  std::vector<std::size_t> stretches;
  PlanOptions options{.stack_channels = true};
  std::vector<Event>& events = options.events.emplace();
  for (const Piece& piece : pieces) {
    if (stretches.empty() || stretches.back() != piece.stretch) stretches.push_back(piece.stretch);
    const double start = static_cast<double>(piece.samples.first) / layout_.rate;
    events.push_back({(stretches.size() - 1) * channels(), Duration::seconds(start)});
    options.window_lengths.push_back(piece.samples.count);
  }
  options.channels.assign(stretches.size(), channels());
  std::shared_ptr<Source> samples =
      stretch_source(timeline_, files_, std::move(stretches), channels_);
  const bool are_shared = !pieces.empty() && pieces[0].is_shared;
  try {
    return {
        Plan(are_shared ? layout_.windows_of_means : layout_.windows, samples->lengths(), options),
        samples};
  } catch (const SignalError& error) {
    const auto event =
        std::ranges::find(events, error.signal() / channels() * channels(), &Event::signal);
    refuse_data("{}: {}",
                describe(pieces[as_count(event - events.begin())], error.signal() % channels()),
                error.problem());
  }
}

std::string TimelineColumns::describe(const Piece& piece, std::size_t channel) const {
  const std::int64_t first = extents_[piece.stretch].first + as_position(piece.samples.first);
  const std::int64_t end =
      std::min(first + as_position(piece.samples.count), extents_[piece.stretch].end);
  const auto name = [&](std::int64_t position) {
    return timeline_->files()->describe(timeline_->recording_at(stored(position)).signal +
                                        channels_[channel]);
  };
  const std::string last = name(end - 1);
  return fmt::format("{}{}, in the timeline from {} on", name(first),
                     last == name(first) ? "" : " to " + last,
                     short_text(timeline_->time_of(stored(first))));
}

std::vector<Interval> TimelineColumns::columns_near(std::span<const std::size_t> files) const {
  const std::vector<Timeline::Recording>& all = timeline_->recordings();
  const bool filters =
      layout_.windows.links().front().declaration().effect != Declaration::Effect::makes_windows;
  std::vector<Interval> near;
  for (std::size_t index = 0; index < all.size(); ++index) {
    if (!std::ranges::binary_search(
            files, std::size_t{timeline_->files()->signals()[all[index].signal].file}))
      continue;
    // It may have reached the next recording. A filter carries a change along its stretch.
    std::int64_t first = all[index].first;
    std::int64_t end =
        index + 1 < all.size() ? all[index + 1].first : timeline_->stretches().back().end;
    if (filters) {
      const std::vector<Timeline::Stretch>& stretches = timeline_->stretches();
      first = std::ranges::upper_bound(stretches, first, {}, &Timeline::Stretch::end)->first;
      end = std::ranges::lower_bound(stretches, end, {}, &Timeline::Stretch::end)->end;
    }
    const std::int64_t from =
        std::max<std::int64_t>(column_at(prepared(first) - as_position(layout_.after)), 0);
    const std::int64_t to = index + 1 < all.size()
                                ? column_at(prepared(end) + as_position(layout_.before)) + 1
                                : as_position(count_);
    near.push_back({as_count(from), std::min(as_count(to), count_) - as_count(from)});
  }
  return near;
}

}  // namespace planeflow::datasets
