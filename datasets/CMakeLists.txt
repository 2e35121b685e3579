find_package(nlohmann_json 3 REQUIRED)
find_package(TBB 2021 REQUIRED)
find_package(PNG REQUIRED)
find_package(ZLIB REQUIRED)
include(${PROJECT_SOURCE_DIR}/cmake/sndfile.cmake)
if(NOT TARGET planeflow::sndfile)
  message(FATAL_ERROR "PLANEFLOW_DATASETS is on, but libsndfile was not found")
endif()

add_library(planeflow_datasets STATIC
  absent.cpp inspect.cpp labels.cpp library.cpp planes.cpp run.cpp signals.cpp summary.cpp tune.cpp
  ranks/collective.cpp
  readers/annotations.cpp readers/array_layout.cpp readers/array_reader.cpp
  readers/array_signals.cpp readers/audio_container.cpp readers/audio_decoder.cpp
  readers/catalog.cpp readers/channels.cpp readers/column_scan.cpp readers/derived.cpp
  readers/discover.cpp readers/edf_header.cpp readers/event_table.cpp readers/events.cpp
  readers/fields.cpp readers/formats.cpp readers/gaps.cpp readers/input_file.cpp
  readers/known_formats.cpp readers/label_columns.cpp readers/labelled_rows.cpp
  readers/matlab_elements.cpp readers/mixed_kinds.cpp readers/recent.cpp readers/spool.cpp
  readers/stored_array.cpp
  readers/table_body.cpp readers/table_columns.cpp readers/table_head.cpp readers/table_rows.cpp
  readers/time_column.cpp readers/time_stamps.cpp
  resume/adopt.cpp resume/carry_over.cpp resume/ledger.cpp resume/parameters.cpp resume/record.cpp
  resume/workspace.cpp
  writers/canvas.cpp writers/description.cpp writers/plane_format.cpp writers/png.cpp
  writers/file_for_each.cpp writers/index.cpp writers/marks.cpp writers/one_array.cpp
  writers/output.cpp writers/paths.cpp writers/preview.cpp writers/thumbnail.cpp)
add_library(planeflow::datasets ALIAS planeflow_datasets)
planeflow_configure(planeflow_datasets)
planeflow_public_headers(planeflow_datasets include)
target_include_directories(planeflow_datasets PRIVATE . ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(planeflow_datasets PUBLIC planeflow::kernels planeflow_ranks
  PRIVATE TBB::tbb fmt::fmt PNG::PNG ZLIB::ZLIB ${CMAKE_DL_LIBS}
          $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

# Builds readers/NAME.cpp, which defines NAME_format(), and links the libraries that follow.
macro(planeflow_reader name)
  target_sources(planeflow_datasets PRIVATE readers/${name}.cpp)
  target_link_libraries(planeflow_datasets PRIVATE ${ARGN})
  string(APPEND readers "PLANEFLOW_READER(${name})\n")
endmacro()

set(readers "")
planeflow_reader(array)
planeflow_reader(audio planeflow::sndfile)
planeflow_reader(edf)
planeflow_reader(raw)
planeflow_reader(sigmf)
planeflow_reader(table)
planeflow_reader(variables)
file(CONFIGURE OUTPUT readers.inc CONTENT "${readers}")

include(${PROJECT_SOURCE_DIR}/cmake/loaded_libraries.cmake)
set(loaded_libraries "#pragma once\n")
planeflow_loaded_library(EDF libedf-dev edflib.h LIBRARY edf SOURCES readers/edf_annotations.cpp)
planeflow_loaded_library(HDF5 libhdf5-dev hdf5.h LIBRARY hdf5_serial hdf5
  SOURCES hdf5_calls.cpp readers/hdf5.cpp writers/hdf5_frame.cpp)
planeflow_loaded_library(MATIO libmatio-dev matio.h LIBRARY matio SOURCES readers/matlab.cpp)
planeflow_loaded_library(MPG123 libmpg123-dev mpg123.h LIBRARY mpg123
  SOURCES readers/mpeg_decoder.cpp)
planeflow_loaded_library(ZIP libzip-dev zip.h LIBRARY zip SOURCES readers/npz.cpp)
file(CONFIGURE OUTPUT loaded_libraries.inc CONTENT "${loaded_libraries}")
