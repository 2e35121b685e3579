#pragma once

// The boundary to the HDF5 library, for the reader and the writer.

#include <hdf5.h>

#include <filesystem>
#include <mutex>
#include <string>
#include <utility>

#include <planeflow/error.hpp>

#include "library.hpp"

// The header's constants would call the library, which is not linked.
#undef H5OPEN
#undef H5CHECK
#define H5OPEN
#define H5CHECK

/// A function or a variable of the library. Only within an `Hdf5Session`.
#define HDF5(name) PLANEFLOW_FROM(hdf5_library(), name)

namespace planeflow::datasets {

const Library& hdf5_library(const std::filesystem::path& user = {});

/// An open file, group, dataset, type or the like. It ends within the session that made it.
class Hdf5Id {
 public:
  explicit Hdf5Id(hid_t id) : id_(id) {}
  Hdf5Id(Hdf5Id&& other) noexcept : id_(std::exchange(other.id_, -1)) {}
  ~Hdf5Id();

  operator hid_t() const { return id_; }
  [[nodiscard]] hid_t release() { return std::exchange(id_, -1); }

 private:
  hid_t id_;
};

/// While it lives, this thread alone uses the library, and the library prints nothing. Not every
/// build of HDF5 has a lock of its own. A thread may start one session within another.
class Hdf5Session {
 public:
  enum class Use { read, write };

  /// Loads the library. Messages name `path`.
  Hdf5Session(std::filesystem::path path, Use use);
  Hdf5Session(const Hdf5Session&) = delete;
  Hdf5Session& operator=(const Hdf5Session&) = delete;
  ~Hdf5Session();

  /// Throws the library's cause if the result of a call is negative.
  template <class Result>
  Result check(Result result) const {  // NOLINT(modernize-use-nodiscard)
    if (result < 0) fail();
    return result;
  }
  [[nodiscard]] Hdf5Id own(hid_t id) const { return Hdf5Id(check(id)); }
  /// The settings to open a file without a lock: a scratch file, or one where there are no locks.
  [[nodiscard]] Hdf5Id file_access() const;

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  Use use_;
  std::unique_lock<std::recursive_mutex> lock_;
  /// How the program's own calls of the library report errors.
  H5E_auto2_t printer_ = nullptr;
  void* printer_data_ = nullptr;
};

}  // namespace planeflow::datasets
