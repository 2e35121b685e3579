#pragma once

// The chunks of WAV, AIFF and their kin, and how metadata is told from samples.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "readers/audio/audio_container.hpp"
#include "readers/bytes/location.hpp"

namespace planeflow::datasets {

/// How a container writes a chunk's head: a name, and then the size of the contents.
struct ChunkSyntax {
  /// Where the first chunk starts.
  std::size_t first = 0;
  std::size_t name_bytes = 4;
  std::size_t size_bytes = 4;
  /// A chunk is padded to a multiple of this.
  std::size_t alignment = 2;
  bool big_endian = false;
  /// Whether the size includes the head.
  bool counts_head = false;
};

/// It must not outlive the file.
class AudioChunks {
 public:
  /// `start` is the file's first bytes.
  AudioChunks(const OpenFile& file, std::string start, const ChunkSyntax& syntax);

  [[nodiscard]] std::size_t file_bytes() const { return file_bytes_; }
  /// Fewer than `count` where the file ends.
  [[nodiscard]] std::string read(std::size_t at, std::size_t count) const;
  /// The contents of the first chunk of this name, with the size that its head declares.
  [[nodiscard]] std::optional<AudioContainer::Extent> find(std::string_view name) const;
  /// Whether the file has only chunks, tags or a little padding from `at` on.
  [[nodiscard]] bool only_metadata_follows(std::size_t at) const;
  [[nodiscard]] bool starts_another_file(std::size_t at) const;
  /// For samples that go on past `at`: where the metadata at the file's end starts, or the end.
  [[nodiscard]] std::size_t end_of_samples(std::size_t at) const;

 private:
  [[nodiscard]] std::size_t head_bytes() const { return syntax_.name_bytes + syntax_.size_bytes; }
  /// Of the contents of the chunk with this head.
  [[nodiscard]] std::size_t size_in(std::string_view head) const;
  /// Where the next chunk starts. At least the file's end, if this one does not fit.
  [[nodiscard]] std::size_t after(std::size_t at, std::string_view head) const;
  [[nodiscard]] bool is_whole_chunk(std::string_view head, std::size_t bytes_left) const;
  /// Whether whole chunks, and then perhaps a tag, lead from `at` to the file's end.
  [[nodiscard]] bool leads_to_end(std::size_t at) const;

  const OpenFile* file_;
  ChunkSyntax syntax_;
  std::size_t file_bytes_;
  /// The file's first bytes, in which most files have all their chunks' heads.
  std::string start_;
};

}  // namespace planeflow::datasets
