// OUT.npy: all planes in one array.

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>

#include "cli/failure.hpp"
#include "cli/outputs/destination.hpp"
#include "io/npy_header.hpp"

namespace planeflow::cli {
namespace {

namespace fs = std::filesystem;

/// No machine's pages are larger. A client of a shared file system writes back whole pages, so two
/// that wrote on one would undo each other's bytes.
constexpr std::size_t shared_page_bytes = 64 * detail::KiB;

class OneArray final : public Destination {
 public:
  OneArray(const Task& task, const Workspace& workspace)
      : task_(&task), workspace_(&workspace), plane_bytes_(task.plane_bytes(0)) {
    const Shape shape = task.shape(0);
    for (std::size_t signal = 1; signal < task.count(); ++signal) {
      if (task.shape(signal) == shape) continue;
      refuse_data(
          "{} has {} samples, but {} has {}, so their planes do not fit one .npy; give them one "
          "length with "
          "--length, or write to a folder with -o NAME/",
          task.catalog.describe(signal), task.catalog.length(signal), task.catalog.describe(0),
          task.catalog.length(0));
    }
    header_ =
        detail::make_npy_header(task.request.type(), {task.count(), shape.rows, shape.columns});
  }

  void check_names(detail::IfExists if_exists) const override {
    detail::writable_target(name(), if_exists);
  }

  void create() override {
    static_cast<void>(detail::File(workspace_->planes(), detail::File::Mode::create));
    open();
    file_->reserve(start(task_->count()));
    file_->write(0, std::as_bytes(std::span(header_)));
    sync();
  }

  [[nodiscard]] bool holds(std::size_t signal) const override {
    if (!size_) {
      std::error_code absent;
      const std::size_t size = fs::file_size(present_file(), absent);
      if (absent)
        refuse_output("cannot resume: {} is gone; --force without --resume starts again",
                      workspace_->planes().string());
      size_ = size;
    }
    return start(signal + 1) <= size_;
  }

  void claim(std::size_t first, std::size_t end, bool shared) override {
    if (first < end) open();
    own_begin_ = shared && first > 0 ? detail::round_up(start(first), shared_page_bytes) : 0;
    own_end_ = shared && end < task_->count() ? detail::round_down(start(end), shared_page_bytes)
                                              : SIZE_MAX;
  }

  bool write(std::size_t signal, std::size_t offset, std::span<const std::byte> bytes) override {
    const std::size_t at = start(signal) + offset;
    const std::size_t begin = std::clamp(own_begin_, at, at + bytes.size()) - at;
    const std::size_t end = std::clamp(own_end_, at + begin, at + bytes.size()) - at;
    const std::span own = bytes.subspan(begin, end - begin);
    // Starting the disk on a part of a page would only make the next write wait for it.
    if (own.size() >= shared_page_bytes) {
      file_->write_through(at + begin, own);
    } else if (!own.empty()) {
      file_->write(at + begin, own);
    }
    keep(at, bytes.first(begin));
    keep(at + end, bytes.subspan(end));
    return own.size() == bytes.size();
  }

  [[nodiscard]] std::string leftovers() const override { return leftovers_; }

  void write_leftovers(const std::string& leftovers) override {
    if (!leftovers.empty() && !file_) open();
    for (auto rest = std::as_bytes(std::span(leftovers)); !rest.empty();) {
      Place place{};
      std::memcpy(place.data(), rest.data(), sizeof place);
      file_->write(place[0], rest.subspan(sizeof place, place[1]));
      rest = rest.subspan(sizeof place + place[1]);
    }
  }

  void sync() override {
    if (file_) file_->sync();
  }

  void read(std::size_t signal, std::size_t offset, std::span<std::byte> to) const override {
    detail::File(present_file()).read(start(signal) + offset, to);
  }

  void publish(detail::IfExists if_exists) override {
    if (present_file() == name()) return;
    const fs::path target = detail::writable_target(name(), if_exists);
    detail::move_into_place(workspace_->planes(), target, if_exists);
    detail::sync_folder(target.parent_path());
  }

 private:
  /// The offset and the size of some leftover bytes, which follow it.
  using Place = std::array<std::size_t, 2>;

  [[nodiscard]] const fs::path& name() const { return task_->request.output; }
  [[nodiscard]] std::size_t start(std::size_t signal) const {
    return header_.size() + signal * plane_bytes_;
  }

  /// A run may have been killed just after it had moved the array into place.
  [[nodiscard]] fs::path present_file() const {
    return !fs::exists(workspace_->planes()) && workspace_->is_whole() ? name()
                                                                       : workspace_->planes();
  }

  void open() {
    const int descriptor = ::open(workspace_->planes().c_str(), O_RDWR | O_CLOEXEC);
    if (descriptor < 0) detail::throw_io_error("write", workspace_->planes(), errno);
    file_ = std::make_unique<detail::File>(descriptor, name());
  }

  void keep(std::size_t at, std::span<const std::byte> bytes) {
    if (bytes.empty()) return;
    const Place place{at, bytes.size()};
    const std::scoped_lock lock(mutex_);
    leftovers_.append(reinterpret_cast<const char*>(place.data()), sizeof place);
    leftovers_.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  }

  const Task* task_;
  const Workspace* workspace_;
  std::size_t plane_bytes_;
  std::string header_;
  std::unique_ptr<detail::File> file_;
  mutable std::optional<std::size_t> size_;
  /// The bytes of the file that this process may write.
  std::size_t own_begin_ = 0;
  std::size_t own_end_ = 0;
  std::mutex mutex_;
  std::string leftovers_;
};

}  // namespace

std::unique_ptr<Destination> one_array(const Task& task, const Workspace& workspace) {
  return std::make_unique<OneArray>(task, workspace);
}

}  // namespace planeflow::cli
