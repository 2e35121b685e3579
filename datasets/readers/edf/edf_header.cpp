#include "readers/edf/edf_header.hpp"

#include <charconv>
#include <cmath>
#include <optional>
#include <string_view>

#include "readers/reader.hpp"
#include "readers/sniff.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

/// The file's own part of the header has so many bytes, and so has each channel's.
constexpr std::size_t edf_block = 256;

std::string_view without_padding(std::string_view text) {
  constexpr std::string_view padding(" \0", 2);
  text.remove_prefix(std::min(text.find_first_not_of(padding), text.size()));
  return text.substr(0, text.find_last_not_of(padding) + 1);
}

std::optional<double> edf_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  const bool is_whole = error == std::errc() && end == text.end() && std::isfinite(value);
  return is_whole ? std::optional(value) : std::nullopt;
}

/// The header's fields, which are text of fixed widths.
class EdfFields {
 public:
  explicit EdfFields(const detail::File& file)
      : path_(file.name()), text_(bytes_at(file, 0, edf_block)) {
    if (!is_bdf() && without_padding(std::string_view(text_).substr(0, 8)) != "0")
      throw UnrelatedFile(fmt::format("{} is not an EDF or BDF file", path_));
    if (text_.size() == edf_block) {
      channels_ = count(field(252, 4), "number of signals");
      text_ += bytes_at(file, edf_block, edf_block * channels_);
    }
    if (text_.size() < bytes()) refuse_data("{} is cut short within its header", path_);
  }

  [[nodiscard]] bool is_bdf() const { return text_.starts_with("\377BIOSEMI"); }
  [[nodiscard]] std::size_t channels() const { return channels_; }
  [[nodiscard]] std::size_t bytes() const { return edf_block * (1 + channels_); }

  [[nodiscard]] std::string_view field(std::size_t offset, std::size_t width) const {
    return without_padding(std::string_view(text_).substr(offset, width));
  }
  /// All channels' fields of one kind lie together. `before` is the width of the earlier kinds.
  [[nodiscard]] std::string_view field(std::size_t before, std::size_t width,
                                       std::size_t channel) const {
    return field(edf_block + before * channels_ + width * channel, width);
  }

  [[nodiscard]] double number(std::string_view text, std::string_view what) const {
    if (const std::optional<double> value = edf_number(text)) return *value;
    refuse_field(text, what);
  }
  [[nodiscard]] std::size_t count(std::string_view text, std::string_view what) const {
    const double value = number(text, what);
    const double most = std::pow(10.0, static_cast<double>(text.size()));
    if (value < 1 || value >= most || value != std::floor(value)) refuse_field(text, what);
    return static_cast<std::size_t>(value);
  }
  [[noreturn]] void refuse_field(std::string_view text, std::string_view what) const {
    refuse_data("cannot read {}: the {} in its header is {:?}", path_, what, text);
  }

 private:
  std::string path_;
  std::string text_;
  std::size_t channels_ = 0;
};

EdfHeader::Channel edf_channel(const EdfFields& fields, std::size_t index) {
  const std::string label(fields.field(0, 16, index));
  const auto number = [&](std::size_t before, const char* what) {
    return fields.number(fields.field(before, 8, index), fmt::format("{} of {:?}", what, label));
  };
  const double least = number(104, "physical minimum");
  const double most = number(112, "physical maximum");
  const double least_stored = number(120, "digital minimum");
  const double most_stored = number(128, "digital maximum");
  const double scale = (most - least) / (most_stored - least_stored);
  if (!std::isnormal(scale)) {
    fields.refuse_field(
        fmt::format("{} to {} for {} to {}", least, most, least_stored, most_stored),
        fmt::format("range of {:?}", label));
  }
  return {.label = label, .scale = scale, .shift = most / scale - most_stored};
}

/// In a discontinuous file, each record's first annotation is the time at which it starts.
void require_no_gap(const detail::File& file, const EdfHeader& header, std::size_t annotations) {
  const auto start = [&](std::size_t record) {
    const std::string text =
        bytes_at(file, header.header_bytes + record * header.record_bytes + annotations, 64);
    if (const auto seconds = edf_number(text.substr(0, text.find_first_of("\x14\x15"))))
      return *seconds;
    refuse_data("cannot read {}: record {} does not say when it starts", file.name().string(),
                record);
  };
  std::size_t densest = 1;
  for (const EdfHeader::Channel& channel : header.channels)
    densest = std::max(densest, channel.samples_per_record);
  const double first = start(0);
  const auto delay = [&](std::size_t record) {
    return start(record) - first - static_cast<double>(record) * header.record_seconds;
  };
  // Records never overlap, so the delay only grows.
  std::size_t late = 0;
  for (std::size_t end = header.records; late < end;) {
    const std::size_t middle = (late + end) / 2;
    if (std::abs(delay(middle)) < header.record_seconds / static_cast<double>(2 * densest)) {
      late = middle + 1;
    } else {
      end = middle;
    }
  }
  if (late == header.records) return;
  refuse_data(
      "{} is discontinuous: it has a gap of {:.6g} s after {:.6g} s; split it into unbroken "
      "recordings, as EDFbrowser's EDF+D converter does",
      file.name().string(), delay(late), static_cast<double>(late) * header.record_seconds);
}

}  // namespace

EdfHeader::EdfHeader(const detail::File& file) {
  const EdfFields fields(file);
  header_bytes = fields.bytes();
  sample_bytes = fields.is_bdf() ? 3 : 2;
  std::optional<std::size_t> annotations;
  for (std::size_t index = 0; index < fields.channels(); ++index) {
    const std::string_view label = fields.field(0, 16, index);
    const std::size_t samples =
        fields.count(fields.field(216, 8, index), fmt::format("number of samples of {:?}", label));
    if (label == "EDF Annotations" || label == "BDF Annotations") {
      annotations = annotations.value_or(record_bytes);
    } else {
      channels.push_back(edf_channel(fields, index));
      channels.back().offset = record_bytes;
      channels.back().samples_per_record = samples;
    }
    record_bytes += samples * sample_bytes;
  }
  has_annotations = annotations.has_value();
  record_seconds = fields.number(fields.field(244, 8), "duration of a record");
  if (record_seconds < 1e-9 && !channels.empty())
    fields.refuse_field(fields.field(244, 8), "duration of a record");

  // A recorder that was not stopped leaves -1.
  const std::size_t held = (file.size() - header_bytes) / record_bytes;
  const std::string_view claimed = fields.field(236, 8);
  records = claimed == "-1" ? held : fields.count(claimed, "number of records");
  if (records > held) {
    refuse_data("{} is cut short: its header claims {}, and it holds {}", file.name().string(),
                counted(records, "record"), held);
  }
  const bool is_discontinuous = fields.field(192, 5).ends_with("DF+D");
  if (is_discontinuous && annotations && !channels.empty() && records > 0)
    require_no_gap(file, *this, *annotations);
}

}  // namespace planeflow::datasets
