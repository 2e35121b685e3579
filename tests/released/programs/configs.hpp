#pragma once

#include <cstdio>
#include <cstdlib>
#include <vector>

#include <planeflow/planeflow.hpp>

#include "check.hpp"

/// The host, the automatic choice and, if there is a GPU, each transfer mode on it.
inline std::vector<pf::Config> configs_of_this_machine() {
  std::vector<pf::Config> configs{{.backend = pf::Backend::host}, {}};
  const bool has_no_gpu = throws(pf::Error::Kind::no_device, [] {
    std::vector<float> values(1);
    pf::Pipeline({.backend = pf::Backend::cuda})
        .run([](const pf::CudaChunk& /*chunk*/, pf::Items<const float> /*in*/) {},
             pf::input(values));
  });
  if (has_no_gpu) {
    CHECK(std::getenv("PLANEFLOW_REQUIRE_GPU") == nullptr);
    std::puts("There is no GPU, so only the host is checked.");
    return configs;
  }
  for (const pf::Transfer transfer : {pf::Transfer::automatic, pf::Transfer::staged,
                                      pf::Transfer::registered, pf::Transfer::zero_copy}) {
    configs.push_back({.backend = pf::Backend::cuda, .transfer = transfer});
  }
  return configs;
}
