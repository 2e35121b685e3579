// A .npz file: a zip archive of .npy files, stored or deflated.

#include <zip.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <mutex>
#include <stdexcept>

#include "library.hpp"
#include "readers/arrays/variables.hpp"
#include "readers/bytes/cursor.hpp"
#include "readers/recent.hpp"
#include "readers/sniff.hpp"
#include "readers/spool.hpp"
#include "refuse.hpp"

#define LIBZIP(name) PLANEFLOW_FROM(zip_library(), name)

namespace planeflow::datasets {
namespace {

const Library& zip_library(const std::filesystem::path& user = {}) {
  static const Library library(PLANEFLOW_ZIP_FILE, PLANEFLOW_ZIP_PACKAGE, user);
  return library;
}

/// libzip's way to the bytes of a `FileCursor`.
zip_int64_t read_zip_source(void* source, void* data, zip_uint64_t size, zip_source_cmd_t command) {
  FileCursor& cursor = *static_cast<FileCursor*>(source);
  switch (command) {
    case ZIP_SOURCE_SUPPORTS:
      return ZIP_SOURCE_SUPPORTS_SEEKABLE;
    case ZIP_SOURCE_OPEN:
      return cursor.seek(0, SEEK_SET);
    case ZIP_SOURCE_READ:
      return cursor.read(data, size);
    case ZIP_SOURCE_SEEK: {
      const auto& target = *static_cast<const zip_source_args_seek_t*>(data);
      return cursor.seek(target.offset, target.whence) < 0 ? -1 : 0;
    }
    case ZIP_SOURCE_TELL:
      return cursor.position();
    case ZIP_SOURCE_STAT:
      static_cast<zip_stat_t*>(data)->size = cursor.size();
      static_cast<zip_stat_t*>(data)->valid |= ZIP_STAT_SIZE;
      return sizeof(zip_stat_t);
    case ZIP_SOURCE_ERROR:
      // The cursor keeps the cause of a failed read. Any other failure is a seek to a bad offset.
      std::ranges::copy(std::array{ZIP_ER_INCONS, 0}, static_cast<int*>(data));
      return 2 * sizeof(int);
    default:
      return 0;
  }
}

/// An open archive. Its members share one cursor, so all calls take its lock.
class Archive {
 public:
  explicit Archive(const Location& path) : cursor_(path) {
    zip_library(path);
    zip_source_t* source = LIBZIP(zip_source_function_create)(read_zip_source, &cursor_, nullptr);
    if (source == nullptr) throw std::bad_alloc();
    zip_ = LIBZIP(zip_open_from_source)(source, ZIP_RDONLY, nullptr);
    if (zip_ != nullptr) return;
    LIBZIP(zip_source_free)(source);
    fail_with("the archive is damaged or cut short");
  }
  Archive(const Archive&) = delete;
  Archive& operator=(const Archive&) = delete;
  ~Archive() { LIBZIP(zip_discard)(zip_); }

  [[nodiscard]] zip_t* get() const { return zip_; }

  [[noreturn]] void fail(zip_error_t* error) const { fail_with(LIBZIP(zip_error_strerror)(error)); }
  [[noreturn]] void fail() const { fail(LIBZIP(zip_get_error)(zip_)); }
  [[noreturn]] void fail_with(const char* cause) const {
    cursor_.check();
    refuse_data("cannot read {}: {}", cursor_.file().name().string(), cause);
  }

  std::mutex mutex;

 private:
  FileCursor cursor_;
  zip_t* zip_;
};

/// The bytes of one member. A deflated one is inflated from its start to get anywhere.
class MemberStream {
 public:
  MemberStream(std::shared_ptr<Archive> archive, const zip_stat_t& member)
      : archive_(std::move(archive)),
        index_(member.index),
        size_(member.size),
        can_seek_(member.comp_method == ZIP_CM_STORE) {}
  MemberStream(const MemberStream&) = delete;
  MemberStream& operator=(const MemberStream&) = delete;
  ~MemberStream() {
    const std::scoped_lock lock(archive_->mutex);
    close();
  }

  void read(std::size_t offset, std::span<std::byte> to) {
    const std::scoped_lock lock(archive_->mutex);
    try {
      move_to(offset);
      read_on(to);
      // The checksum is compared only by a read that meets the end.
      if (char past = 0;
          !can_seek_ && position_ == size_ && LIBZIP(zip_fread)(file_, &past, 1) != 0)
        archive_->fail_with("an array in it is damaged");
    } catch (const Error&) {
      close();
      throw;
    }
  }

 private:
  void close() {
    if (file_ != nullptr) LIBZIP(zip_fclose)(std::exchange(file_, nullptr));
    position_ = 0;
  }

  void move_to(std::size_t offset) {
    if (offset < position_ && !can_seek_) close();
    if (file_ == nullptr) file_ = LIBZIP(zip_fopen_index)(archive_->get(), index_, 0);
    if (file_ == nullptr) archive_->fail();
    if (can_seek_ && offset != position_) {
      if (LIBZIP(zip_fseek)(file_, static_cast<zip_int64_t>(offset), SEEK_SET) != 0)
        archive_->fail(LIBZIP(zip_file_get_error)(file_));
      position_ = offset;
    }
    for (std::vector<std::byte> skipped; position_ < offset; read_on(skipped))
      skipped.resize(std::min(detail::MiB, offset - position_));
  }

