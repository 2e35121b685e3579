file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
planeflow_test(dataset_tests ${sources})
target_include_directories(dataset_tests PRIVATE ${PROJECT_SOURCE_DIR}/datasets)
target_link_libraries(dataset_tests PRIVATE planeflow::datasets fmt::fmt)
