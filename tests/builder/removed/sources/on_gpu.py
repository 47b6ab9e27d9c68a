"""Hold each restored API against torch, on a GPU: `python -m on_gpu`, with the built wheel installed."""

import ctypes
import itertools

import torch

import old_apis  # isort: skip

LIBRARY = ctypes.CDLL(old_apis.__file__)
TYPES = {"S": torch.float32, "D": torch.float64, "H": torch.float16}


def call(name, *values, returns=ctypes.c_int):
    def argument(value):
        if isinstance(value, torch.Tensor):
            return ctypes.c_void_p(value.data_ptr())
        return ctypes.c_char(value.encode()) if isinstance(value, str) else ctypes.c_long(value)

    function = getattr(LIBRARY, name)
    function.restype = returns
    return function(*map(argument, values))


def numbers(prefix, *shape):
    """Small whole numbers, whose products every precision holds exactly."""
    return torch.randint(-3, 4, shape, device="cuda").to(TYPES[prefix])


def stored(matrix, letter="n"):
    """The column-major storage that gives `matrix` after `letter`, and its leading dimension."""
    storage = (matrix if letter == "t" else matrix.mT).contiguous().clone()
    return storage, storage.shape[-1] if storage.shape[-2] > 1 else 0  # THC ignores that of one column.


def products(prefix, kind, ta, tb, m, n, k):
    count = 1 if kind == "gemm" else 3
    a, b, c = numbers(prefix, count, m, k), numbers(prefix, count, k, n), numbers(prefix, count, m, n)
    operands = stored(a, ta), stored(b, tb), stored(c)
    arguments = []
    for storage, leading in operands:
        pointers = torch.tensor([matrix.data_ptr() for matrix in storage], device="cuda")
        arguments += [pointers if kind == "batched" else storage, leading]
    call(prefix + kind, ta, tb, m, n, k, *arguments, count)
    assert torch.equal(operands[2][0].mT, 2 * torch.matmul(a, b) + 3 * c), (prefix, kind, ta, tb, m, n, k)


def vectors(prefix, m, n):
    a, x, y = numbers(prefix, m, n), numbers(prefix, m), numbers(prefix, n)
    for letter, matrix, given, added in (("n", a, y, x), ("t", a.T, x, y)):
        call(f"{prefix}gemv", letter, m, n, stored(a)[0], given, result := added.clone())
        assert torch.equal(result, 2 * torch.matmul(matrix, given) + 3 * added)
    call(f"{prefix}ger", m, n, x, y, result := stored(a)[0])
    assert torch.equal(result.T, a + 2 * torch.outer(x, y))
    assert call(f"{prefix}dot", m, x, x, returns=ctypes.c_double) == torch.dot(x, x)


def main():
    torch.manual_seed(0)
    kinds = [
        pair for pair in itertools.product(TYPES, ("gemm", "strided", "batched")) if pair != ("H", "batched")
    ]
    shapes = [(5, 7, 3), (1, 7, 3), (5, 1, 3), (5, 7, 1), (64, 32, 48)]
    cases = list(itertools.product(kinds, "nt", "nt", shapes))
    with torch.cuda.stream(torch.cuda.Stream()):
        for kind, ta, tb, shape in cases:
            products(*kind, ta, tb, *shape)
        for prefix, (m, n, _) in itertools.product("SD", shapes):
            vectors(prefix, m, n)
        assert call("count", 1000) == 1000
    for dtype, number, added in ((torch.half, 5, 111), (torch.float, 6, 11), (torch.double, 7, 111)):
        call("dispatch", values := torch.zeros(4, dtype=dtype, device="cuda"), 4, number)
        assert values.tolist() == [added] * 4
    out, storage = torch.zeros(9, dtype=torch.int32, device="cuda"), torch.empty(1 << 16, device="cuda")
    assert call("with_cub", out, 6, storage, 1 << 16) == 0
    assert out.tolist() == [496, 31, 5, 0, 0, 1, 2, 4, 6]
    keys = torch.tensor([[3, 1, 2], [0, 0, 0]], dtype=torch.int32, device="cuda")
    assert keys[call("sort_bytes", keys[0], keys[1], 3, storage, 1 << 16)].tolist() == [1, 2, 3]
    assert call("with_thrust", torch.tensor([0, 1, 2, 3, 256], dtype=torch.int32, device="cuda"), 5) == 4002
    print(f"{len(cases)} matrix products, and the other calls, agree with torch")


if __name__ == "__main__":
    main()
