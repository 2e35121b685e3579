// Picking channels, and their mean.

#include <fmt/ranges.h>
#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <numeric>

#include "readers/derived.hpp"
#include "readers/units.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

/// For a message: "0 (C3), 1 (C4)", or "0 to 7".
std::string list_channels(const Reader& reader) {
  constexpr std::size_t most_listed_channels = 40;
  std::vector<std::string> listed;
  std::size_t last = 0;
  bool has_names = false;
  for (std::size_t signal = 0; signal < reader.lengths.size(); ++signal) {
    last = std::max(last, reader.channel(signal));
    if (signal >= most_listed_channels) continue;
    const std::string name = reader.name(signal);
    has_names = has_names || !name.empty();
    listed.push_back(fmt::format("{} {:?}", reader.channel(signal), name.substr(0, 60)));
  }
  if (!has_names) return last == 0 ? "only 0" : fmt::format("0 to {}", last);
  return fmt::format("{}{}", fmt::join(listed, ", "),
                     reader.lengths.size() > most_listed_channels ? ", ..." : "");
}

/// A mean with less than this share of its channels' power, 30 dB below them, has cancelled.
constexpr double least_power_of_mean = 1e-3;
/// So much of a file's first mean is tried when the file is opened.
constexpr std::size_t tried_samples = 1024;

/// The sum of the squares without the offset, which says nothing about phase.
template <class Sample>
double energy_of(std::span<Sample> samples) {
  const double offset = std::transform_reduce(samples.begin(), samples.end(), 0.0, std::plus(),
                                              [](double sample) { return sample; }) /
                        static_cast<double>(samples.size());
  return std::transform_reduce(
      samples.begin(), samples.end(), 0.0, std::plus(),
      [offset](double sample) { return (sample - offset) * (sample - offset); });
}

class ChannelMeans final : public DerivedReader {
 public:
  ChannelMeans(std::unique_ptr<Reader> reader, std::filesystem::path path,
               const std::vector<std::size_t>& picked)
      : DerivedReader(std::move(reader)), path_(std::move(path)) {
    lengths.clear();
    for (std::size_t signal = 0, starts_group = 1; const std::size_t next : picked) {
      for (; signal <= next; ++signal) starts_group += inner().channel(signal) == 0 ? 1U : 0U;
      if (std::exchange(starts_group, 0) > 0) {
        groups_.emplace_back();
        lengths.push_back(inner().lengths[next]);
      }
      groups_.back().push_back(next);
      require_alike(groups_.back().front(), next);
    }
    is_sound_ = std::vector<std::atomic<bool>>(groups_.size());
    // A channel that is wired the wrong way round shows at once, and so before any work.
    std::vector<double> start(std::min(lengths[0], tried_samples));
    if (!start.empty()) read_parts<double>(std::array{WidePart{0, 0, start}});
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

  void require_alike(std::size_t first, std::size_t next) const {
    if (inner().lengths[next] != inner().lengths[first] ||
        inner().sample_rate(next) != inner().sample_rate(first)) {
      refuse_data(
          "{}: `mono` needs channels of one length and rate, but {} differs from {}; pick some "
          "with `channels`",
          path_.string(), inner().place(next), inner().place(first));
    }
    const std::string unit = inner().metadata(first).unit;
    const std::string other = inner().metadata(next).unit;
    if (!units_differ(unit, other)) return;
    const bool converts = Unit::parse(unit).base == Unit::parse(other).base;
    refuse_data(
        "{}: `mono` needs channels of one unit, but {} is in {} and {} in {}; {}", path_.string(),
        inner().place(first), unit, inner().place(next), other,
        converts ? fmt::format("`unit={}` converts them", unit) : "pick some with `channels`");
  }

  struct Energies {
    double of_mean = 0;
    /// The channels' average.
    double of_channels = 0;

    [[nodiscard]] bool cancel() const { return of_mean < least_power_of_mean * of_channels; }
  };

  /// If a whole mean cancels then some part of it does, so only such a part costs a further pass.
  template <class Sample>
  void read_parts(std::span<const PartOf<Sample>> parts) const {
    for (const PartOf<Sample>& part : parts) {
      Energies energies;
      read_mean(part, energies);
      if (energies.cancel() && !is_sound_[part.signal]) require_sound(part.signal);
    }
  }

  void require_sound(std::size_t signal) const {
    Energies energies;
    std::vector<double> samples;
    for (std::size_t first = 0; first < lengths[signal]; first += derived_batch) {
      samples.resize(std::min(derived_batch, lengths[signal] - first));
      read_mean(WidePart{signal, first, samples}, energies);
    }
    if (energies.cancel()) {
      refuse_data(
          "{}{}: the channels cancel, so that their mean for `mono` is over 30 dB below them; "
          "`channels={}` picks one",
          path_.string(), groups_.size() > 1 ? ", " + place(signal) : "",
          inner().channel(origin(signal)));
    }
    is_sound_[signal] = true;
  }

  /// Adds to `energies`.
  template <class Sample>
  void read_mean(const PartOf<Sample>& part, Energies& energies) const {
    const std::vector<std::size_t>& group = groups_[part.signal];
    const auto count = static_cast<double>(group.size());
    const std::size_t batch = 4 * derived_batch / group.size() + 1;
    std::vector<Sample> samples;
    std::vector<PartOf<Sample>> channels;
    for (std::size_t done = 0; done < part.to.size(); done += batch) {
      const std::size_t size = std::min(batch, part.to.size() - done);
      samples.resize(size * group.size());
      channels.clear();
      for (const std::size_t signal : group) {
        channels.push_back(
            {signal, part.first + done, std::span(samples).subspan(channels.size() * size, size)});
      }
      read_from(inner(), channels);
      for (std::size_t i = 0; i < size; ++i) {
        double sum = 0;
        for (const PartOf<Sample>& each : channels) sum += each.to[i];
        part.to[done + i] = static_cast<Sample>(sum / count);
      }
      energies.of_mean += energy_of(part.to.subspan(done, size));
      for (const PartOf<Sample>& each : channels)
        energies.of_channels += energy_of(each.to) / count;
    }
  }

  std::filesystem::path path_;
  /// For each mean, whether all of it has been read and found not to cancel.
  mutable std::vector<std::atomic<bool>> is_sound_;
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
    refuse_data("{} has no channel {:?} for `channels`; it has {}", path.string(), wanted,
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
