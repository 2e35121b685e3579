#pragma once

#include <cuda.h>

#include <optional>

namespace planeflow::detail {

/// The few functions of the driver that the runtime has no form of. They are taken from the
/// driver's library by name, so that nothing links against it. `cudaGetDriverEntryPoint` would
/// refuse a driver that is older than the toolkit, although the runtime works with that.
struct Driver {
  /// Empty unless the process has loaded the driver. This never does.
  static std::optional<Driver> loaded();

  decltype(&cuCtxGetCurrent) get_current = nullptr;
  decltype(&cuCtxSetCurrent) set_current = nullptr;
  decltype(&cuDeviceGetCount) count_devices = nullptr;
  decltype(&cuDeviceGet) get_device = nullptr;
  decltype(&cuDevicePrimaryCtxRetain) retain_context = nullptr;
  decltype(&cuDevicePrimaryCtxGetState) context_state = nullptr;
  decltype(&cuPointerGetAttribute) pointer_attribute = nullptr;
  decltype(&cuPointerGetAttributes) pointer_attributes = nullptr;
  decltype(&cuThreadExchangeStreamCaptureMode) exchange_capture_mode = nullptr;
  CUresult (*stream_context)(CUstream, CUcontext*) = nullptr;
};

}  // namespace planeflow::detail
