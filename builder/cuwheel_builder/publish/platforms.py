"""The platforms by which the card and the page sort wheels."""

from cuwheel.variants.tags import PLATFORM_NAMES, plain_platform
from cuwheel.wheel.facts import WheelFacts


def platforms_of(wheel: WheelFacts) -> set[str]:
    return {plain_platform(tag.platform) for tag in wheel.tags}


def platform_name(platform: str) -> str:
    return "Any system" if platform == "any" else PLATFORM_NAMES.get(platform, platform)
