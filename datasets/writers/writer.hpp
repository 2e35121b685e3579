#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "planes.hpp"
#include "resume/workspace.hpp"

namespace planeflow::datasets {

/// One of the files that hold the planes.
struct OutputFile {
  /// Where it grows, in the workspace, and the name that it gets.
  std::filesystem::path unfinished;
  std::filesystem::path name;

  /// A run may have been killed while it gave the files their names.
  [[nodiscard]] const std::filesystem::path& present_path() const {
    return std::filesystem::exists(unfinished) ? unfinished : name;
  }
};

/// Gives the planes of a whole output back.
class PlaneReader {
 public:
  virtual ~PlaneReader() = default;
  virtual void read(std::size_t plane, std::size_t offset, std::span<std::byte> to) const = 0;
};

/// A timeline's chunks hold all rows of a few columns. So its plane is read so many columns at a
/// time, each row in turn. Any other plane is one strip.
inline std::size_t strip_width(const Planes& planes, std::size_t plane) {
  constexpr std::size_t strip_bytes = std::size_t{32} << 20U;
  const TimelineColumns* columns = planes.columns();
  if (columns == nullptr) return planes.shape(plane).columns;
  const std::size_t block = columns->block_width();
  return std::max<std::size_t>(strip_bytes / columns->column_bytes() / block, 1) * block;
}

/// How planes are stored: in one array, or each in a file of its own.
class Writer : public PlaneReader {
 public:
  // For the first rank.

  [[nodiscard]] virtual std::size_t file_count() const = 0;
  [[nodiscard]] virtual OutputFile file(std::size_t index) const = 0;
  /// Whether it is there in full, in the workspace or under its name.
  [[nodiscard]] virtual bool has_file(std::size_t index) const = 0;
  /// Makes room for all planes in the workspace, and harms none that is there.
  virtual void make_room() = 0;
  /// Whether the workspace has all of the data of `plane`, under the number that it had before.
  [[nodiscard]] virtual bool holds(std::size_t earlier_number, std::size_t plane) const = 0;
  /// False if what the workspace has under that number shows that `plane` had another shape, or, if
  /// the inputs are the `same`, that there was another number of planes.
  [[nodiscard]] virtual bool has_shape_of(std::size_t /*earlier_number*/, std::size_t /*plane*/,
                                          bool /*same*/) const {
    return true;
  }
  /// Gives these planes their new numbers, and frees what others took. Returns once that is synced.
  virtual void keep_only(const std::vector<Move>& kept) = 0;
  /// Writes and syncs what the ranks' `leftovers` gave.
  virtual void write_leftovers(const std::vector<std::string>& /*leftovers*/) {}
  /// Writes and syncs what belongs around the planes, once all are there. It may be called again.
  virtual void finish() {}

  // For all ranks.

  /// This process is going to write the planes from `first` to before `end`, or some of them.
  /// Other processes may write those before and after, if `shared`.
  virtual void claim(std::size_t first, std::size_t end, bool shared) = 0;
  /// From any thread. Returns false if some of the bytes have been kept for `leftovers`.
  virtual bool write(std::size_t plane, std::size_t offset, std::span<const std::byte> bytes) = 0;
  /// Returns once these planes are on the disk.
  virtual void sync(std::span<const std::size_t> planes) = 0;
  /// After the job. Syncs the planes for which `write` returned false, and gives their bytes that
  /// lie on pages which another process has a part of too.
  virtual std::string leftovers() { return {}; }
};

/// Whether an output of this name is an HDF5 file.
bool names_hdf5(const std::filesystem::path& name);

/// Of one array that holds all planes. Throws if their shapes differ.
std::vector<std::size_t> stacked_shape(const Planes& planes);

/// A .npy or an HDF5 file. Throws if the planes' shapes differ. The first two arguments must
/// outlive the result.
std::unique_ptr<Writer> one_array(const Planes& planes, const Workspace& workspace,
                                  const std::filesystem::path& name);
/// Throws if two planes would have the same name.
std::unique_ptr<Writer> file_for_each(const Planes& planes, const Workspace& workspace,
                                      const std::filesystem::path& folder);

}  // namespace planeflow::datasets
