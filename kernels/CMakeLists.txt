add_library(planeflow_kernels STATIC common/commands.cpp common/generate.cpp common/host_finish.cpp common/host_support.cpp
  common/stages.cpp)
add_library(planeflow::kernels ALIAS planeflow_kernels)
planeflow_configure(planeflow_kernels)
planeflow_public_headers(planeflow_kernels common/include)
target_include_directories(planeflow_kernels PRIVATE . ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(planeflow_kernels PUBLIC planeflow::pipeline
  PRIVATE $<BUILD_INTERFACE:planeflow_internals>)
target_compile_definitions(planeflow_kernels PRIVATE PLANEFLOW_HAS_FFTW=$<BOOL:${PLANEFLOW_HAS_FFTW}>)

if(PLANEFLOW_HAS_CUDA)
  target_sources(planeflow_kernels PRIVATE common/cuda_fft.cpp common/cuda_finish.cu)
  target_link_libraries(planeflow_kernels PRIVATE CUDA::cufft CUDA::cudart_static)
endif()
if(PLANEFLOW_HAS_FFTW)
  target_sources(planeflow_kernels PRIVATE common/host_fft.cpp)
  target_link_libraries(planeflow_kernels PRIVATE planeflow::fftw)
endif()

# Builds the folder of this name into the library, and gives the command line its subcommand.
# Its .cu files are built only with CUDA, and a file named fftw.cpp only with FFTW.
macro(planeflow_transform name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp ${name}/*.cu)
  if(NOT PLANEFLOW_HAS_CUDA)
    list(FILTER sources EXCLUDE REGEX "\\.cu$")
  endif()
  if(NOT PLANEFLOW_HAS_FFTW)
    list(FILTER sources EXCLUDE REGEX "/fftw\\.cpp$")
  endif()
  target_sources(planeflow_kernels PRIVATE ${sources})
  planeflow_public_headers(planeflow_kernels ${name}/include)
  string(APPEND registered "PLANEFLOW_TRANSFORM(${name})\n")
endmacro()

set(registered "")
planeflow_transform(scalogram)
planeflow_transform(spectrogram)
planeflow_transform(gaf)
planeflow_transform(recurrence)
file(CONFIGURE OUTPUT transforms.inc CONTENT "${registered}")

# Without errno and traps the host loops can use vector instructions. No product is fused into a sum,
# since some results have to round as NumPy's do.
target_compile_options(planeflow_kernels PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-fno-math-errno;-fno-trapping-math;-ffp-contract=off>"
  $<$<COMPILE_LANGUAGE:CUDA>:--fmad=false>)

add_library(planeflow_kernel_internals INTERFACE)
target_include_directories(planeflow_kernel_internals INTERFACE .)
target_link_libraries(planeflow_kernel_internals INTERFACE planeflow::kernels planeflow_internals)
