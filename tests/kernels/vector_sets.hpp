#pragma once

#include <complex>
#include <numbers>

#include "common/vector_set.hpp"
#include "kernels/planes.hpp"

namespace planeflow::test {

using detail::VectorSet;

/// Runs a test with the host's kernels for each set of vector instructions. vector_sets_test.cpp
/// instantiates it.
class VectorSets : public testing::TestWithParam<VectorSet> {
 protected:
  void SetUp() override {
    detail::limit_vector_set(GetParam());
    if (detail::widest_vector_set() != GetParam()) GTEST_SKIP() << "this CPU lacks the set";
  }
  void TearDown() override { detail::limit_vector_set(VectorSet::avx512); }

  Pipeline host{{.backend = Backend::host}};
};

inline std::complex<double> turned(double turns) {
  return std::polar(1.0, 2 * std::numbers::pi * turns);
}

}  // namespace planeflow::test
