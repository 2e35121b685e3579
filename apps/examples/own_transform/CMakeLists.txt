# A project of its own, which needs only the installed package:
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.25)
project(own_transform CXX)
find_package(planeflow REQUIRED COMPONENTS datasets)

add_executable(correlogram correlogram.cpp)
target_link_libraries(correlogram PRIVATE planeflow::datasets)
