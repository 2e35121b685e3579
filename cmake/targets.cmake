# What every target of this project gets. None of it reaches the targets of a project that uses it.
function(planeflow_configure target)
  set_target_properties(${target} PROPERTIES
    CXX_STANDARD 20 CXX_STANDARD_REQUIRED ON CXX_EXTENSIONS OFF CXX_SCAN_FOR_MODULES OFF
    CUDA_STANDARD 20 CUDA_RUNTIME_LIBRARY Static
    POSITION_INDEPENDENT_CODE ON
    UNITY_BUILD ${PLANEFLOW_UNITY} UNITY_BUILD_BATCH_SIZE 0
    COMPILE_WARNING_AS_ERROR ${PLANEFLOW_WERROR})
  # Designated initialisers leave fields at their defaults on purpose.
  set(warnings -Wall -Wextra -Wno-missing-field-initializers)
  # In a unity batch, GCC takes each source for a header.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:$<$<COMPILE_LANGUAGE:CXX>:-Wno-subobject-linkage>>)
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX>:${warnings};-Wpedantic;-Wshadow;-Wconversion>"
    "$<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda;-Xcompiler=$<JOIN:${warnings},$<COMMA>>>")
  target_compile_definitions(${target} PRIVATE PLANEFLOW_HAS_CUDA=$<BOOL:${PLANEFLOW_HAS_CUDA}>)
endfunction()

# Adds .cu files that also compile as plain C++, for the host back end alone.
function(planeflow_portable_sources target)
  target_sources(${target} PRIVATE ${ARGN})
  if(NOT PLANEFLOW_HAS_CUDA)
    set_source_files_properties(${ARGN} PROPERTIES LANGUAGE CXX)
  endif()
endfunction()

# Adds SOURCES of one language that are compiled as the one file NAME, with OPTIONS. CMake's own
# unity batches cannot have options, and before 3.31 take no CUDA.
function(planeflow_batch target name)
  cmake_parse_arguments(PARSE_ARGV 2 batch "" "" "SOURCES;OPTIONS")
  set(sources "")
  foreach(source ${batch_SOURCES})
    cmake_path(ABSOLUTE_PATH source)
    list(APPEND sources ${source})
  endforeach()
  if(PLANEFLOW_UNITY)
    list(TRANSFORM sources REPLACE ".+" "#include \"\\0\"\n")
    string(JOIN "" includes ${sources})
    set(sources ${CMAKE_CURRENT_BINARY_DIR}/${name})
    file(CONFIGURE OUTPUT ${sources} CONTENT "@includes@" @ONLY)
  endif()
  target_sources(${target} PRIVATE ${sources})
  set_source_files_properties(${sources} PROPERTIES
    SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS "${batch_OPTIONS}")
endfunction()

# Gives a library a folder of public headers, which is installed with it.
function(planeflow_public_headers target folder)
  target_include_directories(${target} PUBLIC
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/${folder}>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  if(PLANEFLOW_INSTALL)
    install(DIRECTORY ${folder}/ TYPE INCLUDE)
  endif()
endfunction()
