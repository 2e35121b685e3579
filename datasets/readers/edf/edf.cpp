// EDF, EDF+ and BDF: one signal for each channel of each unbroken run of records, in physical units
// and at the channel's own rate.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>

#include <planeflow/detail/sizes.hpp>

#include "readers/edf/edf_annotations.hpp"
#include "readers/edf/edf_header.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

template <std::size_t Bytes, class Sample>
void to_physical(const std::byte* from, const EdfHeader::Channel& channel, std::span<Sample> to) {
  using Stored = std::conditional_t<Bytes == 2, std::int16_t, std::int32_t>;
  const double scale = channel.scale;
  const double shift = channel.shift;
  for (std::size_t i = 0; i < to.size(); ++i) {
    Stored stored = 0;
    std::memcpy(&stored, from + i * Bytes, Bytes);
    if constexpr (Bytes == 3) stored = (stored << 8) >> 8;
    to[i] = static_cast<Sample>(scale * (stored + shift));
  }
}

class EdfReader final : public Reader {
 public:
  EdfReader(const Location& path, const Inputs& inputs) : EdfReader(OpenFile(path), inputs) {}

  void read(std::span<const SignalPart> parts) const override { read_parts(parts); }
  void read_wide(std::span<const WidePart> parts) const override { read_parts(parts); }

  [[nodiscard]] std::optional<detail::StoredSignal> stored(std::size_t signal) const override {
    const EdfHeader::Channel& own = channel_of(signal);
    const std::size_t skipped = timeline_.runs[run(signal)].first_record * header_.record_bytes;
    return detail::StoredSignal{.format = {{DType::Kind::signed_integer, header_.sample_bytes},
                                           false,
                                           own.scale,
                                           own.scale * own.shift},
                                .offset = header_.header_bytes + skipped + own.offset,
                                .run = own.samples_per_record,
                                .pitch = header_.record_bytes};
  }

  [[nodiscard]] std::string place(std::size_t signal) const override {
    if (lengths.size() == 1) return "";
    return fmt::format("{}channel {} ({})",
                       timeline_.runs.size() > 1 ? fmt::format("recording {}, ", run(signal)) : "",
                       channel_of(signal).number, name(signal));
  }
  [[nodiscard]] std::string name(std::size_t signal) const override {
    return channel_of(signal).label;
  }
  [[nodiscard]] std::size_t channel(std::size_t signal) const override {
    return channel_of(signal).number;
  }

  // A record's seconds are a short decimal, so 3000 samples in 0.1 s are exactly 30 kHz.
  [[nodiscard]] std::optional<double> sample_rate(std::size_t signal) const override {
    constexpr double ticks = 1e9;
    return static_cast<double>(channel_of(signal).samples_per_record) * ticks /
           std::round(header_.record_seconds * ticks);
  }

  [[nodiscard]] Metadata metadata(std::size_t signal) const override {
    Metadata stated;
    if (!header_.channels.empty()) {
      const EdfHeader::Channel& own = channel_of(signal);
      stated = {.unit = own.unit,
                .recording = run(signal),
                .start_seconds = timeline_.runs[run(signal)].start_seconds,
                .rate_source = "the header",
                .scale = own.scale,
                .offset = own.scale * own.shift};
    }
    if (header_.start_time) {
      const std::chrono::duration<double> later(timeline_.origin + stated.start_seconds);
      stated.start_time =
          *header_.start_time + std::chrono::round<std::chrono::microseconds>(later);
    }
    return stated;
  }

  [[nodiscard]] std::vector<Annotation> annotations() const override {
    return read_edf_annotations(OpenFile(path_), header_, timeline_);
  }

