// Missing values: padding that is trimmed, and gaps that are filled.

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <mutex>
#include <numeric>

#include "readers/derived.hpp"

namespace planeflow::datasets {
namespace {

class FilledGaps final : public DerivedReader {
 public:
  using DerivedReader::DerivedReader;

  void read(std::span<const SignalPart> parts) const override { read_parts(parts); }
  void read_wide(std::span<const WidePart> parts) const override { read_parts(parts); }

 private:
  struct Known {
    std::size_t at;
    double value;
  };

  /// The values on either side of a gap. One is absent at a signal's end.
  struct Edges {
    std::optional<Known> before;
    std::optional<Known> after;
  };

  /// The edges of a longer gap are cached, since every window in it would search for them again.
  static constexpr std::size_t longest_uncached = 256;

  template <class Sample>
  void read_parts(std::span<const PartOf<Sample>> parts) const {
    read_from(inner(), parts);
    for (const PartOf<Sample>& part : parts) {
      const auto is_missing = [](Sample sample) { return std::isnan(sample); };
      const auto number = [&](auto at) {
        return part.first + static_cast<std::size_t>(at - part.to.begin());
      };
      for (auto gap = std::ranges::find_if(part.to, is_missing); gap != part.to.end();) {
        const auto end = std::find_if_not(gap, part.to.end(), is_missing);
        const auto [before, after] =
            gap == part.to.begin() || end == part.to.end()
                ? edges_of<Sample>(part.signal, number(gap), number(end))
                : Edges{Known{number(gap - 1), *(gap - 1)}, Known{number(end), *end}};
        for (; gap != end; ++gap) *gap = static_cast<Sample>(between(before, after, number(gap)));
        gap = std::find_if(end, part.to.end(), is_missing);
      }
    }
  }

  /// Of the gap that holds the samples from `first` to before `end`.
  template <class Sample>
  [[nodiscard]] Edges edges_of(std::size_t signal, std::size_t first, std::size_t end) const {
    std::unique_lock lock(mutex_);
    auto& gaps = long_gaps_[{signal, sizeof(Sample)}];
    if (const auto next = gaps.upper_bound(first);
        next != gaps.end() && (!next->second.before || next->second.before->at < first))
      return next->second;
    lock.unlock();
    const Edges edges{nearest<Sample>(signal, first, false), nearest<Sample>(signal, end, true)};
    const std::size_t gap_end = edges.after ? edges.after->at : lengths[signal];
    lock.lock();
    if (gap_end - (edges.before ? edges.before->at : 0) > longest_uncached)
      gaps.emplace(gap_end, edges);
    return edges;
  }

  static double between(std::optional<Known> before, std::optional<Known> after, std::size_t at) {
    if (!before || !after) return before.value_or(after.value_or(Known{0, NAN})).value;
    return std::lerp(
        before->value, after->value,
        static_cast<double>(at - before->at) / static_cast<double>(after->at - before->at));
  }

  /// The first value from `edge` on, or the last one before it.
  template <class Sample>
  [[nodiscard]] std::optional<Known> nearest(std::size_t signal, std::size_t edge,
                                             bool forwards) const {
    std::vector<Sample> samples;
    for (std::size_t size = 64;; size = std::min(4 * size, derived_batch)) {
      samples.resize(std::min(size, forwards ? lengths[signal] - edge : edge));
      if (samples.empty()) return std::nullopt;
      const std::size_t first = forwards ? edge : edge - samples.size();
      read_from(inner(), std::array{PartOf<Sample>{signal, first, samples}});
      for (std::size_t step = 0; step < samples.size(); ++step) {
        const std::size_t at = forwards ? step : samples.size() - 1 - step;
        if (!std::isnan(samples[at])) return Known{first + at, samples[at]};
      }
      edge = forwards ? edge + samples.size() : first;
    }
  }

  mutable std::mutex mutex_;
  /// By signal and size of sample, and then by the gap's end.
  mutable std::map<std::pair<std::size_t, std::size_t>, std::map<std::size_t, Edges>> long_gaps_;
};

}  // namespace

std::string advice_on_nan(const Inputs& inputs) {
  if (inputs.fill_gaps) return "";
  return std::string("; `fill_gaps` interpolates such values") +
         (inputs.trim_nan ? "" : ", and `trim_nan` drops them from a signal's end");
}

void trim_nan(Reader& reader) {
  std::vector<std::size_t> all(reader.lengths.size());
  std::iota(all.begin(), all.end(), 0);
  std::vector<std::size_t> trimmed(all.size());
  for_each_batch(reader, all, [&](std::span<const SignalPart> parts) {
    for (const SignalPart& part : parts) {
      std::size_t size = part.to.size();
      while (size > 0 && std::isnan(part.to[size - 1])) --size;
      if (size > 0) trimmed[part.signal] = part.first + size;
    }
  });
  reader.lengths = std::move(trimmed);
}

std::unique_ptr<Reader> with_gaps_filled(std::unique_ptr<Reader> reader) {
  return std::make_unique<FilledGaps>(std::move(reader));
}

}  // namespace planeflow::datasets
