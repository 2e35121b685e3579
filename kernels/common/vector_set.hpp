#pragma once

#include <type_traits>

namespace planeflow::detail {

/// The instructions that host kernels are compiled for. `baseline` is what every CPU has.
enum class VectorSet { baseline, ssse3, avx2, avx512 };

/// The widest that this CPU has, and that is within the limit.
VectorSet widest_vector_set();

/// Lets a test run the kernels of older CPUs.
void limit_vector_set(VectorSet widest);

/// A version is null if the build has none for that set.
template <class Function>
Function* for_this_cpu(Function* baseline, std::type_identity_t<Function*> ssse3,
                       std::type_identity_t<Function*> avx2,
                       std::type_identity_t<Function*> avx512 = nullptr) {
  const VectorSet widest = widest_vector_set();
  if (widest >= VectorSet::avx512 && avx512 != nullptr) return avx512;
  if (widest >= VectorSet::avx2 && avx2 != nullptr) return avx2;
  return widest >= VectorSet::ssse3 && ssse3 != nullptr ? ssse3 : baseline;
}

}  // namespace planeflow::detail
