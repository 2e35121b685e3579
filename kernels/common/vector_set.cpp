#include "common/vector_set.hpp"

#include <algorithm>
#include <atomic>

namespace planeflow::detail {
namespace {

std::atomic<VectorSet> vector_set_limit = VectorSet::avx512;

// Highway's own choice lies in its shared library, which every user's program would have to link.
VectorSet vector_set_of_cpu() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("bmi2")) {
    const bool has_avx512 =
        __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
    return has_avx512 ? VectorSet::avx512 : VectorSet::avx2;
  }
  if (__builtin_cpu_supports("ssse3")) return VectorSet::ssse3;
#endif
  return VectorSet::baseline;
}

}  // namespace

VectorSet widest_vector_set() { return std::min(vector_set_of_cpu(), vector_set_limit.load()); }

void limit_vector_set(VectorSet widest) { vector_set_limit = widest; }

}  // namespace planeflow::detail