  void read_on(std::span<std::byte> to) {
    const zip_int64_t got = LIBZIP(zip_fread)(file_, to.data(), to.size());
    if (got < 0) archive_->fail(LIBZIP(zip_file_get_error)(file_));
    if (got != std::ssize(to)) archive_->fail_with("an array in it is cut short");
    position_ += to.size();
  }

  std::shared_ptr<Archive> archive_;
  zip_uint64_t index_;
  std::size_t size_;
  bool can_seek_;
  zip_file_t* file_ = nullptr;
  std::size_t position_ = 0;
};

class NpzFile {
 public:
  explicit NpzFile(Location path) : path_(std::move(path)) {}

  [[nodiscard]] const Location& path() const { return path_; }

  /// Opening reads the list of all members, so an open archive is kept.
  [[nodiscard]] std::shared_ptr<Archive> archive() const {
    return recent_.get<Archive>(SIZE_MAX, 0, [this] { return std::make_shared<Archive>(path_); });
  }

  /// A member's bytes from `start` on.
  [[nodiscard]] ReadBytes open(const zip_stat_t& member, std::size_t start) const {
    const auto stream = [&] { return std::make_shared<MemberStream>(archive(), member); };
    if (member.comp_method == ZIP_CM_STORE) {
      return [own = stream(), start](std::size_t offset, std::span<std::byte> to) {
        own->read(start + offset, to);
      };
    }
    const Spool::Plan plan{1, member.size, 1, detail::MiB, true};
    const auto spool = recent_.get<Spool>(member.index, plan.bytes(), [&] {
      return std::make_shared<Spool>(
          path_, plan,
          [own = stream()](std::size_t first, std::size_t /*count*/, std::span<std::byte> to) {
            own->read(first, to);
          });
    });
    return [spool, start](std::size_t offset, std::span<std::byte> to) {
      spool->read(0, start + offset, to);
    };
  }

 private:
  Location path_;
  Recent recent_;
};

/// Throws `std::invalid_argument` with the cause, unless it is that of an array of numbers.
detail::NpyHeader header_of_member(const std::shared_ptr<Archive>& archive,
                                   const zip_stat_t& member) {
  MemberStream stream(archive, member);
  const auto read = [&](std::size_t offset, std::size_t count) {
    if (count > detail::MiB || offset + count > member.size)
      throw std::invalid_argument("its header is damaged");
    std::string text(count, '\0');
    stream.read(offset, std::as_writable_bytes(std::span(text)));
    return text;
  };
  const std::string start = read(0, 8);
  if (!start.starts_with("\x93NUMPY")) throw std::invalid_argument("it is not a .npy file");
  const std::size_t field = start[6] == 1 ? 2 : 4;
  const std::size_t length = number_at(read(start.size(), field), 0, field);
  detail::NpyHeader header = detail::parse_npy_dictionary(read(start.size() + field, length));
  header.data_offset = start.size() + field + length;
  return header;
}

Variable variable_of_member(const std::shared_ptr<const NpzFile>& file,
                            const std::shared_ptr<Archive>& archive, zip_stat_t member,
                            std::size_t file_bytes) {
  Variable variable{std::exchange(member.name, nullptr)};
  if (variable.name.ends_with(".npy")) variable.name.resize(variable.name.size() - 4);
  variable.holder = variable.name.substr(0, variable.name.rfind('/') + 1);
  detail::NpyHeader header;
  try {
    header = header_of_member(archive, member);
  } catch (const std::invalid_argument& error) {
    const std::string_view cause = error.what();
    variable.other = cause.substr(0, cause.find(';'));
    return variable;
  }
  variable.shape = header.shape;
  variable.array = [=, name = variable.name] {
    const std::size_t inflation = member.comp_method == ZIP_CM_STORE ? 1 : most_inflation;
    const std::size_t held = std::min<std::size_t>(
        member.size, inflation * std::min<std::size_t>(member.comp_size, file_bytes));
    if (held < member.size || header.data_offset + header.data_bytes() > held) {
      refuse_data("{}, {} is cut short: its shape needs {} bytes", file->path().string(), name,
                  header.data_bytes());
    }
    return plain_array(header,
                       [=, start = header.data_offset] { return file->open(member, start); });
  };
  return variable;
}

}  // namespace

std::vector<Variable> npz_variables(const Location& path) {
  const auto file = std::make_shared<const NpzFile>(path);
  const auto archive = std::make_shared<Archive>(path);
  const std::size_t file_bytes = OpenFile(path).size();
  const auto count = static_cast<std::size_t>(LIBZIP(zip_get_num_entries)(archive->get(), 0));
  if (count > most_variables)
    refuse_data("{} passes the limit of {} variables", path.string(), most_variables);
  std::vector<Variable> all;
  for (std::size_t index = 0; index < count; ++index) {
    zip_stat_t member{};
    if (LIBZIP(zip_stat_index)(archive->get(), index, 0, &member) != 0) archive->fail();
    all.push_back(variable_of_member(file, archive, member, file_bytes));
  }
  return all;
}

}  // namespace planeflow::datasets
