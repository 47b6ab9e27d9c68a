"""Platform tags, and the glibc that each manylinux one stands for."""

import re

from cuwheel.variants.versions import version_tuple

PLATFORM_NAMES = {"linux_x86_64": "Linux x86-64", "linux_aarch64": "Linux Arm64", "win_amd64": "Windows x64"}

_LINUX_TAG = re.compile(r"(?:manylinux(?:_(\d{1,4})_(\d{1,4})|(1|2010|2014))|musllinux_\d+_\d+)_(.+)")
_LEGACY_GLIBC = {"2014": "2.17", "2010": "2.12", "1": "2.5"}


def plain_platform(tag: str) -> str:
    """Drop a tag's C library and version: `linux_x86_64` for `manylinux_2_28_x86_64`."""
    match = _LINUX_TAG.fullmatch(tag)
    return f"linux_{match[4]}" if match else re.sub(r"^macosx_\d+_\d+", "macosx", tag)


def glibc_of(tag: str) -> str | None:
    """The glibc that a manylinux tag requires. None for any other tag."""
    match = _LINUX_TAG.fullmatch(tag)
    if not match:
        return None
    return f"{match[1]}.{match[2]}" if match[1] else _LEGACY_GLIBC.get(match[3])


def platform_tags(platform: str, glibc: str) -> list[str]:
    """The tags that a machine accepts, best first. The last is `platform` itself."""
    system, _, processor = platform.partition("_")
    if system != "linux":
        return [platform]
    levels = [f"_2_{minor}" for minor in range(version_tuple(glibc)[1], 4, -1)]
    levels += [name for name, needs in _LEGACY_GLIBC.items() if version_tuple(needs) <= version_tuple(glibc)]
    return [*(f"manylinux{level}_{processor}" for level in levels), platform]
