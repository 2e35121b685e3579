target_sources(planeflow_pipeline PRIVATE host_rates.cpp probe.cpp result.cpp)
if(PLANEFLOW_HAS_CUDA)
  target_sources(planeflow_pipeline PRIVATE link_rates.cpp)
endif()
