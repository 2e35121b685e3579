#include "readers/bytes/objects.hpp"

#include <algorithm>
#include <cerrno>
#include <limits>

#include "refuse.hpp"

namespace planeflow::datasets {

ObjectTable::ObjectTable(const std::vector<Object>& objects) {
  constexpr dev_t no_device = std::numeric_limits<dev_t>::max();
  for (const Object& each : objects) {
    if (!each.bytes || !each.name.has_filename())
      refuse_usage("each of the `objects` needs bytes and a file's name: {:?}", each.name.string());
    const FileStatus status{{no_device, entries_.size()}, {each.bytes->size(), each.version}};
    if (!entries_.emplace(each.name, Entry{each.bytes, status}).second)
      refuse_usage("two of the `objects` have the name {}", each.name.string());
  }
}

std::vector<std::filesystem::path> ObjectTable::below(std::filesystem::path folder) const {
  if (!folder.has_filename()) folder = folder.parent_path();
  std::vector<std::filesystem::path> found;
  for (auto entry = entries_.upper_bound(folder); entry != entries_.end(); ++entry) {
    const std::filesystem::path& name = entry->first;
    auto [unmatched, part] = std::mismatch(folder.begin(), folder.end(), name.begin(), name.end());
    if (folder.empty() || unmatched != folder.end()) break;
    for (found.emplace_back(); part != name.end(); ++part) found.back() /= *part;
  }
  return found;
}

std::shared_ptr<const Bytes> ObjectTable::open(const std::filesystem::path& name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) detail::throw_io_error("read", name, ENOENT);
  return found->second.bytes;
}

std::optional<FileStatus> ObjectTable::status(const std::filesystem::path& name) const {
  const auto found = entries_.find(name);
  return found == entries_.end() ? std::nullopt : std::optional(found->second.status);
}

}  // namespace planeflow::datasets
