find_package(nlohmann_json 3 REQUIRED)
find_package(TBB 2021 REQUIRED)
find_package(PNG REQUIRED)
include(${PROJECT_SOURCE_DIR}/cmake/sndfile.cmake)
if(NOT TARGET planeflow::sndfile)
  message(FATAL_ERROR "PLANEFLOW_DATASETS is on, but libsndfile was not found")
endif()

add_library(planeflow_datasets STATIC
  labels.cpp planes.cpp run.cpp signals.cpp summary.cpp tune.cpp
  ranks/collective.cpp
  readers/array_layout.cpp
  readers/catalog.cpp readers/discover.cpp readers/event_table.cpp readers/events.cpp
  readers/fields.cpp readers/formats.cpp readers/table_head.cpp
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
  PRIVATE TBB::tbb fmt::fmt PNG::PNG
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
planeflow_reader(table)
file(CONFIGURE OUTPUT readers.inc CONTENT "${readers}")