 private:
  EdfReader(const OpenFile& file, const Inputs& inputs)
      : path_(file.location()), header_(file), timeline_(file, header_) {
    if (timeline_.runs.size() * header_.channels.size() > most_signals)
      refuse_data("{} passes the limit of {} signals", path_.string(), most_signals);
    for (const EdfTimeline::Run& each : timeline_.runs) {
      for (const EdfHeader::Channel& own : header_.channels) {
        if (lengths.emplace_back(each.records * own.samples_per_record) <= longest_signal) continue;
        refuse_data("{} passes the limit of {} samples in a signal", path_.string(),
                    longest_signal);
      }
    }
    has_channels = header_.channels.size() > 1;
    // 24 bits on an electrode's offset have more digits than float32.
    is_wide = header_.sample_bytes == 3;
    if (!header_.annotations.empty()) passed_over.emplace_back("annotations");
    note_blank_channels(inputs);
    if (header_.counted_records.value_or(timeline_.records) != timeline_.records) {
      warnings.push_back(fmt::format(
          "{} {}: its header counts {}, and the {} that it holds are read", path_.string(),
          header_.counted_records > timeline_.records ? "is cut short" : "is longer than it says",
          counted(*header_.counted_records, "record"), timeline_.records));
    }
  }

  void note_blank_channels(const Inputs& inputs) {
    for (const EdfHeader::Channel& blank : header_.blank_channels) {
      const std::string cause = fmt::format("{}: channel {} ({:?}) has no samples or no range",
                                            path_.string(), blank.number, blank.label);
      for (const std::string& wanted : inputs.channels) {
        if (wanted == blank.label || wanted == std::to_string(blank.number))
          refuse_data("{}; pick others with `channels`", cause);
      }
      passed_over.push_back(fmt::format("the blank channel {} ({:?})", blank.number, blank.label));
      if (inputs.channels.empty()) warnings.push_back(cause + ", and is left out");
    }
  }

  [[nodiscard]] std::size_t run(std::size_t signal) const {
    return signal / header_.channels.size();
  }
  [[nodiscard]] const EdfHeader::Channel& channel_of(std::size_t signal) const {
    return header_.channels[signal % header_.channels.size()];
  }

  template <class Sample>
  void read_parts(std::span<const PartOf<Sample>> parts) const {
    const OpenFile file(path_);
    std::vector<std::byte> buffer;
    for (const PartOf<Sample>& part : parts) read_part(file, part, buffer);
  }

  template <class Sample>
  void read_part(const OpenFile& file, PartOf<Sample> part, std::vector<std::byte>& buffer) const {
    constexpr std::size_t batch_bytes = 128 * detail::KiB;
    const EdfHeader::Channel& channel = channel_of(part.signal);
    const std::size_t per_record = channel.samples_per_record;
    part.first += timeline_.runs[run(part.signal)].first_record * per_record;
    const auto place_of = [&](std::size_t sample) {
      return header_.header_bytes + sample / per_record * header_.record_bytes + channel.offset +
             sample % per_record * header_.sample_bytes;
    };
    // To read over the other channels of a short record costs less than another call.
    const bool reads_over = header_.record_bytes <= detail::page_bytes;
    const std::size_t end = place_of(part.first + part.to.size() - 1) + header_.sample_bytes;
    for (std::size_t buffered = 0, buffered_end = 0; !part.to.empty();) {
      const std::size_t count = std::min({per_record - part.first % per_record, part.to.size(),
                                          batch_bytes / header_.sample_bytes});
      const std::size_t at = place_of(part.first);
      if (at + count * header_.sample_bytes > buffered_end) {
        buffer.resize(reads_over ? std::min(batch_bytes, end - at) : count * header_.sample_bytes);
        file.read(at, buffer);
        buffered = at;
        buffered_end = at + buffer.size();
      }
      if (header_.sample_bytes == 2) {
        to_physical<2>(&buffer[at - buffered], channel, part.to.first(count));
      } else {
        to_physical<3>(&buffer[at - buffered], channel, part.to.first(count));
      }
      part.first += count;
      part.to = part.to.subspan(count);
    }
  }

  Location path_;
  EdfHeader header_;
  EdfTimeline timeline_;
};

}  // namespace

Format edf_format() { return {.extensions = {".edf", ".bdf"}, .open = open_with<EdfReader>}; }

}  // namespace planeflow::datasets
