# Builds the released programs against an installed planeflow.
# COMPONENTS lists the parts to ask for.
cmake_minimum_required(VERSION 3.25)
project(released_consumer CXX)

if(COMPONENTS)
  find_package(planeflow 0.1 REQUIRED COMPONENTS ${COMPONENTS})
else()
  find_package(planeflow 0.1 REQUIRED)
  set(COMPONENTS pipeline kernels)
endif()
foreach(part ${COMPONENTS})
  if(NOT TARGET planeflow::${part})
    message(FATAL_ERROR "the package lacks planeflow::${part}")
  endif()
endforeach()

enable_testing()
add_subdirectory(.. released)
