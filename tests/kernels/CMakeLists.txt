file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
planeflow_test(kernel_tests ${sources})
target_link_libraries(kernel_tests PRIVATE planeflow::kernels nlohmann_json::nlohmann_json)
target_include_directories(kernel_tests PRIVATE ${PROJECT_SOURCE_DIR}/kernels)
target_compile_definitions(kernel_tests PRIVATE PLANEFLOW_HAS_SOXR=$<BOOL:${PLANEFLOW_HAS_SOXR}>)

if(PLANEFLOW_HAS_CUDA)
  target_sources(kernel_tests PRIVATE radix_passes.cpp shared_fft_passes.cpp)
  set_source_files_properties(radix_passes.cpp shared_fft_passes.cpp
    PROPERTIES COMPILE_OPTIONS -Wno-unknown-pragmas)
  target_link_libraries(kernel_tests PRIVATE CUDA::cudart_static)

  planeflow_test(fft_plan_tests fft_plans.cpp)
  target_link_libraries(fft_plan_tests PRIVATE planeflow::kernels CUDA::cufft)
  target_link_options(fft_plan_tests PRIVATE LINKER:--wrap=cufftCreate)
endif()
