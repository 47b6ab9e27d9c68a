"""The values of PEP 508's environment markers on a machine that is described, not run."""

from cuwheel.variants.tags import plain_platform

_SYSTEMS = {
    "linux": {"os_name": "posix", "sys_platform": "linux", "platform_system": "Linux"},
    "macosx": {"os_name": "posix", "sys_platform": "darwin", "platform_system": "Darwin"},
    "win": {"os_name": "nt", "sys_platform": "win32", "platform_system": "Windows"},
}


def marker_environment(python: str | None, platform: str) -> dict[str, str]:
    """Markers for `python` on `platform`, which may be a tag. `any` counts as Linux on x86-64."""
    system, _, processor = plain_platform(platform).replace("win32", "win_x86").partition("_")
    markers = _SYSTEMS.get(system, _SYSTEMS["linux"]) | {
        "platform_machine": processor.upper() if system == "win" else processor or "x86_64"
    }
    if python:
        minor = python.rstrip("t")
        full = dict.fromkeys(("python_full_version", "implementation_version"), f"{minor}.0")
        markers |= {"python_version": minor, **full}
    return markers
