# What people hold and pass: other libraries' containers, their own streams and their own memory.

find_package(Eigen3 3.3 REQUIRED NO_MODULE)
planeflow_test(api_tests ranges_test.cpp)
target_link_libraries(api_tests PRIVATE Eigen3::Eigen)

set(headers ${PROJECT_SOURCE_DIR}/pipeline/include)
set(misuse ${PROJECT_SOURCE_DIR}/tests/misuse)
get_target_property(eigen_headers Eigen3::Eigen INTERFACE_INCLUDE_DIRECTORIES)
add_test(NAME CompileError.EigenTemporary COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only
  -fno-diagnostics-show-caret -I${headers} -isystem ${eigen_headers} ${misuse}/eigen_temporary.cpp)
set_tests_properties(CompileError.EigenTemporary PROPERTIES
  PASS_REGULAR_EXPRESSION "static assertion failed[^\n]*name it first")

if(NOT PLANEFLOW_HAS_CUDA)
  return()
endif()

planeflow_test(api_cuda_tests)
planeflow_batch(api_cuda_tests api_tests.cu SOURCES streams_test.cu containers_test.cu)
target_link_libraries(api_cuda_tests PRIVATE CUDA::cudart_static)
if(PLANEFLOW_KERNELS)
  target_sources(api_cuda_tests PRIVATE generate_test.cpp)
  target_link_libraries(api_cuda_tests PRIVATE planeflow::kernels)
endif()

# Installed headers are system headers, in which nvcc hides its warnings.
set(nvcc ${CMAKE_CUDA_COMPILER} -std=c++20 -arch=sm_75 -isystem ${headers})
if(CMAKE_CUDA_HOST_COMPILER)
  list(APPEND nvcc -ccbin ${CMAKE_CUDA_HOST_COMPILER})
endif()
foreach(functor ForBoth HostOnly)
  add_test(NAME Functor.${functor}
           COMMAND ${nvcc} -DFUNCTOR=${functor} -c ${misuse}/functor.cu -o ${functor}.o)
endforeach()
set_tests_properties(Functor.HostOnly PROPERTIES
  PASS_REGULAR_EXPRESSION "error[^\n]*calling a __host__ function[^\n]*HostOnly")
