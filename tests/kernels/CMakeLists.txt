file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
planeflow_test(kernel_tests ${sources})
target_link_libraries(kernel_tests PRIVATE planeflow::kernels nlohmann_json::nlohmann_json)
target_compile_definitions(kernel_tests PRIVATE PLANEFLOW_HAS_SOXR=$<BOOL:${PLANEFLOW_HAS_SOXR}>)

if(PLANEFLOW_HAS_FFTW)
  planeflow_test(fft_plan_tests fft_plans.cpp)
  target_link_libraries(fft_plan_tests PRIVATE planeflow::kernels planeflow::fftw)
  target_link_options(fft_plan_tests PRIVATE
    LINKER:--wrap=fftwf_plan_dft_1d,--wrap=fftwf_destroy_plan,--wrap=cufftCreate)
  if(PLANEFLOW_HAS_CUDA)
    target_link_libraries(fft_plan_tests PRIVATE CUDA::cufft)
  endif()
endif()
