#include "readers/bytes/location.hpp"

#include <fcntl.h>

#include <cerrno>
#include <new>

#include "refuse.hpp"

namespace planeflow::datasets {

std::optional<FileStatus> Location::status() const {
  if (is_local()) return status_of(name_);
  std::optional<FileStatus> found = system_->status(name_);
  if (!found) errno = ENOENT;
  return found;
}

OpenFile::OpenFile(const Location& location) : location_(location), size_(location.trusted_.bytes) {
  if (!location.is_local()) {
    bytes_ = location.system_->open(name());
  } else if (!size_) {
    bytes_ = std::make_shared<detail::File>(name());
  } else {
    const int descriptor = open(name().c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) detail::throw_io_error("read", name(), errno);
    bytes_ = std::make_shared<detail::File>(descriptor, name());
  }
}

void OpenFile::read(std::size_t offset, std::span<std::byte> to) const {
  if (to.empty()) return;
  if (location_.is_local()) return bytes_->read(offset, to);
  if (offset > size() || to.size() > size() - offset)
    refuse_output("cannot read {}: it ends too early", location_.string());
  try {
    bytes_->read(offset, to);
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::cancelled) throw;
    throw Error(error.kind(), fmt::format("cannot read {}: {}", location_.string(), error.what()));
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    refuse_output("cannot read {}: {}", location_.string(), error.what());
  }
}

}  // namespace planeflow::datasets
