find_package(tomlplusplus 3 REQUIRED)
# Only its headers are used, so a program that links the library does not need Highway.
find_path(PLANEFLOW_HIGHWAY_HEADERS hwy/foreach_target.h REQUIRED)

add_library(planeflow_kernels STATIC built_in.cpp migration.cpp)
add_library(planeflow::kernels ALIAS planeflow_kernels)
planeflow_configure(planeflow_kernels)
target_include_directories(planeflow_kernels PRIVATE .)
target_include_directories(planeflow_kernels SYSTEM PRIVATE ${PLANEFLOW_HIGHWAY_HEADERS})
target_link_libraries(planeflow_kernels PUBLIC planeflow::pipeline
  PRIVATE fmt::fmt tomlplusplus::tomlplusplus)
target_compile_definitions(planeflow_kernels PRIVATE PLANEFLOW_HAS_SOXR=$<BOOL:${PLANEFLOW_HAS_SOXR}>)

if(PLANEFLOW_HAS_CUDA)
  target_link_libraries(planeflow_kernels PRIVATE CUDA::cufft CUDA::cudart_static)
endif()
if(PLANEFLOW_HAS_SOXR)
  target_link_libraries(planeflow_kernels PRIVATE planeflow::soxr)
endif()

# Builds a folder into the library. Its .cu files and those named cuda_*.cpp are built only with
# CUDA. built_in.cpp lists what a folder declares.
function(planeflow_kernel_folder name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp ${name}/*.cu)
  if(NOT PLANEFLOW_HAS_CUDA)
    list(FILTER sources EXCLUDE REGEX "(\\.cu|/cuda_[^/]*\\.cpp)$")
  endif()
  set(kernels ${sources})
  list(FILTER kernels INCLUDE REGEX "\\.cu$")
  set(cuda_sources ${cuda_sources} ${kernels} PARENT_SCOPE)
  list(FILTER sources EXCLUDE REGEX "\\.cu$")
  target_sources(planeflow_kernels PRIVATE ${sources})
  # These include themselves for each vector set.
  list(FILTER sources INCLUDE REGEX "simd\\.cpp$")
  set_source_files_properties(${sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  # They run far too slowly without the optimiser, but with a sanitizer too they compile slowly.
  if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
    set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -O3)
  endif()
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${name}/include)
    planeflow_public_headers(planeflow_kernels ${name}/include)
  endif()
endfunction()

foreach(folder common chain flac fft steps stored plan run)
  planeflow_kernel_folder(${folder})
endforeach()
foreach(folder identity context averaging filter_bank cwt scalogram spectrogram welch gaf
        recurrence mtf synchrosqueeze wigner ambiguity)
  planeflow_kernel_folder(transforms/${folder})
endforeach()
if(PLANEFLOW_HAS_CUDA)
  planeflow_batch(planeflow_kernels kernels.cu SOURCES ${cuda_sources})
endif()

# Without errno and traps the host loops can use vector instructions. No product is fused into a sum,
# since some results have to round as NumPy's do.
target_compile_options(planeflow_kernels PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-fno-math-errno;-fno-trapping-math;-ffp-contract=off>"
  $<$<COMPILE_LANGUAGE:CUDA>:--fmad=false>)
