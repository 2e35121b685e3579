// OUT.npy and OUT.h5: all planes in one array.

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <mutex>

#include <planeflow/detail/npy_writer.hpp>
#include <planeflow/detail/sizes.hpp>

#include "refuse.hpp"
#include "writers/hdf5_frame.hpp"
#include "writers/signed_npy.hpp"
#include "writers/writer.hpp"

namespace planeflow::datasets {
namespace {

namespace fs = std::filesystem;

/// No machine's pages are larger. A client of a shared file system writes back whole pages, so two
/// that wrote on one would undo each other's bytes.
constexpr std::size_t shared_page_bytes = 64 * detail::KiB;

/// The header's size does not depend on the number of planes, so a plane's place follows from its
/// number alone.
class OneArray : public Writer {
 public:
  OneArray(const Planes& planes, const Workspace& workspace, fs::path name,
           std::optional<std::size_t> header_bytes = std::nullopt)
      : workspace_(&workspace),
        name_(std::move(name)),
        count_(planes.count()),
        plane_bytes_(planes.bytes(0)),
        dtype_(planes.dtype()),
        shape_(stacked_shape(planes)),
        npy_(dtype_, shape_),
        header_bytes_(header_bytes.value_or(npy_.header_bytes())) {}

  [[nodiscard]] std::size_t file_count() const override { return 1; }
  [[nodiscard]] OutputFile file(std::size_t /*index*/) const override {
    return {workspace_->planes(), name_};
  }
  [[nodiscard]] bool has_file(std::size_t index) const override {
    std::error_code absent;
    return fs::file_size(file(index).present_path(), absent) == planes_end();
  }

  void make_room() override {
    open(O_CREAT);
    file_->reserve(planes_end());
    write_header(*file_);
    file_->sync();
  }

  [[nodiscard]] bool holds(std::size_t earlier_number, std::size_t /*plane*/) const override {
    if (!earlier_bytes_)
      earlier_bytes_ = status_of(workspace_->planes()).value_or(FileStatus()).version.bytes;
    return start(earlier_number + 1) <= earlier_bytes_;
  }

  [[nodiscard]] bool has_shape_of(std::size_t /*earlier_number*/, std::size_t /*plane*/,
                                  bool same) const override {
    if (!earlier_shape_) earlier_shape_ = stored_shape(workspace_->planes());
    const std::size_t first = same ? 0 : 1;
    return earlier_shape_->empty() || std::ranges::equal(std::span(*earlier_shape_).subspan(first),
                                                         std::span(shape_).subspan(first));
  }

  void keep_only(const std::vector<Move>& kept) override {
    std::vector<std::byte> buffer(std::min(plane_bytes_, 4 * detail::MiB));
    for_each_moved(kept, [&](std::size_t from, std::size_t to) {
      for (std::size_t done = 0; done < plane_bytes_; done += buffer.size()) {
        const std::span part =
            std::span(buffer).first(std::min(buffer.size(), plane_bytes_ - done));
        file_->read(start(from) + done, part);
        put(to * plane_bytes_ + done, part);
      }
    });
    if (file_->size() > planes_end()) fs::resize_file(workspace_->planes(), planes_end());
    file_->sync();
  }

  void write_leftovers(const std::vector<std::string>& leftovers) override {
    for (const std::string& each : leftovers) {
      for (auto rest = std::as_bytes(std::span(each)); !rest.empty();) {
        Extent extent{};
        std::memcpy(extent.data(), rest.data(), sizeof extent);
        put(extent[0], rest.subspan(sizeof extent, extent[1]));
        rest = rest.subspan(sizeof extent + extent[1]);
      }
    }
    if (file_) file_->sync();
  }

  void read(std::size_t plane, std::size_t offset, std::span<std::byte> to) const override {
    detail::File(file(0).present_path()).read(start(plane) + offset, to);
  }

  void claim(std::size_t first, std::size_t end, bool shared) override {
    if (first < end && !file_) open(0);
    own_begin_ = shared && first > 0 ? detail::round_up(start(first), shared_page_bytes) : 0;
    own_end_ =
        shared && end < count_ ? detail::round_down(start(end), shared_page_bytes) : SIZE_MAX;
  }

  bool write(std::size_t plane, std::size_t offset, std::span<const std::byte> bytes) override {
    const std::size_t in_file = start(plane) + offset;
    const std::size_t begin = std::clamp(own_begin_, in_file, in_file + bytes.size()) - in_file;
    const std::size_t end = std::clamp(own_end_, in_file + begin, in_file + bytes.size()) - in_file;
    const std::size_t in_array = plane * plane_bytes_ + offset;
    put(in_array + begin, bytes.subspan(begin, end - begin));
    keep(in_array, bytes.first(begin));
    keep(in_array + end, bytes.subspan(end));
    return end - begin == bytes.size();
  }

  void sync(std::span<const std::size_t> /*planes*/) override { file_->sync(); }

  std::string leftovers() override {
    if (!leftovers_.empty()) file_->sync();
    return leftovers_;
  }

