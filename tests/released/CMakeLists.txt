# Part of planeflow's own build, and of consumer/, which finds the installed package.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
set(stored ${CMAKE_CURRENT_SOURCE_DIR}/stored/a94b0bf)

function(released_program name source library)
  add_executable(released_${name} programs/${source})
  target_compile_options(released_${name} PRIVATE -O0)
  target_link_libraries(released_${name} PRIVATE planeflow::${library})
endfunction()

function(released_test name)
  add_test(NAME Released.${name} COMMAND ${ARGN})
  set_tests_properties(Released.${name} PROPERTIES TIMEOUT 300)
endfunction()

if(NOT CUDA IN_LIST languages)
  set_source_files_properties(programs/stages.cu PROPERTIES LANGUAGE CXX)
endif()
released_program(engine engine.cpp pipeline)
released_test(EngineProgram released_engine ${stored})
released_program(stages stages.cu pipeline)
released_test(StagesProgram released_stages)

if(TARGET planeflow::kernels)
  released_program(transforms transforms.cpp kernels)
  released_test(TransformsProgram released_transforms ${stored})
endif()

if(TARGET planeflow::mpi)
  # Open MPI, kept on this machine.
  set(mpirun mpirun -n 2 --allow-run-as-root --oversubscribe --bind-to none --mca pml ob1
             --mca btl self,vader --mca oob_tcp_if_include lo)
  released_program(ranks ranks.cpp mpi)
  released_test(RanksProgram ${mpirun} $<TARGET_FILE:released_ranks>)
endif()

if(NOT TARGET planeflow OR NOT PLANEFLOW_PYTHON)
  return()
endif()
list(JOIN mpirun " " mpirun)
foreach(class flags.Planes flags.Inputs flags.Outputs flags.Settings flags.Statuses flags.Ranks
              resume.Unfinished 85030bd.StoredWork)
  string(REGEX REPLACE ".*\\." "" name ${class})
  released_test(${name} ${PLANEFLOW_PYTHON} -B -m unittest test_${class})
  set_tests_properties(Released.${name} PROPERTIES
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/commands SKIP_REGULAR_EXPRESSION "OK \\(skipped"
    ENVIRONMENT "PLANEFLOW_COMMAND=$<TARGET_FILE:planeflow>;PLANEFLOW_MPIRUN=${mpirun}")
endforeach()
