find_package(CLI11 2 REQUIRED)
find_package(nlohmann_json 3 REQUIRED)
find_package(PNG REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(SNDFILE REQUIRED IMPORTED_TARGET GLOBAL sndfile)

# A library, so that the tests can reach the parsers.
add_library(planeflow_cli STATIC
  inputs/array.cpp inputs/audio.cpp inputs/catalog.cpp inputs/discover.cpp inputs/fields.cpp
  inputs/table.cpp inputs/table_head.cpp
  outputs/file_for_each.cpp outputs/index.cpp outputs/ledger.cpp outputs/one_array.cpp
  outputs/output.cpp outputs/preview.cpp outputs/record.cpp outputs/workspace.cpp
  probe.cpp ranks.cpp task.cpp terminal.cpp transform.cpp tune.cpp)
planeflow_configure(planeflow_cli)
target_include_directories(planeflow_cli PUBLIC ..)
target_link_libraries(planeflow_cli
  PUBLIC planeflow_kernel_internals
  PRIVATE nlohmann_json::nlohmann_json PNG::PNG PkgConfig::SNDFILE ${CMAKE_DL_LIBS})

add_executable(planeflow main.cpp)
planeflow_configure(planeflow)
target_compile_definitions(planeflow PRIVATE PLANEFLOW_VERSION="${PROJECT_VERSION}")
target_link_libraries(planeflow PRIVATE planeflow_cli CLI11::CLI11)
# The MPI module lies beside the program.
set_target_properties(planeflow PROPERTIES BUILD_RPATH $ORIGIN)
# These run once, and take long to optimise.
set_source_files_properties(main.cpp probe.cpp PROPERTIES COMPILE_OPTIONS -O0)
