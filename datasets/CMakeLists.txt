find_package(nlohmann_json 3 REQUIRED)
find_package(TBB 2021 REQUIRED)
find_package(PNG REQUIRED)
find_package(ZLIB REQUIRED)
include(${PROJECT_SOURCE_DIR}/cmake/sndfile.cmake)
if(NOT TARGET planeflow::sndfile)
  message(FATAL_ERROR "PLANEFLOW_DATASETS is on, but libsndfile was not found")
endif()

find_path(PLANEFLOW_DATE_HEADERS date/date.h REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  *.cpp events/*.cpp readers/*.cpp readers/*/*.cpp resume/*.cpp timeline/*.cpp writers/*.cpp writers/*/*.cpp)
add_library(planeflow_datasets STATIC)
add_library(planeflow::datasets ALIAS planeflow_datasets)
planeflow_configure(planeflow_datasets)
planeflow_public_headers(planeflow_datasets include)
target_include_directories(planeflow_datasets PRIVATE . ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(planeflow_datasets SYSTEM PRIVATE ${PLANEFLOW_DATE_HEADERS})
target_link_libraries(planeflow_datasets PUBLIC planeflow::kernels planeflow_ranks
  PRIVATE TBB::tbb fmt::fmt PNG::PNG ZLIB::ZLIB ${CMAKE_DL_LIBS}
          $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

# Registers the reader that defines NAME_format(), and links the libraries that follow.
macro(planeflow_reader name)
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
planeflow_loaded_library(FLAC libflac-dev FLAC/stream_decoder.h LIBRARY FLAC
  SOURCES readers/audio/flac_decoder.cpp)
planeflow_loaded_library(HDF5 libhdf5-dev hdf5.h LIBRARY hdf5_serial hdf5
  SOURCES hdf5_calls.cpp readers/arrays/hdf5.cpp readers/arrays/hdf5_conventions.cpp
          readers/arrays/hdf5_dataset.cpp readers/arrays/hdf5_file.cpp writers/hdf5_frame.cpp)
planeflow_loaded_library(MPG123 libmpg123-dev mpg123.h LIBRARY mpg123
  SOURCES readers/audio/mpeg_decoder.cpp)
planeflow_loaded_library(ZIP libzip-dev zip.h LIBRARY zip SOURCES readers/arrays/npz.cpp)
planeflow_loaded_library(ZSTD libzstd-dev zstd.h LIBRARY zstd SOURCES writers/zarr/compression.cpp)
file(CONFIGURE OUTPUT loaded_libraries.inc CONTENT "${loaded_libraries}")

# Only the readers and the PNG encoder loop over samples, and the rest is not worth much optimising.
set(per_sample ${sources})
list(FILTER per_sample INCLUDE REGEX "^readers/|^writers/png")
list(REMOVE_ITEM sources ${per_sample})
# GCC's optimiser suspects uninitialised values in std::optional and in date.h.
planeflow_batch(planeflow_datasets per_sample.cpp SOURCES ${per_sample}
  OPTIONS $<$<CONFIG:Release>:-O2> -ftree-vectorize
          $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
set(timeline ${sources})
list(FILTER timeline INCLUDE REGEX "^timeline/")
list(REMOVE_ITEM sources ${timeline})
planeflow_batch(planeflow_datasets timeline.cpp SOURCES ${timeline}
  OPTIONS $<$<CONFIG:Release>:-O2> $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
set(zarr ${sources})
list(FILTER zarr INCLUDE REGEX "zarr")
list(REMOVE_ITEM sources ${zarr})
planeflow_batch(planeflow_datasets zarr.cpp SOURCES ${zarr} OPTIONS $<$<CONFIG:Release>:-O1>)
planeflow_batch(planeflow_datasets per_plane.cpp SOURCES ${sources} ranks/collective.cpp
  OPTIONS $<$<CONFIG:Release>:-O1>)
