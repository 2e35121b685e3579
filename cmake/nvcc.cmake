# Asks nvcc what it can do.

# Sets `result` to a value for CMAKE_CUDA_ARCHITECTURES. `gpus` lists compute capabilities such as
# 86; if it is empty, the code is for every GPU from sm_75 on.
#
# PTX is only a last resort, because a driver that is older than nvcc refuses it.
function(planeflow_architectures result nvcc gpus)
  execute_process(COMMAND ${nvcc} --list-gpu-code OUTPUT_VARIABLE listing ERROR_QUIET)
  string(REGEX MATCHALL "[0-9]+" known "${listing}")
  list(SORT known COMPARE NATURAL)
  if(NOT gpus)
    # Machine code also runs on the later GPUs of its major version, but for a Jetson's sm_87. That
    # has the PTX of sm_80, and on Arm machine code too.
    set(chosen 75-real 80 90)
    if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
      list(APPEND chosen 87-real)
    endif()
    foreach(newer 100 120)
      if(newer IN_LIST known)
        list(APPEND chosen ${newer}-real)
      endif()
    endforeach()
  else()
    set(chosen "")
    foreach(gpu ${gpus})
      set(nearest 75)
      foreach(code ${known})
        if(code GREATER nearest AND code LESS_EQUAL gpu)
          set(nearest ${code})
        endif()
      endforeach()
      list(APPEND chosen ${nearest})
    endforeach()
    list(REMOVE_DUPLICATES chosen)
  endif()
  set(${result} ${chosen} PARENT_SCOPE)
endfunction()

# Sets `result` to the newest GCC that nvcc takes, if it refuses its host compiler as too new, and
# else to nothing. Further arguments go to nvcc.
function(planeflow_exceeded_gcc_limit result nvcc)
  separate_arguments(flags UNIX_COMMAND "$ENV{CUDAFLAGS} ${CMAKE_CUDA_FLAGS}")
  execute_process(COMMAND ${nvcc} ${flags} ${ARGN} -E -x cu /dev/null
                  OUTPUT_QUIET ERROR_VARIABLE complaint)
  set(${result} "" PARENT_SCOPE)
  if(complaint MATCHES "gcc versions later than ([0-9]+)")
    set(${result} ${CMAKE_MATCH_1} PARENT_SCOPE)
  endif()
endfunction()

# Sets `result` to the newest g++ from 12 up to `limit` that is installed and that nvcc takes, or to
# nothing.
function(planeflow_older_gcc result nvcc limit)
  set(${result} "" PARENT_SCOPE)
  foreach(version RANGE 12 ${limit})
    unset(planeflow_gcc)
    find_program(planeflow_gcc g++-${version} NO_CACHE)
    if(planeflow_gcc)
      planeflow_exceeded_gcc_limit(refused ${nvcc} -ccbin ${planeflow_gcc})
      if(NOT refused)
        set(${result} ${planeflow_gcc} PARENT_SCOPE)
      endif()
    endif()
  endforeach()
endfunction()
