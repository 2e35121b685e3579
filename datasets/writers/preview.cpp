#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <optional>

#include <planeflow/detail/sizes.hpp>
#include <planeflow/ticks.hpp>

#include "writers/canvas.hpp"
#include "writers/date_ticks.hpp"
#include "writers/extras.hpp"
#include "writers/thumbnail.hpp"

namespace planeflow::datasets {
namespace {

constexpr std::size_t most_tiles = 16;
constexpr std::size_t sheet_width = 1440;
constexpr std::size_t widest_picture = 640;
/// Around a plane's picture, for its name, its axes and its colour bar.
constexpr std::size_t margin_left = 60;
constexpr std::size_t margin_right = 76;
constexpr std::size_t margin_above = 32;
constexpr std::size_t margin_below = 36;
constexpr std::size_t tick_length = 3;
/// The least room for a number along an axis.
constexpr std::size_t tick_spacing = 40;
constexpr std::size_t date_spacing = 96;
/// A timeline's channels lie one below the other, each as wide as the sheet.
constexpr std::size_t most_timelines = 8;
constexpr std::size_t timeline_height = 480;
constexpr std::size_t least_timeline_height = 160;
constexpr std::size_t margin_for_dates = 14;
/// No colour of the bar is grey.
constexpr Colour gap_colour{200, 200, 200};

/// From dark violet over teal to yellow, in even steps of Oklab's lightness: equal differences look
/// equal, in grey too.
Colour colour_at(double share) {
  const double lightness = 0.22 + 0.72 * share;
  const double hue = (300 - 195 * share) * M_PI / 180;
  const double chroma = 0.09 + 0.22 * share * (share - 0.55);
  const double a = chroma * std::cos(hue);
  const double b = chroma * std::sin(hue);
  // Oklab to cone responses, and those to linear sRGB.
  const std::array cones{std::pow(lightness + 0.39634 * a + 0.21580 * b, 3),
                         std::pow(lightness - 0.10556 * a - 0.06385 * b, 3),
                         std::pow(lightness - 0.08948 * a - 1.29149 * b, 3)};
  const auto channel = [&](double l, double m, double s) {
    const double linear = std::clamp(l * cones[0] + m * cones[1] + s * cones[2], 0.0, 1.0);
    const double encoded =
        linear < 0.0031308 ? 12.92 * linear : 1.055 * std::pow(linear, 1 / 2.4) - 0.055;
    return static_cast<unsigned char>(std::lround(255 * encoded));
  };
  return {channel(4.07674, -3.30771, 0.23097), channel(-1.26844, 2.60976, -0.34132),
          channel(-0.00420, -0.70342, 1.70761)};
}

/// The colours of the bar, and the values at its ends if all planes share them.
struct Scale {
  std::array<Colour, 256> colours{};
  std::optional<Extremes> span{};
  std::string unit{};
};

/// Planes that a colour map has painted get that map, and the range that it was given.
Scale scale_of(const Chain& chain) {
  std::vector<Link> links = chain.links();
  const auto map = std::ranges::find(links, "colormap", &Link::name);
  Scale scale;
  std::array<float, 256> levels{};
  std::iota(levels.begin(), levels.end(), 0.0F);
  if (map == links.end()) {
    std::ranges::transform(levels, scale.colours.begin(),
                           [](float level) { return colour_at(level / 255.0); });
  } else {
    std::array<float, 3 * levels.size()> channels{};
    const auto step =
        map->declaration().make(map->values(), {.meaning = {.span = Extremes{0, 255}}});
    std::get<std::shared_ptr<const PlaneStep>>(step)->on_host(
        {{Tile::whole({1, levels.size()}), levels.data()},
         {Tile::whole({1, levels.size(), 3}), channels.data()}});
    for (std::size_t i = 0; i < channels.size(); ++i)
      scale.colours.at(i / 3).at(i % 3) = static_cast<std::uint8_t>(channels.at(i));
  }
  links.erase(map, links.end());
  const Meaning meaning = Chain(links, chain.sample_rate()).meaning();
  scale.span = meaning.span;
  if (meaning.quantity == Meaning::Quantity::decibels) scale.unit = "dB";
  return scale;
}

/// Of the pixels that are no gaps. A timeline's colours leave out the last thousandth at either
/// end, since a dropout or a click in months of data would else take most of them.
std::pair<double, double> range_of(std::vector<double> values, bool is_timeline) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  if (values.empty()) return {0, 0};
  if (!is_timeline) return {std::ranges::min(values), std::ranges::max(values)};
  std::ranges::sort(values);
  const std::size_t rare = values.size() / 1000;
  return {values[rare], values[values.size() - 1 - rare]};
}

std::string title_of(const Axis& axis) {
  return axis.unit.empty() ? axis.name : fmt::format("{} ({})", axis.name, axis.unit);
}

/// Calls `draw(pixel, number)` for some of an axis's `count` rows or columns, from first to last.
template <class Draw>
void for_each_tick(const Axis& axis, std::size_t count, std::size_t pixels, const Draw& draw) {
  const std::size_t most = std::clamp<std::size_t>(pixels / tick_spacing + 1, 2, 7);
  for (const auto& [index, text] : round_ticks(axis, count, most)) {
    draw(static_cast<std::size_t>((index + 0.5) / static_cast<double>(count) *
                                  static_cast<double>(pixels)),
         text);
  }
}

class Sheet {
 public:
  Sheet(const Planes& planes, const PlaneReader& reader, std::size_t width, std::size_t height)
      : planes_(&planes),
        reader_(&reader),
        chain_(&planes.plane_chain()),
        scale_(scale_of(*chain_)),
        canvas_(width, height) {}

