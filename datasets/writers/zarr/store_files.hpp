#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <planeflow/detail/file.hpp>
#include <planeflow/object_store.hpp>

namespace planeflow::datasets {

/// The files of a Zarr store, in a folder or in an object store. Keys are as for `ObjectStore`.
class StoreFiles {
 public:
  explicit StoreFiles(std::filesystem::path path) : path_(std::move(path)) {}
  virtual ~StoreFiles() = default;

  /// Of the store, for messages.
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  [[nodiscard]] virtual std::optional<std::string> read(const std::string& key) const = 0;
  /// Empty if there is no such folder. A file in its place gives one empty name.
  [[nodiscard]] virtual std::vector<std::string> list(const std::string& folder) const = 0;
  /// The file appears whole or not at all. On a disk it grows in the folder `scratch`, and the
  /// write fails if that is gone.
  virtual void write(const std::string& key, std::string_view bytes, detail::IfExists if_exists,
                     const std::string& scratch) const = 0;
  virtual void remove(const std::string& key) const = 0;
  /// With the files in it.
  virtual void remove_scratch(const std::string& scratch) const = 0;

  // An object store has no folders of its own.

  virtual void make_folder(const std::string& /*folder*/) const {}
  /// Makes its new names survive a power cut.
  virtual void sync_folder(const std::string& /*folder*/) const {}
  virtual void remove_folder_if_empty(const std::string& /*folder*/) const {}

 private:
  std::filesystem::path path_;
};

/// Whether a name in a store's root is that of a scratch folder, and such a name for any text.
bool names_scratch(std::string_view name);
std::string scratch_name(std::string_view text);

/// The folder at `path`, unless there are `objects`, which must outlive the result.
std::shared_ptr<const StoreFiles> store_files(const std::filesystem::path& path,
                                              const ObjectStore* objects = nullptr);

}  // namespace planeflow::datasets
