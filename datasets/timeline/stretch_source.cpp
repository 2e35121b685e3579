#include "timeline/stretch_source.hpp"

#include <algorithm>
#include <utility>

#include <planeflow/detail/storage.hpp>

#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

Lengths lengths_of_stretches(const Timeline& timeline, const std::vector<std::size_t>& stretches,
                             std::size_t channels) {
  std::vector<std::size_t> all;
  for (const std::size_t stretch : stretches)
    all.insert(all.end(), channels, timeline.stretches()[stretch].length());
  return Lengths(all);
}

class StretchSource final : public Source, private detail::Storage {
 public:
  StretchSource(std::shared_ptr<const Timeline> timeline, std::shared_ptr<Source> files,
                std::vector<std::size_t> stretches, std::vector<std::size_t> channels)
      : Source(files->dtype(), lengths_of_stretches(*timeline, stretches, channels.size())),
        timeline_(std::move(timeline)),
        files_(std::move(files)),
        stretches_(std::move(stretches)),
        channels_(std::move(channels)) {}

  void read(std::size_t item, std::size_t first, std::span<std::byte> to) override {
    const std::size_t count = to.size() / dtype().bytes;
    if (item >= lengths().count() || first > lengths()[item] || count > lengths()[item] - first)
      refuse_usage("there are no {} samples from {} on in signal {}", count, first, item);
    while (!to.empty()) {
      const auto [signal, held] = part_at(item, first);
      const std::size_t bytes = std::min(to.size(), (held.end() - first) * dtype().bytes);
      files_->read(signal, first - held.first, to.first(bytes));
      first = held.end();
      to = to.subspan(bytes);
    }
  }

  [[nodiscard]] const detail::Storage* storage() const override { return this; }

 private:
  /// The files' signal that has a sample of an item, and all of the item's samples that it has.
  [[nodiscard]] std::pair<std::size_t, Interval> part_at(std::size_t item,
                                                         std::size_t sample) const {
    const std::int64_t start = timeline_->stretches()[stretches_[item / channels_.size()]].first;
    const Timeline::Recording& own =
        timeline_->recording_at(start + static_cast<std::int64_t>(sample));
    return {own.signal + channels_[item % channels_.size()],
            {static_cast<std::size_t>(own.first - start),
             static_cast<std::size_t>(own.end - own.first)}};
  }

  [[nodiscard]] std::optional<detail::StoredSignal> of(std::size_t item,
                                                       Backend backend) const override {
    return files_->storage()->of(part_at(item, 0).first, backend);
  }

  [[nodiscard]] std::optional<detail::StoredPart> part(std::size_t item, std::size_t /*length*/,
                                                       std::size_t sample,
                                                       Backend backend) const override {
    const auto [signal, held] = part_at(item, sample);
    const std::optional<detail::StoredSignal> stored = files_->storage()->of(signal, backend);
    if (!stored) return std::nullopt;
    return detail::StoredPart{*stored, held, files_->lengths()[signal]};
  }

  void with_file(std::size_t file, const std::function<void(const Bytes&)>& read) const override {
    files_->storage()->with_file(file, read);
  }

  std::shared_ptr<const Timeline> timeline_;
  std::shared_ptr<Source> files_;
  std::vector<std::size_t> stretches_;
  std::vector<std::size_t> channels_;
};

}  // namespace

std::shared_ptr<Source> stretch_source(std::shared_ptr<const Timeline> timeline,
                                       std::shared_ptr<Source> files,
                                       std::vector<std::size_t> stretches,
                                       std::vector<std::size_t> channels) {
  return std::make_shared<StretchSource>(std::move(timeline), std::move(files),
                                         std::move(stretches), std::move(channels));
}

}  // namespace planeflow::datasets
