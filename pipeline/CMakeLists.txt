find_package(TBB 2021 REQUIRED)
find_package(tomlplusplus 3 REQUIRED)
find_package(nlohmann_json 3 REQUIRED)
find_package(Threads REQUIRED)

set(folders base device host io jobs plan pool report schedule stores)
list(TRANSFORM folders REPLACE ".+" "src/\\0/*.cpp")
file(GLOB sources CONFIGURE_DEPENDS src/*.cpp ${folders})
# No job waits for these, and they take long to optimise.
file(GLOB cold CONFIGURE_DEPENDS src/config/*.cpp src/tune/*.cpp src/report/report.cpp src/probe/result.cpp)
list(REMOVE_ITEM sources ${cold})
add_library(planeflow_pipeline STATIC ${sources} src/probe/host_rates.cpp src/probe/probe.cpp)
planeflow_batch(planeflow_pipeline cold.cpp SOURCES ${cold} OPTIONS -O0)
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
    src/cuda/context.cpp src/cuda/copy_kernels.cu src/cuda/device.cpp src/cuda/driver.cpp
    src/cuda/nvtx.cpp src/cuda/stream.cpp src/cuda/sum.cu src/probe/link_rates.cpp)
  # For lambdas in `elementwise`.
  target_compile_options(planeflow_pipeline INTERFACE
    $<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:--extended-lambda>)
  target_link_libraries(planeflow_pipeline PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
else()
  target_sources(planeflow_pipeline PRIVATE src/cuda/absent.cpp)
endif()

# For the tests, which may use the private headers too.
add_library(planeflow_internals INTERFACE)
target_include_directories(planeflow_internals INTERFACE src)
target_link_libraries(planeflow_internals INTERFACE planeflow::pipeline TBB::tbb fmt::fmt)
