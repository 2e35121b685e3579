#include "readers/edf/edf_annotations.hpp"

#include <edflib.h>

#include <memory>
#include <mutex>

#include "library.hpp"
#include "refuse.hpp"

#define EDFLIB(name) PLANEFLOW_FROM(edf_library(), name)

namespace planeflow::datasets {
namespace {

const Library& edf_library(const std::filesystem::path& user = {}) {
  static const Library library(PLANEFLOW_EDF_FILE, PLANEFLOW_EDF_PACKAGE, user);
  return library;
}

/// EDFlib has one table of open files for all threads, and opens no file twice.
std::mutex edflib_mutex;

double edflib_seconds(long long time) { return static_cast<double>(time) / EDFLIB_TIME_DIMENSION; }

const char* edflib_cause(int code) {
  if (code == EDFLIB_FILE_IS_DISCONTINUOUS) return "EDFlib takes no file that is marked EDF+D";
  if (code != EDFLIB_FILE_CONTAINS_FORMAT_ERRORS) return "EDFlib cannot open it";
  return "it departs from the EDF+ standard, as a header with other letters than ASCII or a wrong "
         "number of records does";
}

}  // namespace

std::vector<Annotation> read_edf_annotations(const std::filesystem::path& path) {
  edf_library(path);
  const std::scoped_lock lock(edflib_mutex);
  const auto header = std::make_unique<edf_hdr_struct>();
  if (EDFLIB(edfopen_file_readonly)(path.c_str(), header.get(), EDFLIB_READ_ALL_ANNOTATIONS) != 0) {
    refuse_data("cannot read the annotations of {}: {}; give --events a table of them instead",
                path.string(), edflib_cause(header->filetype));
  }
  const auto close = [](const int* handle) { EDFLIB(edfclose_file)(*handle); };
  const std::unique_ptr<const int, decltype(close)> handle(&header->handle, close);
  std::vector<Annotation> all;
  edf_annotation_struct note{};
  for (int index = 0; index < header->annotations_in_file &&
                      EDFLIB(edf_get_annotation)(*handle, index, &note) == 0;
       ++index) {
    all.push_back({.seconds = edflib_seconds(note.onset), .text = note.annotation});
    if (note.duration[0] != '\0') all.back().duration = edflib_seconds(note.duration_l);
  }
  return all;
}

}  // namespace planeflow::datasets
