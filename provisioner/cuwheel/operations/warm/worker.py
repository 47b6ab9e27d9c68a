"""A process that passes fatbins to the driver, which compiles their PTX and caches the result.

Threads would not do: the driver compiles one module at a time in a process.
It answers its start, and each line `[path, offset, size]` that it reads, with a line of JSON.
"""

import ctypes
import json
import signal
import sys
from pathlib import Path

from cuwheel.machine.libcuda import DriverError, Libcuda


def serve(device: int) -> None:
    driver = Libcuda()
    try:
        _answer(free=_open_context(driver, device))
    except DriverError as failure:
        _answer(error=str(failure))
        return
    for line in sys.stdin:
        try:
            _load(driver, *json.loads(line))
            _answer()
        except (DriverError, OSError) as failure:
            _answer(error=str(failure))


def _open_context(driver: Libcuda, device: int) -> int:
    """Return the GPU memory that is then free."""
    context, free, total = ctypes.c_void_p(), ctypes.c_size_t(), ctypes.c_size_t()
    driver.call("cuInit", 0)
    driver.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), driver.number("cuDeviceGet", device))
    driver.call("cuCtxSetCurrent", context)
    driver.call("cuMemGetInfo_v2", ctypes.byref(free), ctypes.byref(total))
    return free.value


def _load(driver: Libcuda, path: str, offset: int, size: int) -> None:
    with Path(path).open("rb") as stream:
        stream.seek(offset)
        image = stream.read(size)
    module = ctypes.c_void_p()
    driver.call("cuModuleLoadData", ctypes.byref(module), image)
    driver.call("cuModuleUnload", module)


def _answer(**fields: object) -> None:
    sys.stdout.write(json.dumps(fields) + "\n")
    sys.stdout.flush()


if __name__ == "__main__":
    # Ctrl-C must not wait for the driver to finish compiling.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    serve(int(sys.argv[1]))
