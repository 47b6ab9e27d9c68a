"""Read what a wheel's name claims about CUDA and torch, in every publisher's notation."""

import re
from dataclasses import dataclass
from functools import lru_cache

from cuwheel.variants.versions import version_tuple

# A claim may follow a digit (`pt28cu128`) or a commit (`253ac4fpt2.9`), but no other letter (`opt2`).
_START = r"(?:(?<![a-z])|(?<=[0-9a-f]{7}))"
_CUDA = re.compile(rf"{_START}cu(?:da)?\.?(1\d)(?:\.?(\d))?(?!\d)")
_TORCH = re.compile(
    rf"{_START}(?:pytorch|torch|pt)\.?(\d+(?:\.\d+){{0,2}})(\.dev\d+|(?:a|b|rc)\d+(?![a-f]))?"
)
_OR_LATER = re.compile(r"\.?(?:and|or)\.?(?:higher|later|newer|above)")
_ABI = re.compile(r"cxx11\.?abi\.?(true|false|1|0)")
_CUDA_IN_NAME = re.compile(r"_cu(?:da)?(1\d)(\d|x)?$")
_NEWEST_TORCH_MINOR = {"1": 13, "2": 19}
"""Bounds the readings of an undotted number: `240` is 2.4.0, since there is no torch 2.40."""
_NEWEST_CUDA_OF_TORCH_2_1 = (12, 1)
_NOT_CUDA = re.compile(rf"{_START}(cpu|rocm|xpu)(?![a-z])")
_CONTAINER = re.compile(r"(?<![a-z])(?:torch|nv)(2\d\.\d\d?)(?![\d.])")


@dataclass(frozen=True)
class Label:
    """What a wheel's name claims. None stands for a claim that is absent or ambiguous."""

    cuda: str | None = None
    """`12.8`, or a major version alone."""
    torch: str | None = None
    torch_or_later: bool = False
    cxx11abi: bool | None = None
    expects: tuple[str, ...] = ()
    """Libraries that come with a package which it does not require. Only a manifest can claim this."""

    def filled_from(self, other: "Label") -> "Label":
        return Label(
            self.cuda or other.cuda,
            self.torch or other.torch,
            self.torch_or_later or other.torch_or_later,
            other.cxx11abi if self.cxx11abi is None else self.cxx11abi,
            self.expects or other.expects,
        )

    def contradicts(self, other: "Label") -> bool:
        """Whether the two name different CUDA majors or torch minors."""
        return _differ(self.cuda, other.cuda, 1) or _differ(self.torch, other.torch, 2)


@lru_cache(maxsize=1024)
def read_label(name: str, local: str | None) -> Label:
    """Read the claims in a wheel's name.

    `name` is the distribution's, with underscores; `local` is the version's part after `+`.
    """
    local = local or ""
    cudas = {_cuda(match) for match in _CUDA.finditer(local)} or {
        _cuda(match) for match in _CUDA_IN_NAME.finditer(name)
    }
    torches = list(_TORCH.finditer(local))
    cuda = cudas.pop() if len(cudas) == 1 else None
    torch = _torch(torches[0], cuda) if len(torches) == 1 else None
    abis = {normalized in ("true", "1") for normalized in _ABI.findall(local)}
    return Label(
        cuda=cuda,
        torch=torch,
        torch_or_later=bool(torch and _OR_LATER.match(local, torches[0].end())),
        cxx11abi=abis.pop() if len(abis) == 1 else None,
    )


@lru_cache(maxsize=1024)
def read_directory_label(directory: str) -> Label:
    """Read the claims in the name of a directory, a page or a release's tag, like `torch-2.5.1_cu121`."""
    return read_label("", re.sub(r"[-_+ ]", ".", directory.lower()))


def other_processor(text: str | None) -> str | None:
    """`cpu`, `rocm` or `xpu`, if a local version says that the build is for that and not for CUDA."""
    return match[1] if (match := _NOT_CUDA.search(text or "")) else None


def container_release(text: str | None) -> str | None:
    """The NVIDIA container release in a local version: `torch25.08`, or torch's own `nv25.08`."""
    match = _CONTAINER.search(text or "")
    return ".".join(map(str, version_tuple(match[1]))) if match else None


def _cuda(match: re.Match[str]) -> str:
    return match[1] if match[2] in (None, "x") else f"{match[1]}.{match[2]}"


def _torch(match: re.Match[str], cuda: str | None) -> str | None:
    first, *rest = match[1].split(".")
    if len(first) == 1:
        # A longer third part is a date or a commit that happens to follow.
        parts = [first, *rest[:1], *(patch for patch in rest[1:] if len(patch) == 1)]
        readings = [".".join(parts)] if rest and len(rest[0]) <= 2 else []
    elif rest and len(first) == 2 and len(rest[0]) <= 2:
        readings = []  # An NGC container's year and month: `25.08`.
    else:
        readings = _undotted(first)
        if len(readings) > 1 and cuda and version_tuple(cuda) > _NEWEST_CUDA_OF_TORCH_2_1:
            readings = [reading for reading in readings if not reading.startswith("2.1.")]
    return readings[0] + (match[2] or "") if len(readings) == 1 else None


def _undotted(digits: str) -> list[str]:
    """Every torch that `digits` can mean: `211` is 2.11 or 2.1.1."""
    major, rest = digits[0], digits[1:]
    return [
        ".".join(filter(None, (major, minor, patch)))
        for minor, patch in ((rest, ""), (rest[:-1], rest[-1]))
        if re.fullmatch(r"\d|[1-9]\d", minor) and int(minor) <= _NEWEST_TORCH_MINOR.get(major, -1)
    ]


def _differ(one: str | None, other: str | None, parts: int) -> bool:
    return bool(one and other and one.split(".")[:parts] != other.split(".")[:parts])
