"""What the package asks of CUDA's driver itself, whichever library has used a GPU."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

CAPTURE_MODE_RELAXED = 2


@cache
def driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


@contextmanager
def beside_captures() -> Iterator[None]:
    """Lets this thread allocate and wait, which would invalidate another thread's graph capture."""
    mode = ctypes.c_int(CAPTURE_MODE_RELAXED)
    driver().cuThreadExchangeStreamCaptureMode(ctypes.byref(mode))
    try:
        yield
    finally:
        driver().cuThreadExchangeStreamCaptureMode(ctypes.byref(mode))


def wait_for_gpus() -> bool:
    """Waits for all streams of each GPU that is in use, and returns whether that has worked."""
    cuda, count = driver(), ctypes.c_int()
    device, flags, is_active = ctypes.c_int(), ctypes.c_uint(), ctypes.c_int()
    context = ctypes.c_void_p()
    status = cuda.cuDeviceGetCount(ctypes.byref(count))
    for number in range(count.value):
        cuda.cuDeviceGet(ctypes.byref(device), number)
        cuda.cuDevicePrimaryCtxGetState(device, ctypes.byref(flags), ctypes.byref(is_active))
        if not is_active.value:
            continue
        if cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), device) != 0:
            return False
        cuda.cuCtxPushCurrent_v2(context)
        status |= cuda.cuCtxSynchronize()
        cuda.cuCtxPopCurrent_v2(ctypes.byref(context))
        cuda.cuDevicePrimaryCtxRelease_v2(device)
    return bool(status == 0)
