#include "writers/zarr/store_files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <random>

#include "file_status.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view scratch_prefix = ".planeflow-";

std::string random_name() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

class FolderFiles final : public StoreFiles {
 public:
  using StoreFiles::StoreFiles;

  [[nodiscard]] std::optional<std::string> read(const std::string& key) const override {
    if (!status_of(path() / key)) {
      if (errno == ENOENT || errno == ENOTDIR) return std::nullopt;
      detail::throw_io_error("read", path() / key, errno);
    }
    const detail::File file(path() / key);
    std::string bytes(file.size(), '\0');
    file.read(0, std::as_writable_bytes(std::span(bytes)));
    return bytes;
  }

  [[nodiscard]] std::vector<std::string> list(const std::string& folder) const override {
    std::vector<std::string> names;
    std::error_code error;
    for (fs::directory_iterator entry(path() / folder, error); entry != fs::directory_iterator();
         entry.increment(error))
      names.push_back(entry->path().filename());
    if (error.value() == ENOTDIR) return {""};
    if (error && error.value() != ENOENT)
      detail::throw_io_error("read", path() / folder, error.value());
    return names;
  }

  void write(const std::string& key, std::string_view bytes, detail::IfExists if_exists,
             const std::string& scratch) const override {
    const fs::path target = path() / key;
    const fs::path growing = path() / scratch / random_name();
    const int descriptor = open(growing.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0 && errno == ENOENT)
      refuse_output("cannot write {}: the store has been removed or begun again", target.string());
    if (descriptor < 0) detail::throw_io_error("write", target, errno);
    try {
      const detail::File file(descriptor, target);
      file.write(0, std::as_bytes(std::span(bytes)));
      file.sync();
      // Unlike a rename, a link refuses a name that exists even on NFS.
      if (if_exists == detail::IfExists::replace || link(growing.c_str(), target.c_str()) != 0)
        return detail::move_into_place(growing, target, if_exists);
    } catch (const Error&) {
      unlink(growing.c_str());
      throw;
    }
    unlink(growing.c_str());
  }

  void remove(const std::string& key) const override {
    if (unlink((path() / key).c_str()) != 0 && errno != ENOENT)
      detail::throw_io_error("remove", path() / key, errno);
  }

  void remove_scratch(const std::string& scratch) const override {
    // The rename stops other writers at once. What is left harms no reader, and a later run
    // removes it.
    const fs::path doomed = path() / scratch_name(random_name());
    std::error_code ignored;
    fs::rename(path() / scratch, doomed, ignored);
    fs::remove_all(doomed, ignored);
  }

  void make_folder(const std::string& folder) const override {
    std::error_code error;
    fs::create_directories(path() / folder, error);
    if (error) detail::throw_io_error("write", path() / folder, error.value());
  }

  void sync_folder(const std::string& folder) const override {
    detail::sync_folder(path() / folder);
  }

  void remove_folder_if_empty(const std::string& folder) const override {
    rmdir((path() / folder).c_str());
  }
};

class ObjectFiles final : public StoreFiles {
 public:
  ObjectFiles(const fs::path& path, const ObjectStore& objects)
      : StoreFiles(path), objects_(&objects) {}

  [[nodiscard]] std::optional<std::string> read(const std::string& key) const override {
    return objects_->read(key);
  }
  [[nodiscard]] std::vector<std::string> list(const std::string& folder) const override {
    return objects_->list(folder);
  }
  void write(const std::string& key, std::string_view bytes, detail::IfExists if_exists,
             const std::string& /*scratch*/) const override {
    objects_->write(key, bytes, if_exists == detail::IfExists::replace);
  }
  void remove(const std::string& key) const override { objects_->remove(key); }
  void remove_scratch(const std::string& scratch) const override {
    for (const std::string& name : list(scratch)) remove(fs::path(scratch) / name);
  }

 private:
  const ObjectStore* objects_;
};

}  // namespace

bool names_scratch(std::string_view name) {
  return name.starts_with(scratch_prefix) && name.size() == scratch_name("").size();
}

std::string scratch_name(std::string_view text) {
  return fmt::format("{}{}", scratch_prefix, detail::digest(text));
}

std::shared_ptr<const StoreFiles> store_files(const fs::path& path, const ObjectStore* objects) {
  if (objects != nullptr) return std::make_shared<ObjectFiles>(path, *objects);
  return std::make_shared<FolderFiles>(path);
}

}  // namespace planeflow::datasets
