#include "readers/derived.hpp"

#include <algorithm>

namespace planeflow::datasets {

void read_from(const Reader& reader, std::span<const WidePart> parts) {
  if (reader.is_wide) return reader.read_wide(parts);
  std::size_t total = 0;
  for (const WidePart& part : parts) total += part.to.size();
  std::vector<float> samples(total);
  std::vector<SignalPart> narrow;
  for (std::span<float> rest = samples; const WidePart& part : parts) {
    narrow.push_back({part.signal, part.first, rest.first(part.to.size())});
    rest = rest.subspan(part.to.size());
  }
  reader.read(narrow);
  for (std::size_t i = 0; i < parts.size(); ++i)
    std::ranges::copy(narrow[i].to, parts[i].to.begin());
}

// Short signals are read many at a time. Long ones are read side by side, a stretch of each, so
// that interleaved channels are decoded once.
void for_each_batch(const Reader& reader, std::span<const std::size_t> signals,
                    const std::function<void(std::span<const SignalPart>)>& visit) {
  constexpr std::size_t side_by_side = 256;
  constexpr std::size_t capacity = 16 * derived_batch;
  std::vector<float> samples;
  std::vector<SignalPart> parts;
  while (!signals.empty()) {
    std::size_t count = 0;
    std::size_t longest = 1;
    while (count < signals.size() && (count < side_by_side || count * longest < derived_batch))
      longest = std::max(longest, reader.lengths[signals[count++]]);
    const std::size_t stretch = std::min(longest, capacity / count);
    samples.resize(count * stretch);
    for (std::size_t first = 0; first < longest; first += stretch) {
      parts.clear();
      for (const std::size_t signal : signals.first(count)) {
        if (first >= reader.lengths[signal]) continue;
        parts.push_back(
            {signal, first,
             std::span(samples).subspan(parts.size() * stretch,
                                        std::min(stretch, reader.lengths[signal] - first))});
      }
      if (parts.empty()) continue;
      reader.read(parts);
      visit(parts);
    }
    signals = signals.subspan(count);
  }
}

}  // namespace planeflow::datasets
