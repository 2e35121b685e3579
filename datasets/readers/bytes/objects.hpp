#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include <planeflow/datasets.hpp>

#include "readers/bytes/location.hpp"

namespace planeflow::datasets {

/// `Inputs::objects`, by their names.
class ObjectTable final : public FileSystem {
 public:
  explicit ObjectTable(const std::vector<Object>& objects);

  /// The paths below `folder` of the objects in it, sorted.
  [[nodiscard]] std::vector<std::filesystem::path> below(std::filesystem::path folder) const;

  [[nodiscard]] std::shared_ptr<const Bytes> open(const std::filesystem::path& name) const override;
  [[nodiscard]] std::optional<FileStatus> status(const std::filesystem::path& name) const override;
  [[nodiscard]] bool has_objects() const override { return true; }

 private:
  struct Entry {
    std::shared_ptr<const Bytes> bytes;
    FileStatus status;
  };

  std::map<std::filesystem::path, Entry> entries_;
};

}  // namespace planeflow::datasets
