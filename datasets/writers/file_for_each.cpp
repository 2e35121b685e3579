// OUT/: a file for each plane, in the inputs' subfolders or in those of a label.

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <functional>
#include <unordered_map>

#include "refuse.hpp"
#include "writers/plane_format.hpp"
#include "writers/writer.hpp"

namespace planeflow::datasets {
namespace {

namespace fs = std::filesystem;

/// Threads that create files in one folder wait for each other, so the workspace has so many.
constexpr std::size_t part_folders = 64;

class FileForEach final : public Writer {
 public:
  FileForEach(const Planes& planes, const Workspace& workspace, fs::path folder)
      : planes_(&planes),
        workspace_(&workspace),
        folder_(std::move(folder)),
        format_(format_of(planes)) {
    refuse_equal_names();
  }

  [[nodiscard]] std::size_t file_count() const override { return planes_->count(); }
  [[nodiscard]] OutputFile file(std::size_t plane) const override {
    return {part(plane), name(plane)};
  }
  [[nodiscard]] bool has_file(std::size_t plane) const override {
    return format_->is_whole(file(plane).present_path(), plane);
  }

  void make_room() override {
    for (std::size_t plane = 0; plane < std::min(part_folders, planes_->count()); ++plane)
      fs::create_directories(part(plane).parent_path());
    std::size_t needed = format_->least_bytes();
    for (const fs::directory_entry& entry : parts()) needed -= std::min(needed, entry.file_size());
    detail::require_space(workspace_->folder(), needed, folder_);
  }

  [[nodiscard]] bool holds(std::size_t earlier_number, std::size_t plane) const override {
    return format_->is_whole(part(earlier_number), plane);
  }

  [[nodiscard]] bool has_shape_of(std::size_t earlier_number, std::size_t plane,
                                  bool /*same*/) const override {
    return format_->has_shape_of(part(earlier_number), plane);
  }

  void keep_only(const std::vector<Move>& kept) override {
    for (const fs::directory_entry& entry : parts()) {
      const std::size_t number = std::strtoul(entry.path().filename().c_str(), nullptr, 10);
      const auto move = std::ranges::upper_bound(
          kept, number, {}, [](const Move& each) { return each.from + each.count; });
      if (move == kept.end() || number < move->from) fs::remove(entry);
    }
    for_each_moved(kept,
                   [this](std::size_t from, std::size_t to) { fs::rename(part(from), part(to)); });
    detail::sync_file_system(workspace_->folder());
  }

  void read(std::size_t plane, std::size_t offset, std::span<std::byte> to) const override {
    format_->read(file(plane).present_path(), plane, offset, to);
  }

  void claim(std::size_t /*first*/, std::size_t /*end*/, bool /*shared*/) override {}

  bool write(std::size_t plane, std::size_t offset, std::span<const std::byte> bytes) override {
    format_->write(plane, offset, bytes, [&](int flags) {
      return detail::File(open_part(plane, O_WRONLY | O_CREAT | flags), name(plane));
    });
    return true;
  }

  /// One sync of the file system, since one for each of many small files would take far longer.
  /// Before Linux 5.8 that reports no failed write, so each file is asked too.
  void sync(std::span<const std::size_t> planes) override {
    detail::sync_file_system(workspace_->folder());
    for (const std::size_t plane : planes)
      detail::File(open_part(plane, O_RDONLY), name(plane)).check_writeback();
  }

 private:
  [[nodiscard]] fs::path name(std::size_t plane) const {
    return folder_ / planes_->file_name(plane);
  }
  [[nodiscard]] fs::path part(std::size_t plane) const {
    return workspace_->planes() / fmt::format("{}/{}", plane % part_folders, plane);
  }

  /// Keeps a hash for each plane rather than its name, since a long recording has many windows.
  void refuse_equal_names() const {
    const std::hash<std::string> hash;
    std::vector<std::size_t> hashes(planes_->count());
    for (std::size_t plane = 0; plane < hashes.size(); ++plane)
      hashes[plane] = hash(planes_->file_name(plane));
    std::ranges::sort(hashes);
    if (std::ranges::adjacent_find(hashes) == hashes.end()) return;
    std::unordered_map<std::string, std::size_t> names;
    for (std::size_t plane = 0; plane < planes_->count(); ++plane) {
      const auto [other, is_new] = names.try_emplace(planes_->file_name(plane), plane);
      if (is_new) continue;
      refuse_data("{} and {} would both become {}", planes_->describe(other->second),
                  planes_->describe(plane), name(plane).string());
    }
  }

  [[nodiscard]] int open_part(std::size_t plane, int flags) const {
    const int descriptor = open(part(plane).c_str(), flags | O_CLOEXEC, 0666);
    if (descriptor < 0) detail::throw_io_error("write", name(plane), errno);
    return descriptor;
  }

  [[nodiscard]] std::vector<fs::directory_entry> parts() const {
    std::vector<fs::directory_entry> all;
    for (const auto& entry : fs::recursive_directory_iterator(workspace_->planes())) {
      if (entry.is_regular_file()) all.push_back(entry);
    }
    return all;
  }

  const Planes* planes_;
  const Workspace* workspace_;
  fs::path folder_;
  std::unique_ptr<PlaneFormat> format_;
};

}  // namespace

std::unique_ptr<Writer> file_for_each(const Planes& planes, const Workspace& workspace,
                                      const fs::path& folder) {
  return std::make_unique<FileForEach>(planes, workspace, folder);
}

}  // namespace planeflow::datasets
