#pragma once

// How the cookbook's programs fail.

#include <cstdio>
#include <stdexcept>
#include <string>

#include <planeflow/report.hpp>

namespace pf = planeflow;

/// For the status of a call of CUDA, CUB, cuFFT or cuBLAS, which is 0 for success in each.
template <class Status>
void check(Status status, const std::string& call) {
  if (status != Status{}) throw std::runtime_error(call + " gave " + std::to_string(int(status)));
}

/// Prints a job's report, and throws unless its result is right.
inline void check_result(const pf::Report& report, bool is_right) {
  std::fputs(report.text().c_str(), stdout);
  if (!is_right) throw std::runtime_error("the result is wrong");
}
