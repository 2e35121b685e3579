find_package(CLI11 2 REQUIRED)
find_package(TBB 2021 REQUIRED)
find_package(nlohmann_json 3 REQUIRED)

add_executable(planeflow-bench host_cases.cpp planes.cpp system.cpp training_case.cpp)
# Nothing in these is timed.
planeflow_batch(planeflow-bench untimed.cpp SOURCES main.cpp suite.cpp OPTIONS -O0)
planeflow_configure(planeflow-bench)
target_include_directories(planeflow-bench PRIVATE .)
target_link_libraries(planeflow-bench PRIVATE
  planeflow::kernels frame CLI11::CLI11 fmt::fmt TBB::tbb nlohmann_json::nlohmann_json)
if(PLANEFLOW_HAS_CUDA)
  target_sources(planeflow-bench PRIVATE
    backend_cases.cpp host_memory_cases.cpp kernel_cases.cpp link.cpp main_rivals.cpp plane_cases.cpp
    ring_by_hand.cpp tuning_case.cpp by_hand/case.cpp by_hand/race.cpp)
  file(GLOB kernels CONFIGURE_DEPENDS *.cu by_hand/*.cu)
  planeflow_batch(planeflow-bench cases.cu SOURCES ${kernels})
  target_link_libraries(planeflow-bench PRIVATE CUDA::cudart_static)

  find_library(PLANEFLOW_BENCH_FLAC FLAC)
  if(PLANEFLOW_BENCH_FLAC)
    add_executable(files-alone files_alone.cpp)
    planeflow_configure(files-alone)
    target_link_libraries(files-alone PRIVATE
      planeflow::pipeline fmt::fmt CUDA::cudart_static ${PLANEFLOW_BENCH_FLAC})
  endif()
endif()

# The Python rivals lie beside the program, so that the folder can be copied to another machine.
file(GLOB scripts CONFIGURE_DEPENDS *.py)
foreach(script ${scripts})
  cmake_path(GET script FILENAME name)
  configure_file(${script} ${PROJECT_BINARY_DIR}/bin/bench/${name} COPYONLY)
endforeach()
