# What planeflow::mpi and planeflow::datasets both need. It needs neither MPI nor a file format.
add_library(planeflow_ranks STATIC launcher.cpp shares.cpp)
planeflow_configure(planeflow_ranks)
planeflow_public_headers(planeflow_ranks include)
target_include_directories(planeflow_ranks PRIVATE ..)
target_link_libraries(planeflow_ranks PUBLIC planeflow::pipeline PRIVATE ${CMAKE_DL_LIBS})

if(NOT PLANEFLOW_MPI OR NOT MPI_CXX_FOUND)
  return()
endif()

add_library(planeflow_mpi STATIC mpi/mpi.cpp mpi/mpi_ranks.cpp)
add_library(planeflow::mpi ALIAS planeflow_mpi)
planeflow_configure(planeflow_mpi)
planeflow_public_headers(planeflow_mpi mpi/include)
target_include_directories(planeflow_mpi PRIVATE ..)
target_link_libraries(planeflow_mpi PUBLIC planeflow_ranks MPI::MPI_CXX)

if(PLANEFLOW_DATASETS)
  add_library(planeflow-mpi MODULE mpi/module.cpp mpi/mpi_ranks.cpp)
  planeflow_configure(planeflow-mpi)
  target_include_directories(planeflow-mpi PRIVATE include)
  target_link_libraries(planeflow-mpi PRIVATE MPI::MPI_CXX)
endif()
