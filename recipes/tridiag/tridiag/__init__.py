"""Batched tridiagonal solves and CSR products on the GPU, through cuSPARSE.

Arrays are anything C-contiguous with `__cuda_array_interface__`: torch, CuPy, Numba. Each call waits for
the GPU's earlier work, and for its own.
"""

import math
import os
import sys
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

if sys.platform == "win32":  # Windows has no RPATH
    for _dll in Path(__file__).parent.parent.glob("nvidia/*/bin/**/*.dll"):
        os.add_dll_directory(str(_dll.parent))

from . import _native

__all__ = ["solve", "spmv"]

T = TypeVar("T")
_REALS = {"<f4": "float32", "<f8": "float64"}
_INDICES = {"<i4": "int32", "<i8": "int64"}


class _Array(NamedTuple):
    address: int
    shape: tuple[int, ...]
    wide: bool


def solve(lower: Any, diagonal: Any, upper: Any, rhs: T) -> T:
    """Overwrite `rhs` with the solutions, and return it. All four have the shape (..., n), with n >= 3.

    `lower[..., 0]` and `upper[..., -1]` are ignored. There is no pivoting, so the matrices should be
    diagonally dominant.
    """
    arrays = _alike(_REALS, lower=lower, diagonal=diagonal, upper=upper, rhs=rhs)
    shape = arrays[0].shape
    if any(array.shape != shape for array in arrays) or not shape or shape[-1] < 3:
        raise ValueError("the four arrays must have one shape (..., n), with n >= 3")
    if count := math.prod(shape[:-1]):
        _native.solve(*(array.address for array in arrays), shape[-1], count, arrays[0].wide)
    return rhs


def spmv(row_starts: Any, columns: Any, values: Any, x: Any, *, out: T) -> T:
    """Write the product of a CSR matrix and `x` into `out`, and return it."""
    indices = _alike(_INDICES, row_starts=row_starts, columns=columns)
    reals = _alike(_REALS, values=values, x=x, out=out)
    arrays = [*indices, *reals]
    if any(len(array.shape) != 1 for array in arrays):
        raise ValueError("all five arrays must have one dimension")
    starts, listed, nonzeros, width, rows = (array.shape[0] for array in arrays)
    if starts != rows + 1 or listed != nonzeros:
        raise ValueError("row_starts must be one longer than out, and columns as long as values")
    if rows:
        _native.multiply(
            *(array.address for array in arrays), rows, width, nonzeros, reals[0].wide, indices[0].wide
        )
    return out


def _alike(types: dict[str, str], **given: Any) -> list[_Array]:
    arrays = [_read(name, array, types) for name, array in given.items()]
    if len({array.wide for array in arrays}) > 1:
        raise TypeError(f"{', '.join(given)} must have one type")
    return arrays


def _read(name: str, array: Any, types: dict[str, str]) -> _Array:
    interface = getattr(array, "__cuda_array_interface__", None)
    if interface is None:
        raise TypeError(f"{name} is not on the GPU: it has no __cuda_array_interface__")
    if interface["typestr"] not in types:
        raise TypeError(f"{name} must be {' or '.join(types.values())}")
    (address, read_only), shape = interface["data"], tuple(interface["shape"])
    item = int(interface["typestr"][2:])
    packed = [item * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    strides = zip(shape, interface.get("strides") or packed, packed, strict=True)
    if any(size > 1 and stride != expected for size, stride, expected in strides):
        raise ValueError(f"{name} must be C-contiguous")
    if read_only and name in ("rhs", "out"):
        raise ValueError(f"{name} is read-only")
    return _Array(address, shape, item == 8)
