#include "readers/edf/edf_header.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <string_view>

#include <planeflow/detail/text.hpp>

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

/// The header's fields, which are text of fixed widths.
class EdfFields {
 public:
  explicit EdfFields(const OpenFile& file)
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
  [[nodiscard]] std::size_t count(std::string_view text, std::string_view what,
                                  double least = 1) const {
    const double value = number(text, what);
    const double most = std::pow(10.0, static_cast<double>(text.size()));
    if (value < least || value >= most || value != std::floor(value)) refuse_field(text, what);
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

/// Empty if the ranges give the stored integers no meaning.
std::optional<EdfHeader::Channel> edf_channel(const EdfFields& fields, std::size_t index) {
  EdfHeader::Channel channel{.label = std::string(fields.field(0, 16, index))};
  // The bits of BioSemi's status channel are triggers, whatever range the header gives.
  if (fields.is_bdf() && detail::lower_case(channel.label) == "status") return channel;
  const auto number = [&](std::size_t before) {
    return edf_number(fields.field(before, 8, index)).value_or(NAN);
  };
  const double least = number(104);
  const double most = number(112);
  const double least_stored = number(120);
  const double most_stored = number(128);
  if (most_stored == least_stored) return std::nullopt;
  channel.scale = (most - least) / (most_stored - least_stored);
  if (!std::isnormal(channel.scale)) return std::nullopt;
  channel.shift = most / channel.scale - most_stored;
  channel.unit = fields.field(96, 8, index);
  // The standard spells Latin-1's micro sign "u".
  if (channel.unit.starts_with('\xb5')) channel.unit.front() = 'u';
  return channel;
}

/// The numbers of "dd.mm.yy" or "hh.mm.ss", whatever stands between them. A missing one is -1.
std::array<int, 3> edf_triple(std::string_view text) {
  std::array<int, 3> numbers{-1, -1, -1};
  for (int& number : numbers) {
    text.remove_prefix(std::min(text.find_first_of("0123456789"), text.size()));
    text = {std::from_chars(text.begin(), text.end(), number).ptr, text.end()};
  }
  return numbers;
}

std::optional<std::chrono::sys_seconds> edf_start_time(const EdfFields& fields) {
  namespace chrono = std::chrono;
  const auto [day, month, short_year] = edf_triple(fields.field(168, 8));
  const auto [hour, minute, second] = edf_triple(fields.field(176, 8));
  int year = short_year < 0 || short_year > 99 ? -1 : short_year + (short_year < 85 ? 2000 : 1900);
  // EDF+ has the century in "Startdate 02-MAR-2002".
  if (const std::string_view stated = fields.field(88, 21);
      stated.starts_with("Startdate ") && stated.size() == 21 && stated[16] == '-') {
    const int full = edf_triple(stated.substr(17))[0];
    if (full >= 1000 && (short_year < 0 || full % 100 == short_year)) year = full;
  }
  const auto is_within = [](int value, int most) { return value >= 0 && value <= most; };
  if (year < 0 || !is_within(month, 12) || !is_within(day, 31) || !is_within(hour, 23) ||
      !is_within(minute, 59) || !is_within(second, 60))
    return std::nullopt;
  const chrono::year_month_day date = chrono::year(year) / month / day;
  if (!date.ok()) return std::nullopt;
  return chrono::sys_days(date) + chrono::hours(hour) + chrono::minutes(minute) +
         chrono::seconds(second);
}

}  // namespace

std::optional<double> edf_number(std::string_view field) {
  if (field.starts_with('+')) field.remove_prefix(1);
  std::string text(field);
  std::ranges::replace(text, ',', '.');
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  const bool is_whole = error == std::errc() && end == text.data() + text.size();
  return is_whole && std::isfinite(value) ? std::optional(value) : std::nullopt;
}

EdfHeader::EdfHeader(const OpenFile& file) {
  const EdfFields fields(file);
  header_bytes = fields.bytes();
  sample_bytes = fields.is_bdf() ? 3 : 2;
  for (std::size_t index = 0; index < fields.channels(); ++index) {
    const std::string_view label = fields.field(0, 16, index);
    const std::size_t samples = fields.count(fields.field(216, 8, index),
                                             fmt::format("number of samples of {:?}", label), 0);
    const std::size_t number = channels.size() + blank_channels.size();
    if (label == "EDF Annotations" || label == "BDF Annotations") {
      annotations.push_back({record_bytes, samples * sample_bytes});
    } else if (auto channel = samples > 0 ? edf_channel(fields, index) : std::nullopt) {
      channel->number = number;
      channel->offset = record_bytes;
      channel->samples_per_record = samples;
      channels.push_back(std::move(*channel));
    } else {
      blank_channels.push_back({.label = std::string(label), .number = number});
    }
    record_bytes += samples * sample_bytes;
  }
  if (record_bytes == 0 || (channels.empty() && !blank_channels.empty() && annotations.empty())) {
    refuse_data("cannot read {}: its header gives no channel both samples and a range",
                file.name().string());
  }
  record_seconds = fields.number(fields.field(244, 8), "duration of a record");
  if ((record_seconds < 1e-9 || record_seconds > 1e9) && !channels.empty())
    fields.refuse_field(fields.field(244, 8), "duration of a record");

  held_records = (file.size() - header_bytes) / record_bytes;
  // A recorder that was not stopped leaves -1.
  if (const std::string_view count = fields.field(236, 8); count != "-1")
    counted_records = fields.count(count, "number of records", 0);
  if (held_records == 0)
    refuse_data("{} is cut short: it holds no whole record", file.name().string());
  is_discontinuous = fields.field(192, 5).ends_with("DF+D");
  start_time = edf_start_time(fields);
}

}  // namespace planeflow::datasets
