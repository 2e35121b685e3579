find_package(TBB 2021 REQUIRED)
find_package(tomlplusplus 3 REQUIRED)
find_package(nlohmann_json 3 REQUIRED)
find_package(Threads REQUIRED)

add_library(planeflow_pipeline STATIC
  src/engine.cpp
  src/pipeline.cpp
  src/settings.cpp
  src/sizes.cpp
  src/host/host_backend.cpp
  src/host/pages.cpp
  src/host/threads.cpp
  src/io/config_file.cpp
  src/io/file.cpp
  src/io/npy_bindings.cpp
  src/io/npy_header.cpp
  src/io/npy_reader.cpp
  src/io/npy_writer.cpp
  src/plan/bindings.cpp
  src/plan/layout.cpp
  src/plan/overlaps.cpp
  src/plan/plan.cpp
  src/ranks/team.cpp
  src/report/diagnosis.cpp
  src/report/report.cpp
  src/report/timeline.cpp
  src/schedule/admit.cpp
  src/schedule/arena.cpp
  src/schedule/assign.cpp
  src/schedule/collect.cpp
  src/schedule/device_backend.cpp
  src/schedule/device_memory.cpp
  src/schedule/dispatcher.cpp
  src/schedule/drain.cpp
  src/schedule/fill.cpp
  src/schedule/isolate.cpp
  src/schedule/issue.cpp
  src/schedule/job_state.cpp
  src/schedule/lane_memory.cpp
  src/schedule/prepare.cpp
  src/staging/callback_store.cpp
  src/staging/copy.cpp
  src/staging/memory_store.cpp
  src/staging/pinned_memory.cpp
  src/staging/pins.cpp
  src/staging/ring.cpp
  src/tune/search.cpp
  src/tune/tune.cpp)
add_library(planeflow::pipeline ALIAS planeflow_pipeline)
planeflow_configure(planeflow_pipeline)
target_compile_features(planeflow_pipeline PUBLIC cxx_std_20)
planeflow_public_headers(planeflow_pipeline include)
target_include_directories(planeflow_pipeline PRIVATE src)
target_link_libraries(planeflow_pipeline PRIVATE
  TBB::tbb fmt::fmt tomlplusplus::tomlplusplus Threads::Threads
  $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

if(PLANEFLOW_HAS_CUDA)
  target_sources(planeflow_pipeline PRIVATE
    src/cuda/context.cpp src/cuda/device.cpp src/cuda/nvtx.cpp src/cuda/stream.cpp)
  target_link_libraries(planeflow_pipeline PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
else()
  target_sources(planeflow_pipeline PRIVATE src/cuda/absent.cpp)
endif()

add_subdirectory(src/probe)

# For this project's own transforms, programs and tests, which may use the private headers too.
add_library(planeflow_internals INTERFACE)
target_include_directories(planeflow_internals INTERFACE src)
target_link_libraries(planeflow_internals INTERFACE planeflow::pipeline TBB::tbb fmt::fmt)
