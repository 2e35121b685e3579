#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>

#include <planeflow/detail/file.hpp>

#include "planes.hpp"

namespace planeflow::datasets {

/// How one plane lies in a file of its own.
class PlaneFormat {
 public:
  /// Opens the plane's file for writing, with these further flags of `open`.
  using Open = std::function<detail::File(int flags)>;

  virtual ~PlaneFormat() = default;

  /// From any thread. Each byte of a plane comes once, and its file is whole after the last.
  virtual void write(std::size_t plane, std::size_t offset, std::span<const std::byte> bytes,
                     const Open& open) = 0;
  /// From one thread.
  virtual void read(const std::filesystem::path& path, std::size_t plane, std::size_t offset,
                    std::span<std::byte> to) = 0;
  /// Whether a file that was once whole has been neither removed nor cut.
  [[nodiscard]] virtual bool is_whole(const std::filesystem::path& path,
                                      std::size_t plane) const = 0;
  /// False if the file is whole, and holds a plane of another shape.
  [[nodiscard]] virtual bool has_shape_of(const std::filesystem::path& path,
                                          std::size_t plane) const = 0;
  /// What all files are sure to take.
  [[nodiscard]] virtual std::size_t least_bytes() const = 0;
};

/// Throws if the planes do not suit their format. They must outlive the result.
std::unique_ptr<PlaneFormat> format_of(const Planes& planes);

}  // namespace planeflow::datasets
