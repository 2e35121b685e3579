# Part of planeflow's own build, and of consumer/, which finds the installed package.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_UNITY_BUILD OFF)
# These files cannot follow a linter's later rules.
set(CMAKE_EXPORT_COMPILE_COMMANDS OFF)
get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
set(stored ${CMAKE_CURRENT_SOURCE_DIR}/stored)
add_custom_target(released_tests)

function(released_program name source library)
  add_executable(released_${name} programs/${source})
  target_compile_options(released_${name} PRIVATE -O0)
  target_link_libraries(released_${name} PRIVATE planeflow::${library})
  add_dependencies(released_tests released_${name})
endfunction()

function(released_test name)
  add_test(NAME Released.${name} COMMAND ${ARGN})
  set_tests_properties(Released.${name} PROPERTIES TIMEOUT 300)
endfunction()

# Compiles each header as the only one of a file.
function(released_headers library)
  foreach(header ${ARGN})
    string(REGEX REPLACE "\\.hpp$" .cpp source alone/${header})
    string(REGEX REPLACE "\\.cuh$" .cu source ${source})
    file(CONFIGURE OUTPUT ${source} CONTENT "#include <planeflow/${header}>\n")
    list(APPEND sources ${CMAKE_CURRENT_BINARY_DIR}/${source})
  endforeach()
  add_library(released_${library}_headers OBJECT ${sources})
  target_link_libraries(released_${library}_headers PRIVATE planeflow::${library})
  add_dependencies(released_tests released_${library}_headers)
endfunction()

if(CUDA IN_LIST languages)
  set(cuda_headers thrust.cuh)
else()
  set_source_files_properties(programs/stages.cu PROPERTIES LANGUAGE CXX)
endif()
released_headers(pipeline bindings.hpp chunk.hpp config.hpp elementwise.hpp error.hpp float16.hpp
  items.hpp memory.hpp npy.hpp pipeline.hpp planeflow.hpp report.hpp stage.hpp tune.hpp
  ${cuda_headers})
released_program(engine engine.cpp pipeline)
released_test(EngineProgram released_engine ${stored})
released_program(stages stages.cu pipeline)
released_test(StagesProgram released_stages)

if(TARGET planeflow::kernels)
  released_headers(kernels gaf.hpp generate.hpp recurrence.hpp scalogram.hpp spectrogram.hpp)
  released_program(transforms transforms.cpp kernels)
  released_test(TransformsProgram released_transforms ${stored})
endif()

if(TARGET planeflow::mpi)
  # Open MPI, kept on this machine.
  set(mpirun mpirun -n 2 --allow-run-as-root --oversubscribe --bind-to none --mca pml ob1
             --mca btl self,vader --mca oob_tcp_if_include lo)
  released_headers(mpi mpi.hpp)
  released_program(ranks ranks.cpp mpi)
  released_test(RanksProgram ${mpirun} $<TARGET_FILE:released_ranks>)
endif()

released_test(FilesAreUnchanged ${CMAKE_COMMAND} -E chdir ${CMAKE_CURRENT_SOURCE_DIR}
              sha256sum --check --quiet --strict SHA256SUMS)

if(NOT TARGET planeflow OR NOT PLANEFLOW_PYTHON)
  return()
endif()
add_dependencies(released_tests planeflow)
if(TARGET planeflow-mpi)
  add_dependencies(released_tests planeflow-mpi)
endif()
list(JOIN mpirun " " mpirun)
foreach(class flags.Planes flags.Inputs flags.Outputs flags.Settings flags.Statuses flags.Ranks
              resume.Unfinished)
  string(REGEX REPLACE ".*\\." "" name ${class})
  released_test(${name} ${PLANEFLOW_PYTHON} -B -m unittest test_${class})
  set_tests_properties(Released.${name} PROPERTIES
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/commands SKIP_REGULAR_EXPRESSION "OK \\(skipped"
    ENVIRONMENT "PLANEFLOW_COMMAND=$<TARGET_FILE:planeflow>;PLANEFLOW_MPIRUN=${mpirun}")
endforeach()
