# The libraries of the file formats are not linked. Each is loaded when a file first needs it, so
# that a program starts as fast without them, and runs on a machine that lacks them.

# Looks for `header` and a LIBRARY, without which the SOURCES leave the list `sources`.
# `loaded_libraries` gets the macros PLANEFLOW_HAS_<NAME>, PLANEFLOW_<NAME>_PACKAGE and
# PLANEFLOW_<NAME>_FILE, which is the library's path under its versioned name, which fixes the layout
# of its structs.
function(planeflow_loaded_library name package header)
  cmake_parse_arguments(PARSE_ARGV 3 its "" "" "LIBRARY;SOURCES")
  find_path(PLANEFLOW_${name}_HEADERS ${header} PATH_SUFFIXES hdf5/serial)
  find_library(PLANEFLOW_${name}_LIBRARY NAMES ${its_LIBRARY})
  set(file "")
  if(PLANEFLOW_${name}_HEADERS AND PLANEFLOW_${name}_LIBRARY)
    file(REAL_PATH ${PLANEFLOW_${name}_LIBRARY} real)
    execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${real} OUTPUT_VARIABLE contents ERROR_QUIET)
    if(contents MATCHES "SONAME +([^\n ]+)")
      cmake_path(REPLACE_FILENAME real ${CMAKE_MATCH_1} OUTPUT_VARIABLE file)
    endif()
  endif()
  if(file AND SKBUILD)
    # An empty module that links the library, so that auditwheel puts a copy into the wheel. Whoever
    # loads the module gets the library's symbols.
    string(TOLOWER planeflow-${name} module)
    file(CONFIGURE OUTPUT empty.cpp CONTENT "")
    add_library(${module} MODULE ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
    target_link_libraries(${module} PRIVATE -Wl,--no-as-needed ${file})
    set_target_properties(${module} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
    add_dependencies(planeflow_datasets ${module})
    install(TARGETS ${module} DESTINATION planeflow COMPONENT python)
    set(file $ORIGIN/lib${module}.so)
  endif()
  if(file)
    set(found 1)
    target_include_directories(planeflow_datasets SYSTEM PRIVATE ${PLANEFLOW_${name}_HEADERS})
  else()
    set(found 0)
    list(REMOVE_ITEM sources ${its_SOURCES})
    set(sources ${sources} PARENT_SCOPE)
    message(STATUS "planeflow: no ${package}, so the files that need it are refused")
  endif()
  set(loaded_libraries "${loaded_libraries}#define PLANEFLOW_HAS_${name} ${found}\n\
#define PLANEFLOW_${name}_FILE \"${file}\"\n#define PLANEFLOW_${name}_PACKAGE \"${package}\"\n" PARENT_SCOPE)
endfunction()
