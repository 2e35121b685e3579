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
  cmake_parse_arguments(PARSE_ARGV 1 test ALONE "" "")
  add_executable(${name} ${test_UNPARSED_ARGUMENTS})
  planeflow_configure(${name})
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE test_support)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
                       WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} PROPERTIES RUN_SERIAL ${test_ALONE})
endfunction()

file(GLOB engine_tests CONFIGURE_DEPENDS engine/*.cpp)
planeflow_test(engine_tests ${engine_tests})
planeflow_portable_sources(engine_tests engine/results_test.cu)
planeflow_test(allocation_tests allocation/allocation_test.cpp)
target_link_libraries(engine_tests PRIVATE rapidcheck nlohmann_json::nlohmann_json)

add_subdirectory(api)
if(PLANEFLOW_KERNELS)
  add_subdirectory(kernels)
endif()

if(PLANEFLOW_HAS_CUDA)
  # Some of these take all of the GPU's memory, or watch how much of it is free.
  planeflow_test(gpu_tests ALONE gpu/driver_test.cpp)
  planeflow_batch(gpu_tests gpu_tests.cu SOURCES gpu/cuda_test.cu gpu/thrust_test.cu)
  target_link_libraries(gpu_tests PRIVATE CUDA::cudart_static)
  target_link_options(gpu_tests PRIVATE LINKER:--wrap=cudaMalloc)
  if(PLANEFLOW_KERNELS)
    planeflow_test(start_tests gpu/start_test.cpp)
    target_link_libraries(start_tests PRIVATE planeflow::kernels CUDA::cudart_static)
  endif()
endif()

# Each case of misuse/does_not_compile.cpp, and what its compile error has to say.
set(number 0)
foreach(message "name it first" "not `auto`" "Items<const T> for an input" "must be bindings"
        "into const memory" "trivially copyable" "consume<T> calls" "name it first")
  math(EXPR number "${number} + 1")
  add_test(NAME CompileError.${number} COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only
    -fno-diagnostics-show-caret -DMISUSE=${number} -I${PROJECT_SOURCE_DIR}/pipeline/include
    ${CMAKE_CURRENT_SOURCE_DIR}/misuse/does_not_compile.cpp)
  set_tests_properties(CompileError.${number} PROPERTIES
    PASS_REGULAR_EXPRESSION "static assertion failed[^\n]*${message}")
endforeach()

if(PLANEFLOW_DATASETS)
  add_subdirectory(datasets)
  add_subdirectory(flac)
endif()
if(NOT PLANEFLOW_APPS)
  return()
endif()
add_library(test_faults MODULE commands/faults.cpp)
planeflow_configure(test_faults)
target_link_libraries(test_faults PRIVATE ${CMAKE_DL_LIBS})
add_executable(apply_recipe datasets/apply_recipe.cpp)
planeflow_configure(apply_recipe)
target_link_libraries(apply_recipe PRIVATE planeflow::datasets)

if(TARGET planeflow::mpi)
  add_executable(mpi_shares mpi/shares.cpp)
  planeflow_configure(mpi_shares)
  target_link_libraries(mpi_shares PRIVATE planeflow::mpi)
endif()

function(imports_numpy result python)
  execute_process(COMMAND ${python} -c "import numpy" RESULT_VARIABLE status ERROR_QUIET)
  if(status)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(PLANEFLOW_PYTHON python3 VALIDATOR imports_numpy REQUIRED DOC "A Python with NumPy")

add_subdirectory(released)
if(PLANEFLOW_PYTHON_PACKAGE)
  add_subdirectory(python)
endif()
add_test(NAME Layers COMMAND ${PLANEFLOW_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/layers.py)

# A test of CTest's for each method of each class.
file(GLOB modules CONFIGURE_DEPENDS commands/test_*.py)
foreach(path ${modules})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  cmake_path(GET path STEM module)
  file(STRINGS ${path} lines REGEX "^class |^    def test_")
  foreach(line ${lines})
    if(line MATCHES "^class ([A-Za-z]+)")
      set(class ${CMAKE_MATCH_1})
    elseif(line MATCHES "def (test_[a-z0-9_]+)")
      set(name ${class}.${CMAKE_MATCH_1})
      add_test(NAME ${name} COMMAND ${PLANEFLOW_PYTHON} -B -m unittest ${module}.${name}
               WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/commands)
      set_tests_properties(${name} PROPERTIES TIMEOUT 300 SKIP_REGULAR_EXPRESSION "OK \\(skipped"
                           ENVIRONMENT PLANEFLOW_BIN=${PROJECT_BINARY_DIR}/bin)
    endif()
  endforeach()
endforeach()
