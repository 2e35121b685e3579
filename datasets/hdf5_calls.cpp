#include "hdf5_calls.hpp"

#include <cstdlib>

#include <planeflow/detail/file.hpp>

#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

std::recursive_mutex hdf5_mutex;

herr_t note_innermost(unsigned number, const H5E_error2_t* error, void* cause) {
  if (number == 0 && error->desc != nullptr) *static_cast<std::string*>(cause) = error->desc;
  return 0;
}

}  // namespace

const Library& hdf5_library(const std::filesystem::path& user) {
  static const Library library(PLANEFLOW_HDF5_FILE, PLANEFLOW_HDF5_PACKAGE, user);
  return library;
}

Hdf5Id::~Hdf5Id() {
  if (id_ >= 0) HDF5(H5Idec_ref)(id_);
}

Hdf5Session::Hdf5Session(std::filesystem::path path, Use use)
    : path_(std::move(path)), use_(use), lock_(hdf5_mutex) {
  hdf5_library(path_);
  // At exit the library would print about whatever a damaged file has left open.
  [[maybe_unused]] static const herr_t once = HDF5(H5dont_atexit)();
  check(HDF5(H5open)());
  HDF5(H5Eget_auto2)(H5E_DEFAULT, &printer_, &printer_data_);
  HDF5(H5Eset_auto2)(H5E_DEFAULT, nullptr, nullptr);
}

Hdf5Session::~Hdf5Session() { HDF5(H5Eset_auto2)(H5E_DEFAULT, printer_, printer_data_); }

Hdf5Id Hdf5Session::file_access() const {
  Hdf5Id access = own(HDF5(H5Pcreate)(HDF5(H5P_CLS_FILE_ACCESS_ID_g)));
  check(HDF5(H5Pset_file_locking)(access, false, true));
  return access;
}

void Hdf5Session::fail() const {
  std::string cause = "the library gives no cause";
  HDF5(H5Ewalk2)(H5E_DEFAULT, H5E_WALK_UPWARD, note_innermost, &cause);
  const char* action = use_ == Use::read ? "read" : "write";
  constexpr std::string_view mark = "errno = ";
  if (const std::size_t at = cause.find(mark); at != std::string::npos) {
    const long code = std::strtol(&cause[at + mark.size()], nullptr, 10);
    detail::throw_io_error(action, path_, static_cast<int>(code));
  }
  if (cause.starts_with("truncated file")) cause = "it is cut short";
  throw Error(use_ == Use::read ? Error::Kind::invalid_data : Error::Kind::io,
              fmt::format("cannot {} {} as HDF5: {}", action, path_.string(), cause));
}

}  // namespace planeflow::datasets
