# A test of CTest's for each class, since importing PyTorch takes seconds.
file(GLOB modules CONFIGURE_DEPENDS test_*.py)
foreach(path ${modules})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  cmake_path(GET path STEM module)
  file(STRINGS ${path} lines REGEX "^class .*Case\\):$")
  foreach(line ${lines})
    string(REGEX REPLACE "^class ([A-Za-z]+).*" "\\1" class "${line}")
    add_test(NAME Python.${class} COMMAND ${Python_EXECUTABLE} -m unittest -v ${module}.${class}
             WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    set_tests_properties(Python.${class} PROPERTIES
      TIMEOUT 600 SKIP_REGULAR_EXPRESSION "OK \\(skipped"
      ENVIRONMENT "PLANEFLOW_BIN=${PROJECT_BINARY_DIR}/bin;PYTHONPATH=${PROJECT_BINARY_DIR}/python")
  endforeach()
endforeach()