  void draw(std::size_t plane, const Box& box) {
    draw_name(plane, box);
    draw_axes(plane, box);
    const std::vector<double> values =
        thumbnail(*planes_, *reader_, plane, {box.height, box.width});
    const bool is_painted = planes_->shape(plane).channels == 3;
    auto [least, greatest] = range_of(values, planes_->columns() != nullptr);
    if (scale_.span) least = scale_.span->least;
    if (scale_.span) greatest = scale_.span->greatest;
    const auto level = [](double value) {
      return static_cast<std::uint8_t>(std::lround(std::clamp(value, 0.0, 255.0)));
    };
    const double factor = greatest > least ? 255 / (greatest - least) : 0;
    const bool rises = chain_->rows_rise();
    for (std::size_t i = 0; i < box.width * box.height; ++i) {
      const std::size_t y = rises ? box.height - 1 - i / box.width : i / box.width;
      const Box pixel{box.left + i % box.width, box.top + y, 1, 1};
      if (std::isnan(values[is_painted ? 3 * i : i])) {
        canvas_.fill(pixel, gap_colour);
        continue;
      }
      canvas_.fill(pixel, is_painted ? Colour{level(values[3 * i]), level(values[3 * i + 1]),
                                              level(values[3 * i + 2])}
                                     : scale_.colours.at(level((values[i] - least) * factor)));
    }
    const bool has_levels = !scale_.span && planes_->dtype() == dtype_of<std::uint8_t>;
    if (is_painted && !scale_.span) {
      draw_bar(box, {{0, "min"}, {255, "max"}}, scale_.unit);
    } else {
      draw_bar(box, round_ticks({.first = least, .step = (greatest - least) / 255}, 256, 5),
               has_levels ? "level" : scale_.unit);
    }
  }

  [[nodiscard]] std::string png() const { return canvas_.png(); }

 private:
  static std::size_t width_of(const std::string& text) {
    return text.size() * Canvas::letter_width;
  }

  /// A name that is too long keeps its end.
  void draw_name(std::size_t plane, const Box& box) {
    std::string name = planes_->describe(plane);
    if (const TimelineColumns* columns = planes_->columns()) {
      const std::size_t files = planes_->catalog().files().size();
      if (files > 1) name += fmt::format(" and {} more", files - 1);
      name += ", " + columns->timeline().describe();
    }
    const std::size_t most = (box.width + margin_left + margin_right) / Canvas::letter_width - 3;
    if (name.size() > most) name = "..." + name.substr(name.size() - most + 3);
    canvas_.write(box.left - margin_left + Canvas::letter_width, box.top - 27, name);
  }

