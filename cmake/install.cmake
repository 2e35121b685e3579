# The install rules and the packages. Each library has an export file of its own, so that a project
# needs no package for a part that it does not use.

include(CMakePackageConfigHelpers)
set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/planeflow)

foreach(part pipeline kernels ranks mpi datasets)
  if(TARGET planeflow_${part})
    set_target_properties(planeflow_${part} PROPERTIES EXPORT_NAME ${part})
    install(TARGETS planeflow_${part} EXPORT planeflow-${part})
    install(EXPORT planeflow-${part} NAMESPACE planeflow:: DESTINATION ${config_folder})
  endif()
endforeach()

configure_file(cmake/planeflow-config.cmake.in planeflow-config.cmake @ONLY)
write_basic_package_version_file(planeflow-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/planeflow-config.cmake
              ${PROJECT_BINARY_DIR}/planeflow-config-version.cmake cmake/cuda20.cmake
              cmake/soxr.cmake cmake/sndfile.cmake
        DESTINATION ${config_folder})

if(TARGET planeflow)
  file(RELATIVE_PATH to_modules ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/planeflow)
  set_target_properties(planeflow PROPERTIES
    INSTALL_RPATH $ORIGIN/${to_modules} INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS planeflow)
endif()
if(TARGET planeflow-mpi)
  set_target_properties(planeflow-mpi PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS planeflow-mpi DESTINATION ${CMAKE_INSTALL_LIBDIR}/planeflow)
endif()
install(FILES README.md CHANGELOG.md THIRD_PARTY.md apps/examples/planeflow.toml TYPE DOC)
install(DIRECTORY docs TYPE DOC)

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()
set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_NAME planeflow)
if(NOT PLANEFLOW_HAS_CUDA)
  set(CPACK_PACKAGE_NAME planeflow-host)
  set(CPACK_DEBIAN_PACKAGE_CONFLICTS planeflow)
endif()
set(CPACK_PACKAGE_CONTACT "The planeflow maintainers")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# What programs that link planeflow need, and then the libraries that are loaded when first used.
string(JOIN ", " CPACK_DEBIAN_PACKAGE_RECOMMENDS
  libtbb-dev libfmt-dev libtomlplusplus-dev libhwy-dev libsoxr-dev libsndfile1-dev
  libpng-dev libflac-dev libhdf5-dev libmpg123-dev libzip-dev libzstd-dev)
include(CPack)
