#pragma once

// Where an input lies, and how a reader gets its bytes.

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include <planeflow/bytes.hpp>
#include <planeflow/detail/file.hpp>

#include "file_status.hpp"

namespace planeflow::datasets {

/// Files that the system's own file system does not have: a tar's members, or `Inputs::objects`.
class FileSystem {
 public:
  virtual ~FileSystem() = default;

  /// Throws if there is no such file.
  [[nodiscard]] virtual std::shared_ptr<const Bytes> open(
      const std::filesystem::path& name) const = 0;
  /// Empty if there is no such file.
  [[nodiscard]] virtual std::optional<FileStatus> status(
      const std::filesystem::path& name) const = 0;
  /// Whether the bytes come from a program's own `Bytes`, which may wait for a network.
  [[nodiscard]] virtual bool has_objects() const = 0;
};

/// A file's name, and the file system that has it. It holds nothing open.
class Location {
 public:
  Location() = default;
  /// Without `system`, it is a local file.
  explicit Location(std::filesystem::path name, std::shared_ptr<const FileSystem> system = nullptr)
      : name_(std::move(name)), system_(std::move(system)) {}

  /// For messages and extensions. The system can open the name only if `is_local()`.
  [[nodiscard]] const std::filesystem::path& name() const { return name_; }
  operator const std::filesystem::path&() const { return name_; }
  [[nodiscard]] const std::string& string() const { return name_.native(); }
  [[nodiscard]] bool is_local() const { return system_ == nullptr; }
  [[nodiscard]] bool is_object() const { return system_ && system_->has_objects(); }

  /// Another file of the same file system.
  [[nodiscard]] Location with_name(std::filesystem::path name) const {
    return Location(std::move(name), system_);
  }
  /// If it is empty, `errno` has the cause.
  [[nodiscard]] std::optional<FileStatus> status() const;
  /// Spares an `OpenFile` of this very object asking for the status that it has just had.
  void trust(const FileStatus& status) {
    if (is_local() && status.is_regular) trusted_.bytes = status.version.bytes;
  }

 private:
  friend class OpenFile;

  /// The size of a regular file. A copy has none, since a reader keeps one for later.
  struct Trusted {
    Trusted() = default;
    Trusted(const Trusted& /*other*/) noexcept {}
    Trusted& operator=(const Trusted& /*other*/) noexcept {
      bytes.reset();
      return *this;
    }

    std::optional<std::size_t> bytes;
  };

  std::filesystem::path name_;
  std::shared_ptr<const FileSystem> system_;
  Trusted trusted_;
};

/// The bytes at a location. Every failure is an `Error` that names the file.
class OpenFile final : public Bytes {
 public:
  explicit OpenFile(const Location& location);

  [[nodiscard]] const Location& location() const { return location_; }
  [[nodiscard]] const std::filesystem::path& name() const { return location_.name(); }

  [[nodiscard]] std::size_t size() const override { return size_ ? *size_ : bytes_->size(); }
  void read(std::size_t offset, std::span<std::byte> to) const override;
  void will_need(std::size_t offset, std::size_t count) const override {
    bytes_->will_need(offset, count);
  }

 private:
  Location location_;
  std::optional<std::size_t> size_;
  std::shared_ptr<const Bytes> bytes_;
};

}  // namespace planeflow::datasets
