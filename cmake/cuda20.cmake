# CMake 3.25 does not know nvcc's flag for C++20. In the cache, a project that uses planeflow can set
# CMAKE_CUDA_STANDARD to 20 too.
if(NOT CMAKE_CUDA20_STANDARD_COMPILE_OPTION)
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20 CACHE INTERNAL "")
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20 CACHE INTERNAL "")
endif()
