add_custom_target(cookbook)

# The program cookbook_NAME. Without CUDA, a .cu file is compiled as C++, for the host alone.
function(planeflow_cookbook_program file)
  cmake_path(GET file STEM name)
  add_executable(cookbook_${name})
  planeflow_portable_sources(cookbook_${name} ${file})
  planeflow_configure(cookbook_${name})
  target_link_libraries(cookbook_${name} PRIVATE planeflow::pipeline ${ARGN})
  add_dependencies(cookbook cookbook_${name})
endfunction()

planeflow_cookbook_program(histogram.cu)
planeflow_cookbook_program(scan.cu)
planeflow_cookbook_program(copy_if.cu)
planeflow_cookbook_program(stencil.cu)
planeflow_cookbook_program(channelizer.cu)
planeflow_cookbook_program(k_means.cu)
planeflow_cookbook_program(fft.cu $<TARGET_NAME_IF_EXISTS:CUDA::cufft>)
planeflow_cookbook_program(live_stream.cu)
planeflow_cookbook_program(after_transform.cu planeflow::kernels)
planeflow_cookbook_program(own_links.cu planeflow::kernels)
planeflow_cookbook_program(device_data.cu)
planeflow_cookbook_program(own_store.cpp)

# Nothing else needs cuBLAS, so a toolkit may lack it.
if(TARGET CUDA::cublas OR NOT PLANEFLOW_HAS_CUDA)
  planeflow_cookbook_program(matrix_product.cu $<TARGET_NAME_IF_EXISTS:CUDA::cublas>)
endif()
