// A .npz file: a zip archive of .npy files, stored or deflated.

#include <zip.h>

#include <cerrno>
#include <cstdint>
#include <mutex>
#include <stdexcept>

#include "library.hpp"
#include "readers/arrays/variables.hpp"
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

/// An open archive. Its members share one descriptor, so all calls take its lock.
class Archive {
 public:
  explicit Archive(std::filesystem::path path) : path_(std::move(path)) {
    zip_library(path_);
    int code = 0;
    zip_ = LIBZIP(zip_open)(path_.c_str(), ZIP_RDONLY, &code);
    if (zip_ != nullptr) return;
    if (code == ZIP_ER_OPEN || code == ZIP_ER_READ) detail::throw_io_error("read", path_, errno);
    refuse_data("cannot read {}: the archive is damaged or cut short", path_.string());
  }
  Archive(const Archive&) = delete;
  Archive& operator=(const Archive&) = delete;
  ~Archive() { LIBZIP(zip_discard)(zip_); }

  [[nodiscard]] zip_t* get() const { return zip_; }

  [[noreturn]] void fail(zip_error_t* error) const {
    if (LIBZIP(zip_error_code_zip)(error) == ZIP_ER_READ)
      detail::throw_io_error("read", path_, LIBZIP(zip_error_code_system)(error));
    fail_with(LIBZIP(zip_error_strerror)(error));
  }
  [[noreturn]] void fail() const { fail(LIBZIP(zip_get_error)(zip_)); }
  [[noreturn]] void fail_with(const char* cause) const {
    refuse_data("cannot read {}: {}", path_.string(), cause);
  }

  std::mutex mutex;

 private:
  std::filesystem::path path_;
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
  explicit NpzFile(std::filesystem::path path) : path_(std::move(path)) {}

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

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
  std::filesystem::path path_;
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

std::vector<Variable> npz_variables(const std::filesystem::path& path) {
  const auto file = std::make_shared<const NpzFile>(path);
  const auto archive = std::make_shared<Archive>(path);
  const std::size_t file_bytes = detail::File(path).size();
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
