// EDF, EDF+ and BDF: one signal a channel, in physical units and at its own rate. The samples are
// not read through EDFlib, which takes them a byte at a time and serves one thread for each file.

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
  EdfReader(const std::filesystem::path& path, const Inputs& /*inputs*/)
      : EdfReader(detail::File(path)) {}

  void read(std::span<const SignalPart> parts) const override { read_parts(parts); }
  void read_wide(std::span<const WidePart> parts) const override { read_parts(parts); }

  [[nodiscard]] std::string place(std::size_t signal) const override {
    return lengths.size() > 1 ? fmt::format("channel {} ({})", signal, name(signal)) : "";
  }
  [[nodiscard]] std::string name(std::size_t signal) const override {
    return header_.channels[signal].label;
  }

  // A record's seconds are a short decimal, so 3000 samples in 0.1 s are exactly 30 kHz.
  [[nodiscard]] std::optional<double> sample_rate(std::size_t signal) const override {
    constexpr double ticks = 1e9;
    return static_cast<double>(header_.channels[signal].samples_per_record) * ticks /
           std::round(header_.record_seconds * ticks);
  }

  [[nodiscard]] std::vector<Annotation> annotations() const override {
    return header_.has_annotations ? read_edf_annotations(path_) : std::vector<Annotation>();
  }

 private:
  explicit EdfReader(const detail::File& file) : path_(file.name()), header_(file) {
    for (const EdfHeader::Channel& channel : header_.channels) {
      if (lengths.emplace_back(header_.records * channel.samples_per_record) > longest_signal) {
        refuse_data("{} passes the limit of {} samples in a signal", path_.string(),
                    longest_signal);
      }
    }
    has_channels = lengths.size() > 1;
    // 24 bits on an electrode's offset have more digits than float32.
    is_wide = header_.sample_bytes == 3;
    if (header_.has_annotations) passed_over.emplace_back("annotations");
    const std::size_t held = (file.size() - header_.header_bytes) / header_.record_bytes;
    if (held > header_.records) {
      warnings.push_back(
          fmt::format("{} holds {} records, but only the {} that its header counts "
                      "are read",
                      path_.string(), held, header_.records));
    }
  }

  template <class Sample>
  void read_parts(std::span<const PartOf<Sample>> parts) const {
    const detail::File file(path_);
    std::vector<std::byte> buffer;
    for (const PartOf<Sample>& part : parts) read_part(file, part, buffer);
  }

  template <class Sample>
  void read_part(const detail::File& file, PartOf<Sample> part,
                 std::vector<std::byte>& buffer) const {
    constexpr std::size_t batch_bytes = 128 * detail::KiB;
    const EdfHeader::Channel& channel = header_.channels[part.signal];
    const std::size_t per_record = channel.samples_per_record;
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

  std::filesystem::path path_;
  EdfHeader header_;
};

}  // namespace

Format edf_format() { return {.extensions = {".edf", ".bdf"}, .open = open_with<EdfReader>}; }

}  // namespace planeflow::datasets
