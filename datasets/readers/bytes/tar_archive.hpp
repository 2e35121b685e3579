#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "readers/bytes/tar_members.hpp"

namespace planeflow::datasets {

/// A tar archive as a folder: a member has a name such as "shard.tar/owls/1.wav", and is read where
/// it lies. It has the archive's identity, so no output replaces the archive, and it counts as
/// changed when the archive has.
class TarArchive final : public FileSystem {
 public:
  /// Reads the headers.
  explicit TarArchive(Location archive);

  [[nodiscard]] const TarMembers& members() const { return members_; }

  [[nodiscard]] std::shared_ptr<const Bytes> open(const std::filesystem::path& name) const override;
  [[nodiscard]] std::optional<FileStatus> status(const std::filesystem::path& name) const override;
  [[nodiscard]] bool has_objects() const override { return archive_.is_object(); }

 private:
  /// Null unless it is a regular file.
  [[nodiscard]] const TarMember* find(const std::filesystem::path& name) const;

  Location archive_;
  /// From before the headers were read.
  FileVersion listed_;
  TarMembers members_;
};

}  // namespace planeflow::datasets
