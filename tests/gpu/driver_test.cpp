// The CUDA layer's own logic, against a made-up driver. None of this needs a GPU.

#include "cuda/context.hpp"
#include "support/rig.hpp"

namespace planeflow::test {
namespace {

std::array<char, 2> contexts;
thread_local CUcontext current = nullptr;
thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

CUcontext context_of(int device) {
  return reinterpret_cast<CUcontext>(&contexts.at(static_cast<std::size_t>(device)));
}

detail::Driver two_gpus() {
  return {
      .get_current = [](CUcontext* context) { return *context = current, CUDA_SUCCESS; },
      .set_current = [](CUcontext context) { return current = context, CUDA_SUCCESS; },
      .get_device = [](CUdevice* device, int number) { return *device = number, CUDA_SUCCESS; },
      .retain_context = [](CUcontext* context,
                           CUdevice device) { return *context = context_of(device), CUDA_SUCCESS; },
      .exchange_capture_mode =
          [](CUstreamCaptureMode* mode) { return std::swap(*mode, capture_mode), CUDA_SUCCESS; }};
}

TEST(Context, GivesTheThreadItsOwnDeviceBackOrNoneEvenIfAStageHasChangedIt) {
  const detail::Context second(1, two_gpus());
  for (CUcontext own : {context_of(0), context_of(1), CUcontext()}) {
    current = own;
    {
      const detail::Context::Current scope(second);
      EXPECT_EQ(current, context_of(1));
      EXPECT_EQ(capture_mode, CU_STREAM_CAPTURE_MODE_RELAXED);
      current = context_of(0);
    }
    EXPECT_EQ(capture_mode, CU_STREAM_CAPTURE_MODE_GLOBAL);
    EXPECT_EQ(current, own);
  }
}

TEST(Driver, ThatCannotCompileThePtxIsNamedAsTheCause) {
  for (const cudaError_t status :
       {cudaErrorUnsupportedPtxVersion, cudaErrorNoKernelImageForDevice}) {
    EXPECT_TRUE(refuses(Kind::device, {"no machine code for this GPU", "update the driver"},
                        [=] { detail::check(status, "a launch"); }));
  }
}

}  // namespace
}  // namespace planeflow::test
