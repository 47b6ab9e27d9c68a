"""The platforms by which the card and the page sort wheels."""

from cuwheel.variants.tags import plain_platform
from cuwheel.wheel.facts import WheelFacts

PLATFORM_NAMES = {"linux_x86_64": "Linux x86-64", "linux_aarch64": "Linux Arm64", "win_amd64": "Windows x64"}


def platforms_of(wheel: WheelFacts) -> set[str]:
    return {plain_platform(tag.platform) for tag in wheel.tags}


def platform_name(platform: str) -> str:
    return "Any system" if platform == "any" else PLATFORM_NAMES.get(platform, platform)
