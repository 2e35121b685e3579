#include "readers/audio/audio_container.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>

#include "readers/audio/audio_chunks.hpp"
#include "readers/sniff.hpp"

namespace planeflow::datasets {
namespace {

constexpr std::size_t size_field_range = std::size_t{1} << 32U;

/// What recorders and converters write for a size that they cannot know, as into a pipe.
bool is_unknown_size(std::size_t bytes) {
  const auto is_near = [bytes](std::size_t mark) { return bytes + 65'536 - mark <= 65'536 + 256; };
  return is_near(0x7f00'0000) || is_near(0x8000'0000) || is_near(size_field_range);
}

/// For samples that start at `offset`. `declared` is their size, unless the header leaves it open.
AudioContainer with_samples(const AudioChunks& chunks, std::size_t offset,
                            std::optional<std::size_t> declared) {
  if (offset > chunks.file_bytes()) return {.is_cut = true};
  const std::size_t held = chunks.file_bytes() - offset;
  if (declared > held) return {.is_cut = true};
  if (declared && chunks.starts_another_file(offset + *declared)) return {.is_chained = true};
  if (declared && chunks.only_metadata_follows(offset + *declared))
    return {.samples = {{offset, *declared}}};
  return {.is_longer = true,
          .is_stale = declared.has_value(),
          .samples = {{offset, chunks.end_of_samples(offset + declared.value_or(0)) - offset}}};
}

/// The same for a size from a field of 32 bits.
AudioContainer with_narrow_size(const AudioChunks& chunks, std::size_t offset,
                                std::size_t declared) {
  const std::size_t held = chunks.file_bytes() - std::min(offset, chunks.file_bytes());
  if (declared <= held) {
    // The size may have wrapped, and metadata may follow the samples.
    const std::size_t unwrapped = held - (held - declared) % size_field_range;
    if (unwrapped > declared && chunks.only_metadata_follows(offset + unwrapped))
      return {.is_longer = true, .samples = {{offset, unwrapped}}};
  }
  const bool is_open = is_unknown_size(declared) &&
                       (declared > held || !chunks.only_metadata_follows(offset + declared));
  return with_samples(chunks, offset, is_open ? std::nullopt : std::optional(declared));
}

/// From the contents of a "fmt " chunk.
std::optional<AudioContainer::PlainSamples> plain_wav_samples(std::string_view format) {
  constexpr std::size_t integers = 1;
  constexpr std::size_t floats = 3;
  constexpr std::size_t extensible = 0xfffe;
  constexpr std::string_view after_tag("\0\0\0\0\x10\0\x80\0\0\xaa\0\x38\x9b\x71", 14);
  std::size_t tag = number_at(format, 0, 2);
  if (tag == extensible && format.size() == 40 && format.ends_with(after_tag))
    tag = number_at(format, 24, 2);
  const std::size_t channels = number_at(format, 2, 2);
  const std::size_t rate = number_at(format, 4, 4);
  const std::size_t bits = number_at(format, 14, 2);
  const bool is_usual = tag == integers ? bits == 16 || bits == 24 : tag == floats && bits == 32;
  if (!is_usual || format.size() < 16 || channels == 0 || channels > 1024 || rate == 0 ||
      rate > INT32_MAX || 8 * number_at(format, 12, 2) != channels * bits)
    return std::nullopt;
  const auto kind = tag == floats ? DType::Kind::floating : DType::Kind::signed_integer;
  return {{channels, static_cast<double>(rate), {kind, bits / 8}}};
}

AudioContainer examine_wav(const OpenFile& file, const std::string& start) {
  constexpr std::size_t mpeg_layer_3 = 0x55;
  const AudioChunks chunks(file, start, {.first = 12, .big_endian = start.starts_with("RIFX")});
  const auto format = chunks.find("fmt ");
  if (format && number_at(chunks.read(format->offset, 2), 0, 2) == mpeg_layer_3)
    return {.is_mpeg = true};
  const auto data = chunks.find("data");
  if (!data) return {};
  if (start.starts_with("RF64")) {
    const std::size_t declared = number_at(start, 28, 8);
    return with_samples(chunks, data->offset,
                        declared == SIZE_MAX ? std::nullopt : std::optional(declared));
  }
  AudioContainer found = with_narrow_size(chunks, data->offset, data->bytes);
  // libsndfile reads those two chunks, and knows of compressed streams in place of the samples.
  const std::string first = chunks.read(data->offset, 4);
  if (found.samples && !found.is_longer && start.starts_with("RIFF") &&
      start.find("WAVE", 8) == 8 && format && format->offset < data->offset && first != "wvpk" &&
      first != "OggS" && !chunks.find("bext") && !chunks.find("PEAK")) {
    found.plain =
        plain_wav_samples(chunks.read(format->offset, std::min<std::size_t>(format->bytes, 40)));
  }
  return found;
}

AudioContainer examine_w64(const OpenFile& file, const std::string& start) {
  const AudioChunks chunks(
      file, start,
      {.first = 40, .name_bytes = 16, .size_bytes = 8, .alignment = 8, .counts_head = true});
  const auto data = chunks.find("data");
  if (!data) return {};
  const bool is_open = data->bytes >= SIZE_MAX / 4;
  return with_samples(chunks, data->offset, is_open ? std::nullopt : std::optional(data->bytes));
}

AudioContainer examine_aiff(const OpenFile& file, const std::string& start) {
  constexpr std::size_t head = 8;
  const AudioChunks chunks(file, start, {.first = 12, .big_endian = true});
  const auto data = chunks.find("SSND");
  if (!data) return {};
  const std::size_t skipped = head + number_at(bytes_at(file, data->offset, 4), 0, 4, true);
  return with_narrow_size(chunks, data->offset + skipped,
                          data->bytes - std::min(skipped, data->bytes));
}

AudioContainer examine_caf(const OpenFile& file, const std::string& start) {
  constexpr std::size_t head = 4;
  const AudioChunks chunks(file, start,
                           {.first = 8, .size_bytes = 8, .alignment = 1, .big_endian = true});
  const auto data = chunks.find("data");
  if (!data) return {};
  const bool is_open = data->bytes == SIZE_MAX;
  return with_samples(
      chunks, data->offset + head,
      is_open ? std::nullopt : std::optional(data->bytes - std::min(head, data->bytes)));
}

AudioContainer examine_ogg(const OpenFile& file, std::string_view start) {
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

AudioContainer examine_nist(const OpenFile& file) {
  const std::string header = bytes_at(file, 0, 1024);
  std::size_t offset = header.size();
  if (const std::size_t at = header.find_first_not_of(" \n", 7); at != std::string::npos)
    std::from_chars(header.data() + at, header.data() + header.size(), offset);
  const std::size_t declared = nist_field(header, "sample_count") *
                               nist_field(header, "channel_count") *
                               nist_field(header, "sample_n_bytes");
  return declared == 0 ? AudioContainer() : with_samples({file, header, {}}, offset, declared);
}

/// Knows FLAC and MPEG after any ID3 tags, which other formats may start with too.
AudioContainer examine_tagged(const OpenFile& file, std::string start) {
  constexpr std::size_t most_tags = 16;
  std::size_t at = 0;
  for (std::size_t count = 0; start.starts_with("ID3") && count < most_tags; ++count) {
    std::size_t bytes = 0;
    for (std::size_t i = 6; i < 10; ++i) bytes = bytes << 7U | number_at(start, i, 1);
    at += 10 + bytes;
    start = bytes_at(file, at, 10);
  }
  if (start.starts_with("fLaC")) return {.flac_start = at};
  constexpr std::array<std::string_view, 3> others{"RIFF", "OggS", "FORM"};
  if (std::ranges::count(others, start.substr(0, 4)) > 0) return {};
  const std::size_t head = number_at(start, 0, 2, true);
  // AAC has the same first bits, with a layer of 0.
  if ((head & 0xffe0U) == 0xffe0U) return {.is_mpeg = (head & 6U) != 0};
  // Padding, or the end of a frame where a stream was joined, may come first.
  return {.is_mpeg = (at > 0 || extension_of(file.name()) == ".mp3") && start.find("ftyp") != 4 &&
                     !start.starts_with("\x1a\x45\xdf\xa3")};
}

}  // namespace

AudioContainer examine_audio(const OpenFile& file) {
  const std::string start = first_bytes(file);
  const std::string kind = start.substr(0, 4);
  if (kind == "RIFF" || kind == "RIFX" || kind == "RF64") return examine_wav(file, start);
  if (kind == "riff") return examine_w64(file, start);
  if (kind == "caff") return examine_caf(file, start);
  if (kind == "OggS") return examine_ogg(file, start);
  if (kind == "NIST") return examine_nist(file);
  if (kind == "FORM" && start.find("AIF", 8) == 8) return examine_aiff(file, start);
  // A last byte of padding is often left out.
  if (kind == "FORM") return {.is_cut = 8 + number_at(start, 4, 4, true) > file.size() + 1};
  if (kind == ".snd" || kind == "dns.") {
    return with_narrow_size({file, start, {}}, number_at(start, 4, 4, kind == ".snd"),
                            number_at(start, 8, 4, kind == ".snd"));
  }
  return examine_tagged(file, start);
}

}  // namespace planeflow::datasets
