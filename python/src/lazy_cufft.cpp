// Stands in for cuFFT at link time, and loads it at the first call. So the package imports, and
// works on the host, where NVIDIA's libraries are not installed.

// Without this, the functions below would be exported, and could be mixed with PyTorch's.
#define CUFFTAPI
#include <cufft.h>
#include <dlfcn.h>
#include <fmt/format.h>

#include <string>

#include <planeflow/error.hpp>

namespace {

/// The run path leads to the folder of NVIDIA's wheel.
void* load_cufft() {
  void* library = dlopen(fmt::format("libcufft.so.{}", CUFFT_VER_MAJOR).c_str(), RTLD_LAZY);
  if (library != nullptr) return library;
  throw planeflow::Error(
      planeflow::Error::Kind::no_device,
      fmt::format("this job needs cuFFT on a GPU ({}); pip install 'planeflow[cuda{}]', or set the "
                  "backend to host",
                  dlerror(), PLANEFLOW_CUDA_MAJOR));
}

void* find(const char* name) {
  static void* const library = load_cufft();
  void* function = dlsym(library, name);
  if (function == nullptr) throw planeflow::Error(planeflow::Error::Kind::no_device, dlerror());
  return function;
}

}  // namespace

#define PLANEFLOW_FORWARD(name, ...)                                         \
  static const auto real = reinterpret_cast<decltype(&(name))>(find(#name)); \
  return real(__VA_ARGS__)

// NOLINTBEGIN(readability-identifier-naming): cuFFT's names
cufftResult cufftCreate(cufftHandle* plan) { PLANEFLOW_FORWARD(cufftCreate, plan); }
cufftResult cufftDestroy(cufftHandle plan) { PLANEFLOW_FORWARD(cufftDestroy, plan); }

cufftResult cufftSetAutoAllocation(cufftHandle plan, int allocates) {
  PLANEFLOW_FORWARD(cufftSetAutoAllocation, plan, allocates);
}

cufftResult cufftSetStream(cufftHandle plan, cudaStream_t stream) {
  PLANEFLOW_FORWARD(cufftSetStream, plan, stream);
}

cufftResult cufftSetWorkArea(cufftHandle plan, void* work) {
  PLANEFLOW_FORWARD(cufftSetWorkArea, plan, work);
}

cufftResult cufftMakePlanMany64(cufftHandle plan, int rank, long long* n, long long* in_embed,
                                long long in_stride, long long in_distance, long long* out_embed,
                                long long out_stride, long long out_distance, cufftType type,
                                long long batch, size_t* work_bytes) {
  PLANEFLOW_FORWARD(cufftMakePlanMany64, plan, rank, n, in_embed, in_stride, in_distance, out_embed,
                    out_stride, out_distance, type, batch, work_bytes);
}

cufftResult cufftExecC2C(cufftHandle plan, cufftComplex* in, cufftComplex* out, int direction) {
  PLANEFLOW_FORWARD(cufftExecC2C, plan, in, out, direction);
}
// NOLINTEND(readability-identifier-naming)