  void draw_axes(std::size_t plane, const Box& box) {
    const Axes axes = planes_->axes(planes_->axes_key(plane));
    const Shape shape = planes_->shape(plane);
    canvas_.write(box.left - margin_left + Canvas::letter_width, box.top - 14, title_of(axes.rows));
    for_each_tick(axes.rows, shape.rows, box.height, [&](std::size_t at, const std::string& text) {
      const std::size_t y = chain_->rows_rise() ? box.bottom() - 1 - at : box.top + at;
      canvas_.fill({box.left - tick_length, y, tick_length, 1}, Canvas::ink);
      canvas_.write(box.left - std::min(width_of(text) + 5, margin_left), y - 3, text);
    });
    if (planes_->columns() != nullptr) return draw_dates(*planes_->columns(), box);
    for_each_tick(axes.columns, shape.columns, box.width,
                  [&](std::size_t at, const std::string& text) {
                    canvas_.fill({box.left + at, box.bottom(), 1, tick_length}, Canvas::ink);
                    canvas_.write(box.left + at - width_of(text) / 2, box.bottom() + 6, text);
                  });
    const std::string title = title_of(axes.columns);
    canvas_.write(box.left + (box.width - std::min(width_of(title), box.width)) / 2,
                  box.bottom() + 18, title);
  }

  /// A column's pixels run from its own time to the next one's.
  void draw_dates(const TimelineColumns& columns, const Box& box) {
    const auto first = std::chrono::round<DateTime::duration>(columns.time(0));
    const auto last = std::chrono::round<DateTime::duration>(columns.time(columns.count()));
    const auto centred = [&](std::size_t x, std::size_t below, const std::string& text) {
      canvas_.write(x - width_of(text) / 2, box.bottom() + below, text);
    };
    for (const auto& [time, text, date] : date_ticks(first, last, box.width / date_spacing)) {
      const double share =
          last > first ? seconds_between(first, time) / seconds_between(first, last) : 0;
      const std::size_t x =
          box.left +
          std::min(static_cast<std::size_t>(share * static_cast<double>(box.width)), box.width - 1);
      canvas_.fill({x, box.bottom(), 1, tick_length}, Canvas::ink);
      centred(x, 6, text);
      centred(x, 18, date);
    }
    centred(box.left + box.width / 2, 18 + margin_for_dates, "time (UTC); gaps are grey");
  }

  /// The ticks count its colours from the bottom.
  void draw_bar(const Box& box, const std::vector<Tick>& ticks, const std::string& unit) {
    const Box bar{box.right() + 6, box.top, 8, box.height};
    for (std::size_t y = 0; y < bar.height; ++y) {
      canvas_.fill({bar.left, bar.bottom() - 1 - y, bar.width, 1},
                   scale_.colours.at(y * 255 / (bar.height - 1)));
    }
    canvas_.write(bar.left, bar.top - 14, unit);
    for (const auto& [index, text] : ticks) {
      const std::size_t y =
          bar.bottom() - 1 -
          static_cast<std::size_t>(index / 255 * static_cast<double>(bar.height - 1));
      canvas_.fill({bar.right(), y, tick_length, 1}, Canvas::ink);
      canvas_.write(bar.right() + 5, y - 3, text);
    }
  }

  const Planes* planes_;
  const PlaneReader* reader_;
  const Chain* chain_;
  Scale scale_;
  Canvas canvas_;
};

std::string preview_of_timeline(const Planes& planes, const PlaneReader& reader) {
  const std::size_t tiles = std::min(planes.count(), most_timelines);
  const std::size_t height = std::max(timeline_height / tiles, least_timeline_height);
  const std::size_t cell_height = margin_above + height + margin_below + margin_for_dates;
  Sheet sheet(planes, reader, sheet_width, tiles * cell_height);
  for (std::size_t index = 0; index < tiles; ++index) {
    sheet.draw(index * planes.count() / tiles, {margin_left, index * cell_height + margin_above,
                                                sheet_width - margin_left - margin_right, height});
  }
  return sheet.png();
}

}  // namespace

std::string make_preview(const Planes& planes, const PlaneReader& reader) {
  if (planes.columns() != nullptr) return preview_of_timeline(planes, reader);
  const std::size_t tiles = std::min(planes.count(), most_tiles);
  const auto across = static_cast<std::size_t>(std::ceil(std::sqrt(tiles)));
  const std::size_t width =
      std::min(sheet_width / across - margin_left - margin_right, widest_picture);
  const std::size_t height =
      planes.shape(0).rows == planes.shape(0).columns ? width : width * 5 / 8;
  const std::size_t cell_width = margin_left + width + margin_right;
  const std::size_t cell_height = margin_above + height + margin_below;
  Sheet sheet(planes, reader, across * cell_width, detail::divide_up(tiles, across) * cell_height);
  for (std::size_t index = 0; index < tiles; ++index) {
    sheet.draw(index * planes.count() / tiles,
               {index % across * cell_width + margin_left,
                index / across * cell_height + margin_above, width, height});
  }
  return sheet.png();
}

}  // namespace planeflow::datasets
