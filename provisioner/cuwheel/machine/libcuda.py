"""The few calls of the CUDA driver API that cuwheel makes. Only child processes use them.

A broken driver can hang or kill its caller. Run as a script, this prints the driver's level and GPUs as JSON.
"""

from __future__ import annotations

import ctypes
import json
import sys

TYPE_CHECKING = False  # Every install waits for this script, so it does not import `typing`.
if TYPE_CHECKING:
    from typing import Any

NO_DEVICE = 100
_CAPABILITY_MAJOR, _CAPABILITY_MINOR = 75, 76


class DriverError(Exception):
    def __init__(self, call: str, status: int, name: str) -> None:
        super().__init__(f"{call} failed with {name} ({status})")
        self.status = status


class Libcuda:
    def __init__(self) -> None:
        """Raises OSError where no driver is installed."""
        self._library = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")

    def call(self, name: str, *arguments: Any) -> None:
        if status := getattr(self._library, name)(*arguments):
            text = ctypes.c_char_p()
            self._library.cuGetErrorName(status, ctypes.byref(text))
            raise DriverError(name, status, (text.value or b"an unknown error").decode(errors="replace"))

    def number(self, name: str, *arguments: Any) -> int:
        """The result of a call whose first argument receives an int."""
        result = ctypes.c_int()
        self.call(name, ctypes.byref(result), *arguments)
        return result.value

    def gpu(self, ordinal: int) -> dict[str, Any]:
        device, name = self.number("cuDeviceGet", ordinal), ctypes.create_string_buffer(256)
        self.call("cuDeviceGetName", name, len(name), device)
        return {
            "name": name.value.decode(errors="replace"),
            "major": self.number("cuDeviceGetAttribute", _CAPABILITY_MAJOR, device),
            "minor": self.number("cuDeviceGetAttribute", _CAPABILITY_MINOR, device),
        }


def describe() -> dict[str, Any]:
    try:
        driver = Libcuda()
    except OSError:
        return {}
    found: dict[str, Any] = {}
    try:
        found["level"] = driver.number("cuDriverGetVersion")
        driver.call("cuInit", 0)
        found["gpus"] = [driver.gpu(ordinal) for ordinal in range(driver.number("cuDeviceGetCount"))]
    except DriverError as failure:
        if failure.status != NO_DEVICE:
            return {"problem": str(failure)}
    return found


if __name__ == "__main__":
    sys.stdout.write("\n" + json.dumps(describe()) + "\n")
