#include "readers/bytes/tar_archive.hpp"

#include <cerrno>
#include <utility>

#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

class MemberBytes final : public Bytes {
 public:
  MemberBytes(const Location& archive, const TarMember& member)
      : archive_(archive), member_(member) {}

  [[nodiscard]] std::size_t size() const override { return member_.size; }
  void read(std::size_t offset, std::span<std::byte> to) const override {
    archive_.read(member_.offset + offset, to);
  }
  void will_need(std::size_t offset, std::size_t count) const override {
    archive_.will_need(member_.offset + offset, count);
  }

 private:
  OpenFile archive_;
  TarMember member_;
};

}  // namespace

TarArchive::TarArchive(Location archive)
    : archive_(std::move(archive)),
      listed_(archive_.status().value_or(FileStatus()).version),
      members_(list_tar(OpenFile(archive_))) {}

const TarMember* TarArchive::find(const std::filesystem::path& name) const {
  const std::string folder = archive_.string() + '/';
  if (!name.native().starts_with(folder)) return nullptr;
  const auto found = members_.find(name.native().substr(folder.size()));
  return found != members_.end() && found->second.is_regular ? &found->second : nullptr;
}

std::shared_ptr<const Bytes> TarArchive::open(const std::filesystem::path& name) const {
  const TarMember* member = find(name);
  if (member == nullptr) detail::throw_io_error("read", name, ENOENT);
  auto bytes = std::make_shared<MemberBytes>(archive_, *member);
  if (archive_.status().value_or(FileStatus()).version != listed_)
    refuse_data("{} has changed since it was opened; open it again", archive_.string());
  return bytes;
}

std::optional<FileStatus> TarArchive::status(const std::filesystem::path& name) const {
  return find(name) != nullptr ? archive_.status() : std::nullopt;
}

}  // namespace planeflow::datasets
