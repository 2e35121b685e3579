// OUT/: a file for each plane, in the inputs' subfolders.

#include <fcntl.h>
#include <unistd.h>

#include <set>
#include <unordered_map>

#include "cli/failure.hpp"
#include "cli/outputs/destination.hpp"
#include "io/npy_header.hpp"

namespace planeflow::cli {
namespace {

namespace fs = std::filesystem;

/// Threads that create files in one folder wait for each other, so the workspace has so many.
constexpr std::size_t part_folders = 64;

class FileForEach final : public Destination {
 public:
  FileForEach(const Task& task, const Workspace& workspace) : task_(&task), workspace_(&workspace) {
    std::unordered_map<std::string, std::size_t> names;
    for (std::size_t signal = 0; signal < task.count(); ++signal) {
      const auto [other, is_new] = names.try_emplace(task.catalog.output_name(signal), signal);
      if (is_new) continue;
      refuse_data("{} and {} would both become {}", task.catalog.describe(other->second),
                  task.catalog.describe(signal), name(signal).string());
    }
  }

  void check_names(detail::IfExists if_exists) const override {
    for (std::size_t signal = 0; signal < task_->count(); ++signal) {
      std::error_code error;
      if (fs::exists(fs::status(name(signal), error)))
        detail::writable_target(name(signal), if_exists);
      if (error && error != std::errc::no_such_file_or_directory)
        detail::throw_io_error("write", name(signal), error.value());
    }
  }

  void create() override {
    std::size_t bytes = 0;
    for (std::size_t signal = 0; signal < task_->count(); ++signal)
      bytes += task_->plane_bytes(signal);
    detail::require_space(workspace_->folder(), bytes, task_->request.output);
    for (std::size_t signal = 0; signal < std::min(part_folders, task_->count()); ++signal) {
      fs::create_directories(part(signal).parent_path());
    }
  }

  [[nodiscard]] bool holds(std::size_t signal) const override {
    std::error_code absent;
    return fs::file_size(present_file(signal), absent) ==
           header(signal).size() + task_->plane_bytes(signal);
  }

  // The sync reports failed writes from this opening on.
  void claim(std::size_t /*first*/, std::size_t /*end*/, bool /*shared*/) override {
    disk_ = std::make_unique<detail::File>(workspace_->folder() / "record.json");
  }

  bool write(std::size_t signal, std::size_t offset, std::span<const std::byte> bytes) override {
    const int descriptor = open(part(signal).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (descriptor < 0) detail::throw_io_error("write", name(signal), errno);
    const detail::File file(descriptor, name(signal));
    const std::string head = header(signal);
    if (offset == 0) file.write(0, std::as_bytes(std::span(head)));
    file.write(head.size() + offset, bytes);
    return true;
  }

  /// One sync of the file system, since one for each of many small files would take far longer.
  void sync() override {
    if (syncfs(disk_->descriptor()) != 0)
      detail::throw_io_error("write", task_->request.output, errno);
  }

  void read(std::size_t signal, std::size_t offset, std::span<std::byte> to) const override {
    detail::File(present_file(signal)).read(header(signal).size() + offset, to);
  }

  void publish(detail::IfExists if_exists) override {
    std::set<fs::path> folders;
    for (std::size_t signal = 0; signal < task_->count(); ++signal) {
      const fs::path target = name(signal);
      if (folders.insert(target.parent_path()).second) fs::create_directories(target.parent_path());
      if (fs::exists(part(signal))) detail::move_into_place(part(signal), target, if_exists);
    }
    sync();
  }

 private:
  [[nodiscard]] fs::path name(std::size_t signal) const {
    return task_->request.output / task_->catalog.output_name(signal);
  }
  [[nodiscard]] fs::path part(std::size_t signal) const {
    return workspace_->planes() / fmt::format("{}/{}", signal % part_folders, signal);
  }

  /// A run may have been killed while it moved the files into place.
  [[nodiscard]] fs::path present_file(std::size_t signal) const {
    return !fs::exists(part(signal)) && workspace_->is_whole() ? name(signal) : part(signal);
  }

  [[nodiscard]] std::string header(std::size_t signal) const {
    const Shape shape = task_->shape(signal);
    return detail::make_npy_header(task_->request.type(), {shape.rows, shape.columns});
  }

  const Task* task_;
  const Workspace* workspace_;
  std::unique_ptr<detail::File> disk_;
};

}  // namespace

std::unique_ptr<Destination> file_for_each(const Task& task, const Workspace& workspace) {
  return std::make_unique<FileForEach>(task, workspace);
}

}  // namespace planeflow::cli
