// Welch's method: each span of the signal is a signal of its own, and its column is the scaled mean
// of that signal's spectrogram.

#include <planeflow/welch.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "common/refuse.hpp"
#include "transforms/averaging/mean_transform.hpp"
#include "transforms/spectrogram/frames.hpp"

namespace planeflow {
namespace {

/// Where the segments lie. All is in samples.
struct Segmenting {
  Segmenting(const Welch& parameters, const Incoming& incoming)
      : segment(incoming.samples(parameters.segment, "segment", 2, 0x1p24)) {
    const std::size_t overlap = parameters.overlap
                                    ? incoming.samples(*parameters.overlap, "overlap", 0, 0x1p24)
                                    : segment / 2;
    if (overlap >= segment) {
      detail::refuse_parameter(fmt::format(
          "`overlap` is {} samples; it must be below `segment`, which is {}", overlap, segment));
    }
    hop = segment - overlap;
    if (parameters.average) average = incoming.samples(*parameters.average, "average");
    if (average && *average < segment) {
      detail::refuse_parameter(fmt::format(
          "`average` is {} samples, which holds no `segment` of {}", *average, segment));
    }
  }

  [[nodiscard]] std::size_t span(std::size_t length) const { return average.value_or(length); }
  [[nodiscard]] std::size_t columns(std::size_t length) const {
    return (length - segment) / span(length) + 1;
  }
  [[nodiscard]] std::size_t segments(std::size_t length, std::size_t column) const {
    return (std::min(span(length), length - column * span(length)) - segment) / hop + 1;
  }
  /// From the start of the first of so many segments to the end of the last.
  [[nodiscard]] std::size_t reach(std::size_t count) const { return (count - 1) * hop + segment; }

  std::size_t segment;
  std::size_t hop = 0;
  std::optional<std::size_t> average;
};

Spectrogram::WindowKind frame_window(Welch::WindowKind kind) {
  using Kind = Spectrogram::WindowKind;
  constexpr std::array kinds{Kind::hann, Kind::hamming, Kind::blackman, Kind::rectangular};
  return kinds.at(static_cast<std::size_t>(kind));
}

detail::MeanScale welch_scale(const Welch& parameters, std::size_t segment, bool is_complex) {
  // These windows have the same mean, and the same mean square, at any length above 4.
  const std::size_t heights = std::min<std::size_t>(segment, 16);
  const detail::FrameTables tables(
      Spectrogram{.n_fft = heights, .window_kind = frame_window(parameters.window_kind)});
  const double weight = static_cast<double>(segment) / static_cast<double>(heights);
  double sum = 0;
  double squares = 0;
  for (const double height : tables.window) {
    sum += weight * height;
    squares += weight * height * height;
  }
  const bool is_density = parameters.scaling == Welch::Scaling::density;
  return {1 / (is_density ? parameters.sample_rate.value_or(1) * squares : sum * sum),
          is_complex ? Interval{} : Interval{1, (segment - 1) / 2}};
}

detail::TermSums sums_of_segments(const Welch& parameters, const Incoming& incoming,
                                  bool has_remainders) {
  const Segmenting at(parameters, incoming);
  const bool detrends = parameters.detrend == Welch::Detrend::constant;
  detail::TermSums::Options options{incoming.is_complex,
                                    welch_scale(parameters, at.segment, incoming.is_complex)};
  // The spectrogram removes the mean only of real frames of float32.
  if (detrends && (incoming.is_complex || has_remainders))
    options.centered = {{at.segment, at.hop}};
  const Link frames(Spectrogram{.n_fft = at.segment,
                                .hop = options.centered ? at.segment : at.hop,
                                .window_kind = frame_window(parameters.window_kind),
                                .framing = Spectrogram::Framing::uncentered,
                                .remove_dc = detrends && !options.centered});
  return {std::get<std::shared_ptr<const Transform>>(
              frames.declaration().make(frames.values(), incoming)),
          options};
}

class WelchTransform final : public detail::MeanTransform {
 public:
  WelchTransform(const Welch& parameters, const Incoming& incoming, bool has_remainders = false)
      : MeanTransform(sums_of_segments(parameters, incoming, has_remainders)),
        parameters_(parameters),
        is_complex_(incoming.is_complex),
        has_remainders_(has_remainders),
        at_(parameters, incoming),
        largest_factor_(2 * welch_scale(parameters, at_.segment, incoming.is_complex).factor) {}

  [[nodiscard]] Shape shape(std::size_t length) const override {
    if (length < at_.segment) {
      detail::refuse_parameter(
          fmt::format("a signal of {} samples holds no `segment` of {}", length, at_.segment));
    }
    return {inner().shape(length).rows, at_.columns(length)};
  }

  [[nodiscard]] std::size_t terms(std::size_t length, std::size_t column) const override {
    return at_.segments(length, column);
  }