 protected:
  /// Of the planes in the file.
  [[nodiscard]] std::size_t planes_end() const { return start(count_); }
  [[nodiscard]] const detail::File& opened() {
    if (!file_) open(0);
    return *file_;
  }

 private:
  virtual void write_header(const detail::File& file) const {
    write_signed_header(file, dtype_, shape_);
  }

  /// `offset` counts from the first plane.
  void put(std::size_t offset, std::span<const std::byte> bytes) const {
    npy_.write(*file_, header_bytes_ - npy_.header_bytes() + offset, bytes);
  }

  /// The offset in the array and the size of some leftover bytes, which follow it.
  using Extent = std::array<std::size_t, 2>;

  /// In the file.
  [[nodiscard]] std::size_t start(std::size_t plane) const {
    return header_bytes_ + plane * plane_bytes_;
  }

  void open(int flags) {
    const int descriptor = ::open(workspace_->planes().c_str(), O_RDWR | O_CLOEXEC | flags, 0666);
    if (descriptor < 0) detail::throw_io_error("write", workspace_->planes(), errno);
    file_ = std::make_unique<detail::File>(descriptor, name_);
  }

  void keep(std::size_t offset, std::span<const std::byte> bytes) {
    if (bytes.empty()) return;
    const Extent extent{offset, bytes.size()};
    const std::scoped_lock lock(mutex_);
    leftovers_.append(reinterpret_cast<const char*>(extent.data()), sizeof extent);
    leftovers_.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  }

  const Workspace* workspace_;
  fs::path name_;
  std::size_t count_;
  std::size_t plane_bytes_;
  DType dtype_;
  std::vector<std::size_t> shape_;
  detail::NpyWriter npy_;
  std::size_t header_bytes_;
  std::unique_ptr<detail::File> file_;
  /// The array's shape and the file's size as the earlier run left them.
  mutable std::optional<std::vector<std::size_t>> earlier_shape_;
  mutable std::optional<std::size_t> earlier_bytes_;
  /// The bytes of the file that this process may write.
  std::size_t own_begin_ = 0;
  std::size_t own_end_ = 0;
  std::mutex mutex_;
  std::string leftovers_;
};

/// The same planes, around which the HDF5 library's part is put last.
class Hdf5Output final : public OneArray {
 public:
  Hdf5Output(const Planes& planes, const Workspace& workspace, const fs::path& name)
      : OneArray(planes, workspace, name, hdf5_planes_offset), planes_(&planes) {
    require_hdf5(name);
  }

  [[nodiscard]] bool has_file(std::size_t index) const override {
    return status_of(file(index).present_path()).value_or(FileStatus()).version.bytes >
           planes_end();
  }

  /// There is no header yet, so only the file's size can tell.
  [[nodiscard]] bool has_shape_of(std::size_t /*earlier_number*/, std::size_t /*plane*/,
                                  bool same) const override {
    const std::size_t bytes = status_of(file(0).unfinished).value_or(FileStatus()).version.bytes;
    if (bytes <= hdf5_planes_offset || (same && bytes == planes_end())) return true;
    // The frame has been put around the planes.
    if (std::ifstream(file(0).unfinished).get() != 0) return !same || bytes > planes_end();
    return (bytes - hdf5_planes_offset) % planes_->bytes(0) == 0 && (!same || bytes < planes_end());
  }

  void finish() override {
    const fs::path unfinished = file(0).unfinished;
    if (!fs::exists(unfinished)) return;
    fs::resize_file(unfinished, planes_end());
    write_hdf5_frame(*planes_, unfinished.parent_path() / "frame", opened());
    opened().sync();
  }

 private:
  void write_header(const detail::File& /*file*/) const override {}

  const Planes* planes_;
};

}  // namespace

std::vector<std::size_t> stacked_shape(const Planes& planes) {
  if (const std::optional<std::size_t> other = planes.first_of_another_shape()) {
    if (planes.channels(*other) != planes.channels(0)) {
      refuse_data(
          "the recording of {} has {}, but that of {} has {}, so their examples do not fit one "
          "array; pick some with `channels`, or write to a folder with `path=NAME/`",
          planes.describe(*other), counted(planes.channels(*other), "channel"), planes.describe(0),
          planes.channels(0));
    }
    refuse_data(
        "{} has {} samples, but {} has {}, so their planes do not fit one array; give them one "
        "length with `FixLength`, or write to a folder with `path=NAME/`",
        planes.describe(*other), planes.length(*other), planes.describe(0), planes.length(0));
  }
  std::vector<std::size_t> shape = planes.array_shape(0);
  shape.insert(shape.begin(), planes.count());
  return shape;
}

bool names_hdf5(const fs::path& name) {
  return name.extension() == ".h5" || name.extension() == ".hdf5";
}

std::unique_ptr<Writer> one_array(const Planes& planes, const Workspace& workspace,
                                  const fs::path& name) {
  if (names_hdf5(name)) return std::make_unique<Hdf5Output>(planes, workspace, name);
  return std::make_unique<OneArray>(planes, workspace, name);
}

}  // namespace planeflow::datasets
