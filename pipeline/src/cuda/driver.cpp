#include "cuda/driver.hpp"

#include <dlfcn.h>
#include <link.h>

#include <cstring>

namespace planeflow::detail {

std::optional<Driver> Driver::loaded() {
  // Much quicker than a dlopen that fails, which searches the disk.
  const auto is_driver = [](dl_phdr_info* library, std::size_t /*size*/, void* /*data*/) {
    return std::strstr(library->dlpi_name, "libcuda.so") != nullptr ? 1 : 0;
  };
  if (dl_iterate_phdr(is_driver, nullptr) == 0) return std::nullopt;
  // Never closed: the runtime keeps it for as long as the process lives.
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  bool is_whole = library != nullptr;
  const auto take = [&]<class Function>(Function& function, const char* name) {
    if (is_whole) function = reinterpret_cast<Function>(dlsym(library, name));
    is_whole = function != nullptr;
  };
  Driver driver;
  take(driver.get_current, "cuCtxGetCurrent");
  take(driver.set_current, "cuCtxSetCurrent");
  take(driver.count_devices, "cuDeviceGetCount");
  take(driver.get_device, "cuDeviceGet");
  take(driver.retain_context, "cuDevicePrimaryCtxRetain");
  take(driver.context_state, "cuDevicePrimaryCtxGetState");
  take(driver.pointer_attribute, "cuPointerGetAttribute");
  take(driver.pointer_attributes, "cuPointerGetAttributes");
  take(driver.exchange_capture_mode, "cuThreadExchangeStreamCaptureMode");
  take(driver.stream_context, "cuStreamGetCtx");
  return is_whole ? std::optional(driver) : std::nullopt;
}

}  // namespace planeflow::detail
