// A record's field holds lists, each closed by a NUL: "+ONSET", perhaps "\x15DURATION", and then
// texts between "\x14". The first list's first text is empty, and its onset is the record's start.

#include "readers/edf/edf_annotations.hpp"

#include <algorithm>
#include <cmath>
#include <string>

#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

constexpr char ends_edf_text = '\x14';
/// 300 years, in seconds.
constexpr double latest_edf_onset = 1e10;

/// Removes the text up to the next `mark` from `rest`, with the mark, and returns the text.
std::string_view take_up_to(std::string_view& rest, char mark) {
  const std::string_view taken = rest.substr(0, rest.find(mark));
  rest.remove_prefix(std::min(taken.size() + 1, rest.size()));
  return taken;
}

/// The onset and the duration at the start of a list.
std::optional<Annotation> edf_timing(std::string_view text) {
  const std::optional<double> onset = edf_number(take_up_to(text, '\x15'));
  const std::optional<double> duration = edf_number(text);
  if (!onset || std::abs(*onset) > latest_edf_onset || (!text.empty() && !(duration >= 0)))
    return std::nullopt;
  return Annotation{*onset, duration};
}

/// Empty if the record does not say when it starts.
std::optional<double> edf_record_start(const OpenFile& file, const EdfHeader& header,
                                       std::size_t record) {
  const EdfHeader::AnnotationField field = header.annotations.front();
  std::string bytes(std::min<std::size_t>(field.bytes, 64), '\0');
  file.read(header.header_bytes + record * header.record_bytes + field.offset,
            std::as_writable_bytes(std::span(bytes)));
  std::string_view rest = bytes;
  const std::optional<Annotation> timing = edf_timing(take_up_to(rest, ends_edf_text));
  const bool has_text = !rest.empty() && rest.front() != ends_edf_text && rest.front() != '\0';
  return timing && !has_text ? std::optional(timing->seconds) : std::nullopt;
}

}  // namespace

EdfTimeline::EdfTimeline(const OpenFile& file, const EdfHeader& header)
    : records(header.held_records), runs{{0, records}} {
  if (header.annotations.empty()) return;
  const auto start = [&](std::size_t record) { return edf_record_start(file, header, record); };
  const std::optional<double> first = start(0);
  // Past the header's count, whatever lacks a record's start is padding.
  const std::size_t sure = std::max<std::size_t>(header.counted_records.value_or(0), 1);
  while (first && !header.channels.empty() && records > sure && !start(records - 1)) --records;
  if (first >= 0 && first < 1) origin = *first;
  runs = {{0, records, first.value_or(0) - origin}};
  if (header.channels.empty()) return;

  // A file that is marked as continuous is believed, unless it ends a whole record late.
  const double end = first.value_or(0) + static_cast<double>(records) * header.record_seconds;
  if (!header.is_discontinuous && !(start(records - 1) >= end - header.record_seconds / 2)) return;
  const std::size_t densest =
      std::ranges::max(header.channels, {}, &EdfHeader::Channel::samples_per_record)
          .samples_per_record;
  const double half_a_sample = header.record_seconds / static_cast<double>(2 * densest);
  runs.clear();
  double expected = 0;
  for (std::size_t record = 0; record < records; ++record) {
    const std::optional<double> seconds = start(record);
    if (!seconds) {
      refuse_data("cannot read {}: record {} does not say when it starts", file.name().string(),
                  record);
    }
    if (record == 0 || std::abs(*seconds - expected) >= half_a_sample)
      runs.push_back({record, 0, *seconds - origin});
    ++runs.back().records;
    expected = *seconds + header.record_seconds;
  }
}

std::optional<std::vector<Annotation>> parse_edf_annotations(std::string_view field) {
  std::vector<Annotation> all;
  while (!field.empty()) {
    std::string_view list = take_up_to(field, '\0');
    if (list.find_first_not_of(' ') == std::string_view::npos) continue;
    std::optional<Annotation> timing = edf_timing(take_up_to(list, ends_edf_text));
    if (!timing) return std::nullopt;
    for (bool follows_start = false; !list.empty();) {
      const std::string_view text = take_up_to(list, ends_edf_text);
      // Some recorders leave out the NUL between the record's start and the next list.
      const bool may_start_list = follows_start && !list.empty() && text.starts_with('+');
      if (const auto next = may_start_list ? edf_timing(text) : std::nullopt) {
        timing = next;
      } else if (text.find_first_not_of(' ') != std::string_view::npos) {
        all.push_back({timing->seconds, timing->duration, std::string(text)});
      }
      follows_start = text.empty();
    }
  }
  return all;
}

std::vector<Annotation> read_edf_annotations(const OpenFile& file, const EdfHeader& header,
                                             const EdfTimeline& timeline) {
  std::vector<Annotation> all;
  std::string bytes;
  for (std::size_t record = 0; record < timeline.records && !header.annotations.empty(); ++record) {
    for (const EdfHeader::AnnotationField& field : header.annotations) {
      bytes.resize(field.bytes);
      file.read(header.header_bytes + record * header.record_bytes + field.offset,
                std::as_writable_bytes(std::span(bytes)));
      std::optional<std::vector<Annotation>> found = parse_edf_annotations(bytes);
      if (!found) {
        refuse_data(
            "cannot read the annotations of {}: those of record {} are damaged; give `events` a "
            "table of them instead",
            file.name().string(), record);
      }
      for (Annotation& each : *found) {
        each.seconds -= timeline.origin;
        all.push_back(std::move(each));
      }
      if (all.size() > most_signals)
        refuse_data("{} passes the limit of {} annotations", file.name().string(), most_signals);
    }
  }
  return all;
}

}  // namespace planeflow::datasets
