# Decides whether to build for CUDA, and sets PLANEFLOW_HAS_CUDA.

if(PLANEFLOW_CUDA STREQUAL "AUTO")
  find_package(CUDAToolkit 12 QUIET)
elseif(PLANEFLOW_CUDA)
  find_package(CUDAToolkit 12 REQUIRED)
endif()

if(NOT PLANEFLOW_CUDA OR NOT CUDAToolkit_FOUND)
  message(STATUS "planeflow: building the host back end only (no CUDA Toolkit 12 or later in use)")
  set(PLANEFLOW_HAS_CUDA OFF)
  return()
endif()
set(PLANEFLOW_HAS_CUDA ON)

if(NOT CMAKE_CUDA_COMPILER)
  # The Toolkit's installer does not put nvcc on the path.
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
endif()
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  # Machine code for Turing to Hopper, and PTX for whatever is newer.
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
endif()
enable_language(CUDA)
include(${CMAKE_CURRENT_LIST_DIR}/cuda20.cmake)
