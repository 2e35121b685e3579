#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

#include "cli/outputs/workspace.hpp"
#include "cli/task.hpp"

namespace planeflow::cli {

/// Where planes go: into one array, or each into a file of a folder. They stay in the workspace
/// until `publish`.
class Destination {
 public:
  virtual ~Destination() = default;

  // For the first rank.

  /// Throws if the output cannot take its name.
  virtual void check_names(detail::IfExists if_exists) const = 0;
  /// Makes room for all planes in a new workspace.
  virtual void create() = 0;
  /// Writes what the ranks' `leftovers` gave.
  virtual void write_leftovers(const std::string& /*leftovers*/) {}
  virtual void publish(detail::IfExists if_exists) = 0;

  // For all ranks.

  /// Whether the data of a plane that the record names is still there.
  [[nodiscard]] virtual bool holds(std::size_t signal) const = 0;
  /// This process is going to write the planes from `first` to before `end`, or some of them.
  /// Other processes may write those before and after, if `shared`.
  virtual void claim(std::size_t /*first*/, std::size_t /*end*/, bool /*shared*/) {}
  /// From any thread. Returns false if some of the bytes have been kept for `leftovers`.
  virtual bool write(std::size_t signal, std::size_t offset, std::span<const std::byte> bytes) = 0;
  /// The bytes that lie on pages which another process has a part of too.
  [[nodiscard]] virtual std::string leftovers() const { return {}; }
  /// Returns once everything that has been written is on the disk.
  virtual void sync() = 0;
  virtual void read(std::size_t signal, std::size_t offset, std::span<std::byte> to) const = 0;
};

/// Throws if the planes' shapes differ.
std::unique_ptr<Destination> one_array(const Task& task, const Workspace& workspace);
/// Throws if two planes would have the same name.
std::unique_ptr<Destination> file_for_each(const Task& task, const Workspace& workspace);

}  // namespace planeflow::cli
