// Picking channels, and their mean.

#include <fmt/ranges.h>
#include <fnmatch.h>

#include <algorithm>
#include <numeric>

#include "readers/derived.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

/// For a message: "0 (C3), 1 (C4)", or "0 to 7".
std::string list_channels(const Reader& reader) {
  constexpr std::size_t most_listed = 40;
  std::vector<std::string> listed;
  std::size_t last = 0;
  bool has_names = false;
  for (std::size_t signal = 0; signal < reader.lengths.size(); ++signal) {
    last = std::max(last, reader.channel(signal));
    if (signal >= most_listed) continue;
    const std::string name = reader.name(signal);
    has_names = has_names || !name.empty();
    listed.push_back(fmt::format("{} {:?}", reader.channel(signal), name.substr(0, 60)));
  }
  if (!has_names) return last == 0 ? "only 0" : fmt::format("0 to {}", last);
  return fmt::format("{}{}", fmt::join(listed, ", "),
                     reader.lengths.size() > most_listed ? ", ..." : "");
}

class ChannelMeans final : public DerivedReader {
 public:
  ChannelMeans(std::unique_ptr<Reader> reader, const std::filesystem::path& path,
               const std::vector<std::size_t>& picked)
      : DerivedReader(std::move(reader)) {
    lengths.clear();
    for (std::size_t signal = 0, starts_group = 1; const std::size_t next : picked) {
      for (; signal <= next; ++signal) starts_group += inner().channel(signal) == 0 ? 1U : 0U;
      if (std::exchange(starts_group, 0) > 0) {
        groups_.emplace_back();
        lengths.push_back(inner().lengths[next]);
      }
      groups_.back().push_back(next);
      const std::size_t first = groups_.back().front();
      if (inner().lengths[next] != lengths.back() ||
          inner().sample_rate(next) != inner().sample_rate(first)) {
        refuse_data(
            "{}: --mono needs channels of one length and rate, but {} differs from {}; pick some "
            "with --channels",
            path.string(), inner().place(next), inner().place(first));
      }
    }
  }

  void read(std::span<const SignalPart> parts) const override { read_parts(parts); }
  void read_wide(std::span<const WidePart> parts) const override { read_parts(parts); }

  [[nodiscard]] std::string place(std::size_t signal) const override {
    return groups_.size() > 1 ? "the mean from " + DerivedReader::place(signal) : "";
  }
  [[nodiscard]] std::string name(std::size_t signal) const override {
    std::string first = DerivedReader::name(signal);
    return first == inner().name(groups_[signal].back()) ? first : "";
  }
  [[nodiscard]] std::size_t channel(std::size_t /*signal*/) const override { return 0; }
  [[nodiscard]] std::vector<std::vector<std::string>> labels() const override {
    const std::vector<std::vector<std::string>> all = inner().labels();
    std::vector<std::vector<std::string>> own;
    for (std::size_t signal = 0; signal < groups_.size() && !all.empty(); ++signal)
      own.push_back(all[origin(signal)]);
    return own;
  }

 private:
  [[nodiscard]] std::size_t origin(std::size_t signal) const override {
    return groups_[signal].front();
  }

  template <class Sample>
  void read_parts(std::span<const PartOf<Sample>> parts) const {
    std::vector<Sample> samples;
    std::vector<PartOf<Sample>> channels;
    for (const PartOf<Sample>& part : parts) {
      const std::vector<std::size_t>& group = groups_[part.signal];
      const std::size_t batch = 4 * derived_batch / group.size() + 1;
      for (std::size_t done = 0; done < part.to.size(); done += batch) {
        const std::size_t size = std::min(batch, part.to.size() - done);
        samples.resize(size * group.size());
        channels.clear();
        for (const std::size_t signal : group) {
          channels.push_back({signal, part.first + done,
                              std::span(samples).subspan(channels.size() * size, size)});
        }
        read_from(inner(), channels);
        for (std::size_t i = 0; i < size; ++i) {
          double sum = 0;
          for (const PartOf<Sample>& each : channels) sum += each.to[i];
          part.to[done + i] = static_cast<Sample>(sum / static_cast<double>(group.size()));
        }
      }
    }
  }

  /// The inner reader's signals in each mean.
  std::vector<std::vector<std::size_t>> groups_;
};

}  // namespace

std::vector<std::size_t> picked_signals(const Reader& reader, const std::filesystem::path& path,
                                        const Inputs& inputs) {
  std::vector<std::size_t> all(reader.lengths.size());
  std::iota(all.begin(), all.end(), 0);
  if (inputs.channels.empty()) return all;
  std::vector<bool> picked(all.size());
  const auto pick = [&](const auto& matches) {
    bool found = false;
    for (const std::size_t signal : all) {
      if (matches(signal)) picked[signal] = found = true;
    }
    return found;
  };
  for (const std::string& wanted : inputs.channels) {
    if (pick([&](auto signal) { return !wanted.empty() && reader.name(signal) == wanted; }) ||
        pick([&](auto signal) { return std::to_string(reader.channel(signal)) == wanted; }) ||
        pick([&](auto signal) {
          return !wanted.empty() &&
                 fnmatch(wanted.c_str(), reader.name(signal).c_str(), FNM_CASEFOLD) == 0;
        }))
      continue;
    refuse_data("{} has no channel {:?} for --channels; it has {}", path.string(), wanted,
                list_channels(reader));
  }
  std::erase_if(all, [&](std::size_t signal) { return !picked[signal]; });
  return all;
}

std::unique_ptr<Reader> mean_of_channels(std::unique_ptr<Reader> reader,
                                         const std::filesystem::path& path,
                                         const std::vector<std::size_t>& picked) {
  return std::make_unique<ChannelMeans>(std::move(reader), path, picked);
}

}  // namespace planeflow::datasets
