#pragma once

// nvcc 12.2 claims a revision of concepts whose constrained destructors it gets wrong, and then
// rejects libstdc++'s std::variant. Under the earlier revision, the library does without them.
#if defined(__CUDACC_VER_MAJOR__) && __CUDACC_VER_MAJOR__ == 12 && \
    (__CUDACC_VER_MINOR__ == 2 || __CUDACC_VER_MINOR__ == 3)
#pragma push_macro("__cpp_concepts")
#undef __cpp_concepts
#define __cpp_concepts 201907L
#include <variant>
#pragma pop_macro("__cpp_concepts")
#else
#include <variant>
#endif
