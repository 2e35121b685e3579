# The decoder in kernels/ is compared with the reader in datasets/, so these tests see both.
planeflow_test(flac_tests decode_test.cpp reader_test.cpp stored_test.cpp streams.cpp)
target_include_directories(flac_tests PRIVATE
  ${PROJECT_SOURCE_DIR}/kernels ${PROJECT_SOURCE_DIR}/datasets)
target_link_libraries(flac_tests PRIVATE planeflow::datasets)
