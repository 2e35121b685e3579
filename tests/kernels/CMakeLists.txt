file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
planeflow_test(kernel_tests ${sources})
target_link_libraries(kernel_tests PRIVATE planeflow::kernels nlohmann_json::nlohmann_json)
target_compile_definitions(kernel_tests PRIVATE PLANEFLOW_HAS_SOXR=$<BOOL:${PLANEFLOW_HAS_SOXR}>)