  [[nodiscard]] std::shared_ptr<const Transform> with_remainders() const override {
    if (parameters_.detrend == Welch::Detrend::none) return nullptr;
    const Incoming incoming{.sample_rate = parameters_.sample_rate, .is_complex = is_complex_};
    return std::make_shared<const WelchTransform>(parameters_, incoming, true);
  }

  [[nodiscard]] Shape grain(std::size_t length) const override { return {shape(length).rows, 1}; }

  [[nodiscard]] float largest_sample() const override {
    return static_cast<float>(inner().largest_sample() / std::sqrt(std::max(largest_factor_, 1.0)));
  }

  [[nodiscard]] Symmetry symmetry() const override {
    return {.degree = 2, .ignores_offset = parameters_.detrend == Welch::Detrend::constant};
  }

  [[nodiscard]] Meaning meaning() const override {
    return {.quantity = Meaning::Quantity::power,
            .is_density = parameters_.scaling == Welch::Scaling::density};
  }

  [[nodiscard]] Axes axes(std::size_t length) const override {
    return {inner().axes(length).rows,
            Axis::time(parameters_.sample_rate, 0, static_cast<double>(at_.span(length)))};
  }

 private:
  [[nodiscard]] Tile terms_tile(std::size_t length, const Tile& tile,
                                SomeTerms some) const override {
    const std::size_t all = (tile.columns.count - 1) * at_.segments(length, 0) +
                            at_.segments(length, tile.columns.end() - 1);
    return {inner().shape(length), tile.rows, {0, some ? some->count : all}};
  }

  [[nodiscard]] Interval samples_of(std::size_t length, const Tile& tile,
                                    SomeTerms some) const override {
    const std::size_t span = at_.span(length);
    const std::size_t first = tile.columns.first * span;
    if (some) return {first + some->first * at_.hop, at_.reach(some->count)};
    return {first, (tile.columns.count - 1) * span +
                       at_.reach(at_.segments(length, tile.columns.end() - 1))};
  }

  /// The work of one column of one tile.
  [[nodiscard]] detail::MeanWork column_work(const TransformWork& work, std::size_t column,
                                             SomeTerms some) const {
    const auto& [in, out] = work;
    const std::size_t count = at_.segments(in.length, column);
    return {.length = at_.reach(count),
            .samples = in.data,
            .first_sample = in.held.first - column * at_.span(in.length),
            .to_remainder = has_remainders_ ? in.held.count * floats_per_sample() : 0,
            .runs = {.span = count, .terms = count},
            .rows = out.rows,
            .terms = some.value_or(Interval{0, count}),
            .out = {.data = &out(out.rows.first, column), .row_stride = out.width()}};
  }

  // Either a column of all tiles is made at once, or all whole columns of a tile, if they are more.
  void for_each_work(const Batch<TransformWork>& tiles, SomeTerms some,
                     const RunWork& run) const override {
    const auto [in, out] = tiles[0];
    const std::size_t span = at_.span(in.length);
    const std::size_t whole = std::min(out.columns.end(), in.length / span) - out.columns.first;
    const std::size_t by_tile = whole > tiles.count() ? whole : 0;
    for (std::size_t tile = 0; by_tile > 0 && tile < tiles.count(); ++tile) {
      detail::MeanWork work = column_work(tiles[tile], out.columns.first, some);
      work.tiles = whole;
      work.in_stride = span * floats_per_sample();
      work.out.tile_stride = 1;
      run(work);
    }
    for (std::size_t column = out.columns.first + by_tile; column < out.columns.end(); ++column) {
      detail::MeanWork work = column_work(tiles[0], column, some);
      work.tiles = tiles.count();
      work.in_stride = tiles.in_stride();
      work.out.tile_stride = out.size();
      run(work);
    }
  }

  Welch parameters_;
  bool is_complex_;
  bool has_remainders_;
  Segmenting at_;
  double largest_factor_;
};

}  // namespace

Declaration Welch::declaration() {
  Declaration declared = declare<Welch, WelchTransform>(
      "welch", "Averaged spectra over time, as SciPy's welch of each span",
      {{"segment",
        &Welch::segment,
        "The length of a segment, which is SciPy's nperseg",
        {2, 0x1p24}},
       {"average",
        &Welch::average,
        "Give a column for each span of this length [the whole signal]",
        {.least = 2, .most = 0x1p48, .unset = "auto"}},
       {"overlap",
        &Welch::overlap,
        "What a segment shares with the next [half of it]",
        {.least = 0, .most = 0x1p24, .unset = "auto"}},
       {"window_kind",
        &Welch::window_kind,
        "What each segment is multiplied by",
        {.choices = {"hann", "hamming", "blackman", "rectangular"}}},
       {"detrend",
        &Welch::detrend,
        "What each segment loses first",
        {.choices = {"constant", "none"}}},
       {"scaling",
        &Welch::scaling,
        "Powers per Hz, or those of tones",
        {.choices = {"density", "spectrum"}}}});
  declared.gives_density = [](const Values& values) {
    return std::get<std::string>(values.at("scaling")) == "density";
  };
  return declared;
}

}  // namespace planeflow
