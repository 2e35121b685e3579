# Gives the target planeflow::sndfile, if libsndfile is there.
find_path(PLANEFLOW_SNDFILE_HEADERS sndfile.h)
find_library(PLANEFLOW_SNDFILE_LIBRARY sndfile)
if(PLANEFLOW_SNDFILE_HEADERS AND PLANEFLOW_SNDFILE_LIBRARY AND NOT TARGET planeflow::sndfile)
  add_library(planeflow::sndfile INTERFACE IMPORTED GLOBAL)
  target_include_directories(planeflow::sndfile INTERFACE ${PLANEFLOW_SNDFILE_HEADERS})
  target_link_libraries(planeflow::sndfile INTERFACE ${PLANEFLOW_SNDFILE_LIBRARY})
endif()
