# The Python package. It is put together in the build folder's python/, where the tests import it.
# Only pip installs it.

if(NOT PLANEFLOW_DATASETS)
  message(FATAL_ERROR "PLANEFLOW_PYTHON_PACKAGE needs PLANEFLOW_DATASETS")
endif()
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
             OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir COMMAND_ERROR_IS_FATAL ANY
                OUTPUT_VARIABLE nanobind_DIR OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind 2.9 CONFIG REQUIRED)

nanobind_add_module(planeflow_python STABLE_ABI NB_SUPPRESS_WARNINGS
  src/bindings.cpp src/chains.cpp src/files.cpp src/gil.cpp src/jobs.cpp src/module.cpp
  src/plans.cpp src/runs.cpp src/streams.cpp)
# nanobind's own sources are not for the linter.
get_directory_property(theirs BUILDSYSTEM_TARGETS)
list(FILTER theirs INCLUDE REGEX "^nanobind")
set_target_properties(${theirs} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
planeflow_configure(planeflow_python)
target_link_libraries(planeflow_python PRIVATE planeflow::datasets)
target_compile_definitions(planeflow_python PRIVATE PLANEFLOW_VERSION="${PROJECT_VERSION}")
# Other modules of the process have a CUDA runtime of their own.
target_link_options(planeflow_python PRIVATE LINKER:--exclude-libs,ALL)
# A RUNPATH would hide the interpreter's own RPATH. Under conda the system's libstdc++ would then be
# loaded, which is too old for a PyTorch that is imported later.
target_link_options(planeflow_python PRIVATE LINKER:--disable-new-dtags)

set(package ${PROJECT_BINARY_DIR}/python/planeflow)
set_target_properties(planeflow_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS planeflow/*.py)
foreach(module ${modules})
  cmake_path(GET module FILENAME name)
  file(CREATE_LINK ${module} ${package}/${name} SYMBOLIC)
endforeach()

# A wheel brings the command, beside the module.
set(programs planeflow_python)
if(SKBUILD)
  list(APPEND programs planeflow)
endif()

if(PLANEFLOW_HAS_CUDA)
  add_library(planeflow_lazy_cufft OBJECT src/lazy_cufft.cpp)
  planeflow_configure(planeflow_lazy_cufft)
  set_target_properties(planeflow_lazy_cufft PROPERTIES CXX_VISIBILITY_PRESET hidden)
  target_compile_definitions(planeflow_lazy_cufft PRIVATE
    PLANEFLOW_CUDA_MAJOR=${CUDAToolkit_VERSION_MAJOR})
  target_link_libraries(planeflow_lazy_cufft PRIVATE planeflow::pipeline CUDA::toolkit fmt::fmt)
  foreach(program ${programs})
    target_link_libraries(${program} PRIVATE planeflow_lazy_cufft)
    target_link_options(${program} PRIVATE LINKER:--as-needed)
  endforeach()
  # Where the wheels for CUDA 13 and for CUDA 12 put cuFFT.
  set(nvidia $ORIGIN/../nvidia/cu${CUDAToolkit_VERSION_MAJOR}/lib $ORIGIN/../nvidia/cufft/lib)
  set_target_properties(${programs} PROPERTIES
    INSTALL_RPATH "${nvidia}" INSTALL_RPATH_USE_LINK_PATH ON)
elseif(SKBUILD)
  message(WARNING "planeflow: there is no nvcc in use, so this package will run on the host only")
endif()

if(SKBUILD)
  install(TARGETS ${programs} DESTINATION planeflow COMPONENT python)
endif()
