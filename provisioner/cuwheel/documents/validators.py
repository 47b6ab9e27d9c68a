"""The values that several formats and flags share, in every form that people write.

Each `parse` returns the normalized form that cuwheel writes, or raises ValueError.
"""

import re
from collections.abc import Callable

from cuwheel.documents.schema import Scalar
from cuwheel.variants.arch import Arch
from cuwheel.variants.names import normalize_name

_PLATFORMS = {
    "linux_x86_64": ("linux", "linux_64", "linux_amd64"),
    "linux_aarch64": ("linux_arm64",),
    "win_amd64": ("windows", "win_64", "win64", "windows_amd64", "windows_x86_64", "win_x86_64"),
}
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def _match(pattern: str, text: str, expected: str) -> re.Match[str]:
    if match := re.fullmatch(pattern, text.strip(), re.IGNORECASE | re.ASCII):
        return match
    raise ValueError(f"{text[:100]!r} is not {expected}")


def _flag(text: str) -> bool:
    return _match(r"(true|yes|on|1)|false|no|off|0", text, "true or false")[1] is not None


def _count(text: str) -> int:
    return int(_match(r"\d{1,18}", text, "a whole number")[0])


def _sha256(text: str) -> str:
    match = _match(r"(?:sha-?256[:=]\s*)?([0-9a-f]{64})", text, "a SHA-256 of 64 hexadecimal digits")
    return match[1].lower()


def _cuda(text: str) -> str:
    """Parse a CUDA version. A driver's own number, such as 535, must not pass for one."""
    pattern = r"(?:cu(?:da)?[ _-]?)?(?:([12]\d)\.(\d)(?:\.\d+)?|([12]\d)(\d))"
    match = _match(pattern, text, "a CUDA version; write one like 12.8 or cu128")
    return f"{match[1] or match[3]}.{match[2] or match[4]}"


def _python(text: str) -> str:
    pattern = r"(?:cp|py|python ?)?3\.?([6-9]|[1-9]\d)(?:\.\d+)?(t?)"
    match = _match(pattern, text, "a Python version; write one like 3.11 or cp311")
    return f"3.{match[1]}{match[2].lower()}"


def _platform(text: str) -> str:
    normalized = re.sub(r"^manylinux(\d+|_\d+_\d+)_", "linux_", text.strip().lower().replace("-", "_"))
    for platform, others in _PLATFORMS.items():
        if normalized == platform or normalized in others:
            return platform
    raise ValueError(f"{text[:100]!r} is not a platform; write one of {', '.join(_PLATFORMS)}")


def _version(text: str) -> str:
    from packaging.version import InvalidVersion, Version

    try:
        return str(Version(text))
    except InvalidVersion:
        raise ValueError(f"{text[:100]!r} is not a version; write one like 2.7.0") from None


def _dotted(text: str) -> str:
    return _match(r"\d{1,5}(\.\d{1,5}){0,5}", text, "a version of numbers and dots, like 2.28")[0]


def _name(text: str) -> str:
    """Parse and normalize a package name: `flash_attn`."""
    match = _match(r"[a-z0-9]([a-z0-9._-]*[a-z0-9])?", text, "a package name")
    return normalize_name(match[0])


def _relative_path(text: str) -> str:
    """A path with `/`, which stays inside its directory on every system."""
    parts = [part for part in text.strip().replace("\\", "/").split("/") if part != "."]
    unsafe = any(not part.strip(". ") or _WINDOWS_DEVICE.fullmatch(part) for part in parts)
    if unsafe or not parts or ":" in text or not text.isprintable():
        raise ValueError(f"{text[:100]!r} is not a path inside the directory; write one like directory/file")
    return "/".join(parts)


def format_number(newest: int) -> Scalar[int]:
    """The `format` key of a document that this release reads up to `newest`."""

    def parse(text: str) -> int:
        number = _count(text)
        if not 1 <= number <= newest:
            raise ValueError(f"this cuwheel reads up to format {newest}, not {number}; upgrade cuwheel")
        return number

    return Scalar(parse, int)


def one_of(*choices: str) -> Scalar[str]:
    pattern, expected = "|".join(map(re.escape, choices)), f"one of {', '.join(choices)}"
    return _text(lambda text: _match(pattern, text, expected)[0].lower(), *choices)


def _text(parse: Callable[[str], str], *examples: str) -> Scalar[str]:
    return Scalar(parse, examples=examples)


TEXT = Scalar(str, json_types=("string", "number", "boolean"))
FLAG = Scalar(_flag, bool, json_types=("boolean", "string", "integer"))
COUNT = Scalar(_count, int, json_types=("integer", "string"))
ARCH = Scalar(Arch.parse, examples=("8.6", "sm_86"))
SHA256 = _text(_sha256)
CUDA = _text(_cuda, "12.8", "13.0")
PYTHON = _text(_python, "3.11", "3.12")
PLATFORM = _text(_platform, *_PLATFORMS)
VERSION = _text(_version)
DOTTED = _text(_dotted)
NAME = _text(_name)
RELATIVE_PATH = _text(_relative_path)
