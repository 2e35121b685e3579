#include "readers/arrays/matlab_elements.hpp"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <new>
#include <string>

#include <planeflow/detail/sizes.hpp>

#include "readers/arrays/variables.hpp"
#include "readers/sniff.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

constexpr std::size_t mat_header_bytes = 128;
constexpr std::size_t mat_tag_bytes = 8;
constexpr std::size_t mat_matrix = 14;
constexpr std::size_t mat_compressed = 15;

bool is_big_endian_mat(const detail::File& file) {
  return bytes_at(file, mat_header_bytes - 2, 2) == "MI";
}

/// The bytes of one variable, inflated if need be.
class MatStream {
 public:
  MatStream(const detail::File& file, std::size_t offset, bool big_endian) : file_(&file) {
    const std::string tag = bytes_at(file, offset, mat_tag_bytes);
    is_compressed_ = number_at(tag, 0, 4, big_endian) == mat_compressed;
    at_ = offset + (is_compressed_ ? mat_tag_bytes : 0);
    end_ = std::max(
        at_, std::min(file.size(), offset + mat_tag_bytes + number_at(tag, 4, 4, big_endian)));
    if (is_compressed_ && inflateInit(&zlib_) != Z_OK) throw std::bad_alloc();
  }
  MatStream(const MatStream&) = delete;
  MatStream& operator=(const MatStream&) = delete;
  ~MatStream() { inflateEnd(&zlib_); }

  /// Fewer at the end.
  std::string read(std::size_t count) {
    if (!is_compressed_) return read_stored(count);
    std::string bytes(count, '\0');
    zlib_.next_out = reinterpret_cast<Bytef*>(bytes.data());
    zlib_.avail_out = static_cast<uInt>(count);
    while (zlib_.avail_out > 0 && !has_ended_) {
      if (zlib_.avail_in == 0) {
        input_ = read_stored(64 * detail::KiB);
        zlib_.next_in = reinterpret_cast<Bytef*>(input_.data());
        zlib_.avail_in = static_cast<uInt>(input_.size());
      }
      // Some writers leave out the stream's end, and Z_BUF_ERROR says no more than that.
      const int status = inflate(&zlib_, Z_NO_FLUSH);
      has_ended_ = status == Z_STREAM_END || status == Z_BUF_ERROR;
      if (status != Z_OK && !has_ended_) refuse(zlib_.msg != nullptr ? zlib_.msg : zError(status));
    }
    bytes.resize(count - zlib_.avail_out);
    return bytes;
  }

  /// Returns whether there were so many.
  bool skip(std::size_t count) {
    while (count > 0) {
      std::size_t got = std::min(count, end_ - at_);
      if (is_compressed_) {
        got = read(std::min(count, 256 * detail::KiB)).size();
      } else {
        at_ += got;
      }
      if (got == 0) return false;
      count -= got;
    }
    return true;
  }

  [[noreturn]] void refuse(const char* cause) const {
    refuse_data("cannot read {}: it is damaged ({})", file_->name().string(), cause);
  }

 private:
  std::string read_stored(std::size_t count) {
    std::string bytes = bytes_at(*file_, at_, std::min(count, end_ - at_));
    at_ += bytes.size();
    return bytes;
  }

  const detail::File* file_;
  std::size_t at_ = 0;
  std::size_t end_ = 0;
  bool is_compressed_ = false;
  bool has_ended_ = false;
  std::string input_;
  z_stream zlib_{};
};

/// Goes through a variable's elements. Those of a matrix follow its tag as if they stood beside it,
/// so nothing depends on a matrix's own size, which some writers get wrong.
class MatElements {
 public:
  MatElements(const detail::File& file, std::size_t offset)
      : big_endian_(is_big_endian_mat(file)), stream_(file, offset, big_endian_) {}

  void check() {
    constexpr std::size_t first_numeric_class = 6;
    constexpr std::size_t last_numeric_class = 15;
    while (next()) {
      if (type_ != mat_matrix || bytes_ == 0 || !next()) continue;
      const std::size_t kind = number_at(start_, 0, 4, big_endian_) & 0xffU;
      if (kind >= first_numeric_class && kind <= last_numeric_class) check_numbers();
    }
  }

 private:
  /// The shape, the name and the numbers follow one another.
  void check_numbers() {
    constexpr std::array<double, 14> bytes_by_type{0, 1, 1, 2, 2, 4, 4, 4, 0, 8, 0, 0, 8, 8};
    double count = 1;
    const bool has_shape = next();
    for (std::size_t at = 0; at < start_.size(); at += 4)
      count *= static_cast<double>(number_at(start_, at, 4, big_endian_));
    if (count == 0) return;
    if (!has_shape || !next() || !next() || type_ >= bytes_by_type.size() ||
        bytes_by_type.at(type_) == 0 ||
        count * bytes_by_type.at(type_) > static_cast<double>(bytes_))
      stream_.refuse("an array has fewer numbers than its shape");
  }

  /// Returns false unless there is a whole element.
  bool next() {
    const std::string tag = stream_.read(mat_tag_bytes);
    if (tag.size() < mat_tag_bytes) return false;
    type_ = number_at(tag, 0, 4, big_endian_);
    // Up to four bytes may lie in the tag itself.
    if (const std::size_t small = type_ >> 16U; small > 0) {
      type_ &= 0xffffU;
      start_ = tag.substr(4, small);
      bytes_ = start_.size();
      return true;
    }
    bytes_ = number_at(tag, 4, 4, big_endian_);
    if (type_ == mat_matrix) return true;
    start_ = stream_.read(std::min<std::size_t>(bytes_, 128));
    const bool is_whole = stream_.skip(bytes_ - start_.size());
    stream_.skip(detail::round_up(bytes_, mat_tag_bytes) - bytes_);
    return is_whole;
  }

  bool big_endian_;
  MatStream stream_;
  /// Of the latest element.
  std::size_t type_ = 0;
  std::size_t bytes_ = 0;
  std::string start_;
};

}  // namespace

std::vector<std::size_t> matlab_offsets(const detail::File& file) {
  const bool big_endian = is_big_endian_mat(file);
  const std::size_t size = file.size();
  std::vector<std::size_t> offsets;
  for (std::size_t at = mat_header_bytes; at + mat_tag_bytes <= size;) {
    offsets.push_back(at);
    at += mat_tag_bytes + number_at(bytes_at(file, at, mat_tag_bytes), 4, 4, big_endian);
    if (at > size) {
      refuse_data("cannot read {}: it is cut short: a variable ends at byte {}, and it has {}",
                  file.name().string(), at, size);
    }
    if (offsets.size() > most_variables)
      refuse_data("{} passes the limit of {} variables", file.name().string(), most_variables);
  }
  return offsets;
}

void require_sound_variable(const detail::File& file, std::size_t offset) {
  MatElements(file, offset).check();
}

}  // namespace planeflow::datasets
