# Gives the target planeflow::fftw, if single-precision FFTW is there.
find_path(PLANEFLOW_FFTW_HEADERS fftw3.h)
find_library(PLANEFLOW_FFTW_LIBRARY fftw3f)
find_library(PLANEFLOW_FFTW_THREADS fftw3f_threads)
if(PLANEFLOW_FFTW_HEADERS AND PLANEFLOW_FFTW_LIBRARY AND PLANEFLOW_FFTW_THREADS
   AND NOT TARGET planeflow::fftw)
  add_library(planeflow::fftw INTERFACE IMPORTED GLOBAL)
  target_include_directories(planeflow::fftw INTERFACE ${PLANEFLOW_FFTW_HEADERS})
  target_link_libraries(planeflow::fftw INTERFACE ${PLANEFLOW_FFTW_THREADS} ${PLANEFLOW_FFTW_LIBRARY})
endif()
