# Decides whether to build for CUDA, and sets PLANEFLOW_HAS_CUDA.

include(${CMAKE_CURRENT_LIST_DIR}/nvcc.cmake)
set(PLANEFLOW_GPUS "" CACHE STRING "Compile only for these compute capabilities, such as 86;120")
set(PLANEFLOW_HAS_CUDA OFF)
unset(PLANEFLOW_MISSING_GCC CACHE)

if(PLANEFLOW_CUDA STREQUAL "AUTO")
  find_package(CUDAToolkit 12 QUIET)
elseif(PLANEFLOW_CUDA)
  find_package(CUDAToolkit 12 REQUIRED)
endif()

if(NOT PLANEFLOW_CUDA OR NOT CUDAToolkit_FOUND)
  message(STATUS "planeflow: building the host back end only (no CUDA Toolkit 12 or later in use)")
  return()
endif()

if(CMAKE_CUDA_COMPILER)
  set(nvcc ${CMAKE_CUDA_COMPILER})
else()
  # The Toolkit's installer does not put nvcc on the path.
  set(nvcc ${CUDAToolkit_NVCC_EXECUTABLE})
endif()

# A host compiler that the user or an enclosing project has chosen stays.
if(NOT CMAKE_CUDA_COMPILER_LOADED AND NOT CMAKE_CUDA_HOST_COMPILER AND NOT DEFINED ENV{CUDAHOSTCXX})
  planeflow_exceeded_gcc_limit(gcc_limit ${nvcc})
  if(gcc_limit)
    planeflow_older_gcc(older_gcc ${nvcc} ${gcc_limit})
    set(cause "CUDA ${CUDAToolkit_VERSION} takes no GCC later than ${gcc_limit}")
    set(remedy "Install g++-${gcc_limit} or a later CUDA Toolkit, and configure again.")
    if(older_gcc)
      message(STATUS "planeflow: ${cause}, so nvcc uses ${older_gcc}")
      set(CMAKE_CUDA_HOST_COMPILER ${older_gcc})
    elseif(PLANEFLOW_CUDA STREQUAL "AUTO")
      message(WARNING "planeflow: building the host back end only, because ${cause}. ${remedy}")
      # scripts/setup.sh installs it.
      set(PLANEFLOW_MISSING_GCC g++-${gcc_limit} CACHE INTERNAL "")
      return()
    else()
      message(FATAL_ERROR "PLANEFLOW_CUDA is on, but ${cause}. ${remedy}")
    endif()
  endif()
endif()

set(PLANEFLOW_HAS_CUDA ON)
set(CMAKE_CUDA_COMPILER ${nvcc})
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  planeflow_architectures(CMAKE_CUDA_ARCHITECTURES ${nvcc} "${PLANEFLOW_GPUS}")
endif()
enable_language(CUDA)
include(${CMAKE_CURRENT_LIST_DIR}/cuda20.cmake)
