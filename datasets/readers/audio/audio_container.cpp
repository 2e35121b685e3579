#include "readers/audio/audio_container.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <string>
#include <string_view>

#include "readers/sniff.hpp"

namespace planeflow::datasets {
namespace {

constexpr std::size_t size_field_range = std::size_t{1} << 32U;

/// What recorders and converters write for a size that they cannot know, as into a pipe.
bool is_unknown_size(std::size_t bytes) {
  const auto is_near = [bytes](std::size_t mark) { return bytes + 65'536 - mark <= 65'536 + 256; };
  return is_near(0x7f00'0000) || is_near(0x8000'0000) || is_near(size_field_range);
}

AudioContainer examine_wav(const detail::File& file, std::string_view start) {
  constexpr std::size_t most_chunks = 1000;
  constexpr std::size_t mpeg_layer_3 = 0x55;
  const bool big_endian = start.starts_with("RIFX");
  const std::size_t size = file.size();
  AudioContainer found;
  for (std::size_t at = 12, count = 0; at + 8 <= size && count < most_chunks; ++count) {
    const std::string chunk =
        at + 10 <= start.size() ? std::string(start.substr(at, 10)) : bytes_at(file, at, 10);
    const std::size_t declared = number_at(chunk, 4, 4, big_endian);
    at += 8;
    if (chunk.starts_with("fmt ")) found.is_mpeg = number_at(chunk, 8, 2) == mpeg_layer_3;
    if (!chunk.starts_with("data")) {
      at += declared + declared % 2;
      continue;
    }
    const std::size_t held = size - at;
    const std::size_t whole = 8 + number_at(start, 4, 4, big_endian);
    found.is_cut = declared > held && !is_unknown_size(declared);
    if (declared >= held || whole == size) break;
    if (whole % size_field_range == size % size_field_range) {
      // Both size fields have wrapped, and other chunks may follow the samples.
      found.samples = {at, held - (held - declared) % size_field_range};
    } else if (declared == 0 || is_unknown_size(declared) || held >= size_field_range) {
      found.samples = {at, held};
    }
    found.is_longer = found.samples.has_value();
    break;
  }
  return found;
}

AudioContainer examine_ogg(const detail::File& file, std::string_view start) {
  constexpr std::size_t longest_page = 65'307;
  constexpr std::size_t page_header = 27;
  constexpr std::size_t ends_stream = 4;
  const std::string tail =
      bytes_at(file, file.size() - std::min(file.size(), longest_page), longest_page);
  const std::size_t last = tail.rfind(std::string_view("OggS\0", 5));
  if (last == std::string::npos) return {};
  const std::string_view page = std::string_view(tail).substr(last);
  if (page.size() < page_header) return {.is_cut = true};
  const std::size_t segments = number_at(page, page_header - 1, 1);
  std::size_t bytes = page_header + segments;
  for (std::size_t i = 0; i < segments; ++i) bytes += number_at(page, page_header + i, 1);
  return {.is_cut = bytes > page.size() || (number_at(page, 5, 1) & ends_stream) == 0,
          .is_chained = number_at(page, 14, 4) != number_at(start, 14, 4)};
}

/// The number after the name and the type of one of the header's fields, or 0.
std::size_t nist_field(std::string_view header, std::string_view name) {
  const std::size_t at = header.find(' ', header.find(" -", header.find(name)) + 1);
  std::size_t value = 0;
  if (header.find(name) != std::string_view::npos && at != std::string_view::npos)
    std::from_chars(header.data() + at + 1, header.data() + header.size(), value);
  return value;
}

/// The whole file's size, where the header has it. Else 0.
std::size_t declared_size(const detail::File& file, std::string_view start) {
  if (start.starts_with("RF64")) return 8 + number_at(start, 20, 8);
  if (start.starts_with("riff")) return number_at(start, 16, 8);
  if (start.starts_with("FORM") || start.starts_with(".snd")) {
    const bool is_form = start.front() == 'F';
    const std::size_t bytes = number_at(start, is_form ? 4 : 8, 4, true);
    return is_unknown_size(bytes) ? 0 : bytes + (is_form ? 8 : number_at(start, 4, 4, true));
  }
  if (!start.starts_with("NIST")) return 0;
  const std::string header = bytes_at(file, 0, 1024);
  return header.size() + nist_field(header, "sample_count") * nist_field(header, "channel_count") *
                             nist_field(header, "sample_n_bytes");
}

/// After any ID3 tags, which other formats may start with too.
bool starts_as_mpeg(const detail::File& file, std::string start) {
  constexpr std::size_t most_tags = 16;
  std::size_t at = 0;
  for (std::size_t count = 0; start.starts_with("ID3") && count < most_tags; ++count) {
    std::size_t bytes = 0;
    for (std::size_t i = 6; i < 10; ++i) bytes = bytes << 7U | number_at(start, i, 1);
    at += 10 + bytes;
    start = bytes_at(file, at, 10);
  }
  constexpr std::array<std::string_view, 4> others{"fLaC", "RIFF", "OggS", "FORM"};
  if (std::ranges::count(others, start.substr(0, 4)) > 0) return false;
  const std::size_t head = number_at(start, 0, 2, true);
  // AAC has the same first bits, with a layer of 0.
  if ((head & 0xffe0U) == 0xffe0U) return (head & 6U) != 0;
  // Padding, or the end of a frame where a stream was joined, may come first.
  return (at > 0 || extension_of(file.name()) == ".mp3") && start.find("ftyp") != 4 &&
         !start.starts_with("\x1a\x45\xdf\xa3");
}

}  // namespace

AudioContainer examine_audio(const detail::File& file) {
  const std::string start = first_bytes(file);
  if (start.starts_with("RIFF") || start.starts_with("RIFX")) return examine_wav(file, start);
  if (start.starts_with("OggS")) return examine_ogg(file, start);
  const std::size_t declared = declared_size(file, start);
  if (declared == 0) return {.is_mpeg = starts_as_mpeg(file, start)};
  // A last byte of padding is often left out.
  return {.is_cut = declared > file.size() + 1,
          .is_longer = start.starts_with("FORM") && file.size() >= size_field_range + 8};
}

}  // namespace planeflow::datasets
