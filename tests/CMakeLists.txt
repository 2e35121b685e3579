find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
find_package(nlohmann_json 3 REQUIRED)
include(GoogleTest)

add_library(test_support OBJECT
  support/main.cpp support/rig.cpp support/simulated_device.cpp support/workload.cpp)
planeflow_portable_sources(test_support support/mix.cu)
planeflow_configure(test_support)
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC planeflow_internals GTest::gtest)

# The tests' own code is not worth optimising: that would take longer than it saves.
function(planeflow_test name)
  add_executable(${name} ${ARGN})
  planeflow_configure(${name})
  target_compile_options(${name} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0> $<$<COMPILE_LANGUAGE:CUDA>:-O0>)
  target_link_libraries(${name} PRIVATE test_support)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
                       WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()

file(GLOB engine_tests CONFIGURE_DEPENDS engine/*.cpp)
planeflow_test(engine_tests ${engine_tests})
target_link_libraries(engine_tests PRIVATE rapidcheck nlohmann_json::nlohmann_json)

if(PLANEFLOW_KERNELS)
  planeflow_test(kernel_tests kernels/generate_test.cpp kernels/reference_test.cpp)
  target_link_libraries(kernel_tests PRIVATE planeflow_kernel_internals nlohmann_json::nlohmann_json)
endif()

if(PLANEFLOW_HAS_CUDA)
  planeflow_test(gpu_tests gpu/cuda_test.cu gpu/thrust_test.cu)
  target_link_options(gpu_tests PRIVATE LINKER:--wrap=cudaMalloc)
endif()
