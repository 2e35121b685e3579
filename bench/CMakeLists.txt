find_package(CLI11 2 REQUIRED)
find_package(TBB 2021 REQUIRED)
find_package(nlohmann_json 3 REQUIRED)

add_executable(planeflow-bench
  host_cases.cpp main.cpp planes.cpp suite.cpp system.cpp training_case.cpp)
planeflow_configure(planeflow-bench)
target_include_directories(planeflow-bench PRIVATE .)
target_link_libraries(planeflow-bench PRIVATE
  planeflow::kernels frame CLI11::CLI11 fmt::fmt TBB::tbb nlohmann_json::nlohmann_json)
if(PLANEFLOW_HAS_CUDA)
  target_sources(planeflow-bench PRIVATE
    frame_case.cu link.cpp main_rivals.cpp plane_cases.cpp producers_case.cu tiny_case.cu
    tuning_case.cpp vector_cases.cu workloads.cu
    backend_cases.cpp host_memory_cases.cpp ring_by_hand.cpp
    by_hand/case.cpp by_hand/copies.cu by_hand/cub_jobs.cu by_hand/live.cu by_hand/race.cpp
    by_hand/reduction.cu kernel_cases.cpp)
  target_link_libraries(planeflow-bench PRIVATE CUDA::cudart_static)
endif()
# Nothing in these is timed.
set_source_files_properties(main.cpp suite.cpp PROPERTIES COMPILE_OPTIONS -O0)

# The Python rivals lie beside the program, so that the folder can be copied to another machine.
file(GLOB scripts CONFIGURE_DEPENDS *.py)
foreach(script ${scripts})
  cmake_path(GET script FILENAME name)
  configure_file(${script} ${PROJECT_BINARY_DIR}/bin/bench/${name} COPYONLY)
endforeach()
