// One signal from the channels of each recording.

#include <algorithm>
#include <array>
#include <atomic>
#include <numeric>

#include "readers/derived.hpp"
#include "readers/units.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

class JoinedChannels : public DerivedReader {
 public:
  /// `flag` is the parameter that asks for it.
  JoinedChannels(std::unique_ptr<Reader> reader, std::filesystem::path path,
                 const std::vector<std::size_t>& picked, const char* flag)
      : DerivedReader(std::move(reader)),
        path_(std::move(path)),
        groups_(by_recording(inner(), picked)) {
    lengths.clear();
    for (const std::vector<std::size_t>& group : groups_) {
      lengths.push_back(inner().lengths[group.front()]);
      for (const std::size_t next : group) require_alike(group.front(), next, flag);
    }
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

 protected:
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// The inner reader's signals in one of these.
  [[nodiscard]] const std::vector<std::size_t>& channels_of(std::size_t signal) const {
    return groups_[signal];
  }
  [[nodiscard]] std::size_t origin(std::size_t signal) const override {
    return groups_[signal].front();
  }
  /// The first channel, if the others follow it in each record or frame and are stored alike.
  [[nodiscard]] std::optional<detail::StoredSignal> stored_side_by_side(std::size_t signal) const {
    const std::vector<std::size_t>& group = groups_[signal];
    const std::optional<detail::StoredSignal> first = inner().stored(group[0]);
    if (!first || (first->flac == nullptr && group.size() * first->run_bytes() > first->pitch))
      return std::nullopt;
    for (std::size_t i = 1; i < group.size(); ++i) {
      if (inner().stored(group[i]) != first->term(i)) return std::nullopt;
    }
    return first;
  }

 private:
  void require_alike(std::size_t first, std::size_t next, const char* flag) const {
    if (inner().lengths[next] != inner().lengths[first] ||
        inner().sample_rate(next) != inner().sample_rate(first)) {
      refuse_data(
          "{}: {} needs channels of one length and rate, but {} differs from {}; pick some "
          "with `channels`",
          path_.string(), flag, inner().place(next), inner().place(first));
    }
    const std::string unit = inner().metadata(first).unit;
    const std::string other = inner().metadata(next).unit;
    if (!units_differ(unit, other)) return;
    refuse_data("{}: {} needs channels of one unit, but {} is in {} and {} in {}; {}",
                path_.string(), flag, inner().place(first), unit, inner().place(next), other,
                advice_on_units(unit, other));
  }

  std::filesystem::path path_;
  std::vector<std::vector<std::size_t>> groups_;
};

class ChannelPairs final : public JoinedChannels {
 public:
  ChannelPairs(std::unique_ptr<Reader> reader, const std::filesystem::path& file,
               const std::vector<std::size_t>& picked)
      : JoinedChannels(std::move(reader), file, picked, "`iq`") {
    is_wide = false;
    for (std::size_t signal = 0; signal < lengths.size(); ++signal) {
      if (channels_of(signal).size() == 2) continue;
      refuse_data("{}: `iq` needs two channels, and a recording has {}{}", file.string(),
                  channels_of(signal).size(),
                  channels_of(signal).size() > 2 ? "; pick two with `channels`" : "");
    }
  }

  void read(std::span<const SignalPart> /*parts*/) const override {}
  void read_complex(std::span<const ComplexPart> parts) const override {
    std::vector<float> both;
    for (const auto& [signal, first, to] : parts) {
      for (std::size_t done = 0; done < to.size(); done += derived_batch) {
        const std::size_t size = std::min(derived_batch, to.size() - done);
        both.resize(2 * size);
        inner().read(std::array{
            SignalPart{channels_of(signal)[0], first + done, std::span(both).first(size)},
            SignalPart{channels_of(signal)[1], first + done, std::span(both).last(size)}});
        for (std::size_t i = 0; i < size; ++i) to[done + i] = {both[i], both[size + i]};
      }
    }
  }

  [[nodiscard]] std::optional<detail::StoredSignal> stored(std::size_t signal) const override {
    std::optional<detail::StoredSignal> pairs = stored_side_by_side(signal);
    if (!pairs || pairs->flac != nullptr || pairs->run != 1) return std::nullopt;
    pairs->run = 2;
    return pairs;
  }

  [[nodiscard]] bool is_complex(std::size_t /*signal*/) const override { return true; }
  [[nodiscard]] std::string place(std::size_t signal) const override {
    return lengths.size() > 1 ? "the pair from " + DerivedReader::place(signal) : "";
  }
};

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

class ChannelMeans final : public JoinedChannels {
 public:
  ChannelMeans(std::unique_ptr<Reader> reader, const std::filesystem::path& file,
               const std::vector<std::size_t>& picked)
      : JoinedChannels(std::move(reader), file, picked, "`mono`"), is_sound_(lengths.size()) {
    // A channel that is wired the wrong way round shows at once, and so before any work.
    std::vector<double> start(std::min(lengths[0], tried_samples));
    if (!start.empty()) read_parts<double>(std::array{WidePart{0, 0, start}});
  }

  void read(std::span<const SignalPart> parts) const override { read_parts(parts); }
  void read_wide(std::span<const WidePart> parts) const override { read_parts(parts); }

  [[nodiscard]] std::optional<detail::StoredSignal> stored(std::size_t signal) const override {
    std::optional<detail::StoredSignal> mean = stored_side_by_side(signal);
    if (!mean || mean->run != 1) return std::nullopt;
    mean->terms = channels_of(signal).size();
    return mean;
  }

  [[nodiscard]] std::string place(std::size_t signal) const override {
    return lengths.size() > 1 ? "the mean from " + DerivedReader::place(signal) : "";
  }

 private:
  struct Energies {
    double of_mean = 0;
    /// The channels' average.
    double of_channels = 0;

    [[nodiscard]] bool cancel() const {
      return of_mean < detail::least_power_of_mean * of_channels;
    }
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
          path().string(), lengths.size() > 1 ? ", " + place(signal) : "",
          inner().channel(origin(signal)));
    }
    is_sound_[signal] = true;
  }

  /// Adds to `energies`.
  template <class Sample>
  void read_mean(const PartOf<Sample>& part, Energies& energies) const {
    const std::vector<std::size_t>& group = channels_of(part.signal);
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

  /// For each mean, whether all of it has been read and found not to cancel.
  mutable std::vector<std::atomic<bool>> is_sound_;
};

}  // namespace

std::string advice_on_units(const std::string& unit, const std::string& other) {
  if (Unit::parse(unit).base != Unit::parse(other).base) return "pick some with `channels`";
  return fmt::format("`unit={}` converts them", unit);
}

std::unique_ptr<Reader> mean_of_channels(std::unique_ptr<Reader> reader,
                                         const std::filesystem::path& path,
                                         const std::vector<std::size_t>& picked) {
  return std::make_unique<ChannelMeans>(std::move(reader), path, picked);
}

std::unique_ptr<Reader> complex_from_channels(std::unique_ptr<Reader> reader,
                                              const std::filesystem::path& path,
                                              const std::vector<std::size_t>& picked) {
  return std::make_unique<ChannelPairs>(std::move(reader), path, picked);
}

}  // namespace planeflow::datasets
