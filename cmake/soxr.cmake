# Gives the target planeflow::soxr, if libsoxr is there.
find_path(PLANEFLOW_SOXR_HEADERS soxr.h)
find_library(PLANEFLOW_SOXR_LIBRARY soxr)
if(PLANEFLOW_SOXR_HEADERS AND PLANEFLOW_SOXR_LIBRARY AND NOT TARGET planeflow::soxr)
  add_library(planeflow::soxr INTERFACE IMPORTED GLOBAL)
  target_include_directories(planeflow::soxr INTERFACE ${PLANEFLOW_SOXR_HEADERS})
  target_link_libraries(planeflow::soxr INTERFACE ${PLANEFLOW_SOXR_LIBRARY})
endif()
