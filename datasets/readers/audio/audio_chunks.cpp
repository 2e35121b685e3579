#include "readers/audio/audio_chunks.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include <planeflow/detail/sizes.hpp>

#include "readers/sniff.hpp"

namespace planeflow::datasets {
namespace {

constexpr std::size_t most_audio_chunks = 1000;

bool is_chunk_name(std::string_view head) {
  return head.size() >= 4 && std::ranges::all_of(head.substr(0, 4), [](char letter) {
           return letter >= ' ' && letter <= '~';
         });
}

/// Such a name is taken for metadata even where the file ends within the chunk.
bool is_usual_chunk_name(std::string_view head) {
  constexpr std::array<std::string_view, 22> usual{
      "LIST", "list", "id3 ", "ID3 ", "bext", "iXML", "cue ", "smpl", "PEAK", "JUNK", "junk",
      "guan", "axml", "_PMX", "fact", "COMM", "MARK", "ANNO", "NAME", "APPL", "info", "free"};
  return std::ranges::count(usual, head.substr(0, 4)) > 0;
}

/// Taggers append ID3 and APE tags to files of any format.
bool starts_tag(std::string_view bytes, std::size_t bytes_left) {
  const bool is_id3 = bytes.starts_with("ID3") && number_at(bytes, 3, 2) >= 2 &&
                      number_at(bytes, 3, 2) <= 4 && bytes_left >= 10 &&
                      (number_at(bytes, 6, 4) & 0x8080'8080U) == 0 && number_at(bytes, 6, 4) > 0;
  return is_id3 || bytes.starts_with("APETAGEX") || (bytes.starts_with("TAG") && bytes_left == 128);
}

}  // namespace

AudioChunks::AudioChunks(const OpenFile& file, std::string start, const ChunkSyntax& syntax)
    : file_(&file), syntax_(syntax), file_bytes_(file.size()), start_(std::move(start)) {}

std::string AudioChunks::read(std::size_t at, std::size_t count) const {
  if (at >= file_bytes_) return {};
  return at + count <= start_.size() ? start_.substr(at, count) : bytes_at(*file_, at, count);
}

std::size_t AudioChunks::size_in(std::string_view head) const {
  const std::size_t size =
      number_at(head, syntax_.name_bytes, syntax_.size_bytes, syntax_.big_endian);
  return size - (syntax_.counts_head ? std::min(size, head_bytes()) : 0);
}

std::size_t AudioChunks::after(std::size_t at, std::string_view head) const {
  return at + head_bytes() +
         detail::round_up(std::min(size_in(head), file_bytes_), syntax_.alignment);
}

std::optional<AudioContainer::Extent> AudioChunks::find(std::string_view name) const {
  std::size_t at = syntax_.first;
  for (std::size_t count = 0; count < most_audio_chunks; ++count) {
    const std::string head = read(at, head_bytes());
    if (head.size() < head_bytes()) break;
    if (head.starts_with(name)) return {{at + head_bytes(), size_in(head)}};
    at = after(at, head);
  }
  return std::nullopt;
}

bool AudioChunks::is_whole_chunk(std::string_view head, std::size_t bytes_left) const {
  return is_chunk_name(head) && bytes_left >= head_bytes() && size_in(head) > 0 &&
         size_in(head) <= bytes_left - head_bytes();
}

bool AudioChunks::leads_to_end(std::size_t at) const {
  for (std::size_t count = 0; count < most_audio_chunks; ++count) {
    // The last chunk's padding is often left out.
    if (at >= file_bytes_) return at - file_bytes_ < syntax_.alignment;
    const std::string head = read(at, 32);
    if (starts_tag(head, file_bytes_ - at)) return true;
    if (head.size() < head_bytes() || !is_chunk_name(head)) return false;
    at = after(at, head);
  }
  return false;
}

bool AudioChunks::only_metadata_follows(std::size_t at) const {
  constexpr std::size_t longest_padding = 4096;
  const std::size_t aligned = detail::round_up(at, syntax_.alignment);
  if (aligned + 8 > file_bytes_) return true;
  const std::string rest = read(at, longest_padding + 1);
  if (rest.size() <= longest_padding && rest.find_first_not_of('\0') == std::string::npos)
    return true;
  // Some writers leave out the padding after the samples.
  return std::ranges::any_of(std::array{aligned, at}, [&](std::size_t next) {
    const std::string_view head = std::string_view(rest).substr(next - at);
    return is_usual_chunk_name(head) || is_whole_chunk(head, file_bytes_ - next) ||
           leads_to_end(next);
  });
}

bool AudioChunks::starts_another_file(std::size_t at) const {
  const std::string next = read(detail::round_up(at, syntax_.alignment), 12);
  return next.size() == 12 && next.starts_with(start_.substr(0, 4)) &&
         next.ends_with(std::string_view(start_).substr(8, 4));
}

std::size_t AudioChunks::end_of_samples(std::size_t at) const {
  constexpr std::size_t most_tries = 64;
  const std::size_t first = std::max(at, file_bytes_ - std::min(file_bytes_, detail::MiB));
  const std::string tail = read(first, detail::MiB);
  for (std::size_t i = 0, tries = 0; i < tail.size() && tries < most_tries; ++i) {
    const std::string_view rest = std::string_view(tail).substr(i);
    if (!is_chunk_name(rest) && !rest.starts_with("ID3") && !rest.starts_with("TAG")) continue;
    // Samples may spell a name, but hardly one with a size that leads exactly to the end.
    const bool fits = is_whole_chunk(rest, rest.size());
    const bool is_likely = starts_tag(rest, rest.size()) ||
                           (fits && (is_usual_chunk_name(rest) || after(i, rest) >= tail.size()));
    if (!is_likely) continue;
    ++tries;
    if (leads_to_end(first + i)) return first + i;
  }
  return file_bytes_;
}

}  // namespace planeflow::datasets
