"""The channels file: its keys, and the shipped one joined with the user's."""

import functools
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import platformdirs

from cuwheel.core.errors import InputError
from cuwheel.core.paths import is_file
from cuwheel.documents import tree, validators
from cuwheel.documents.schema import Key, ListOf, Scalar, Struct
from cuwheel.documents.text import read_text
from cuwheel.fetch.locations import check_source, is_url, parse_location
from cuwheel.sources.channel import PLACEHOLDER, PLACEHOLDERS, Channel, Kind, Variant

SHIPPED = Path(__file__).with_name("channels.yaml")


@dataclass(frozen=True, kw_only=True)
class ChannelsFile:
    format: int = 1
    channels: tuple[Channel, ...] = ()
    allow: tuple[str, ...] = ()


def check_url(kind: Kind, url: str) -> str:
    """Return a channel's URL in its normal form, or raise ValueError."""
    if kind == "github":
        url = url.strip().removeprefix("github:")
        if not re.fullmatch(r"\w[\w.-]*/(?!\.\.?(?:@|$))[\w.-]+(@\S+)?", url, re.ASCII):
            raise ValueError(f"{url[:100]!r} is not like OWNER/REPO or OWNER/REPO@TAG")
        return url
    if kind == "hub":
        return check_source("hf://" + re.sub(r"(?i)^hf://", "", url.strip()))
    if url.strip().lower().startswith("hf://"):
        raise ValueError(f"{url[:100]!r} is a Hub repository, which is a channel of the kind hub")
    return check_source(url)


def _channel(**keys: Any) -> Channel:
    if unknown := set(PLACEHOLDER.findall(keys["url"])) - set(PLACEHOLDERS):
        known = ", ".join(f"{{{name}}}" for name in PLACEHOLDERS)
        raise ValueError(f"the URL has the unknown placeholder {{{min(unknown)}}}; there are {known}")
    return replace(Channel(**keys), url=check_url(keys["kind"], keys["url"]))


def _name(text: str) -> str:
    if not re.fullmatch(r"\w[\w.-]*", text.strip(), re.ASCII):
        raise ValueError(f"{text[:100]!r} is not a channel's name of letters, digits, dots and dashes")
    return text.strip().lower()


_NAME = Scalar(_name)
_PLATFORM = replace(
    validators.PLATFORM, parse=lambda text: text if text == "win_arm64" else validators.PLATFORM.parse(text)
)
_VARIANT = Struct(
    Variant,
    {
        "platform": Key(_PLATFORM, "The platform whose wheels this describes. By default, all."),
        "torch": Key(validators.VERSION, "The torch that they were built for."),
        "cuda": Key(validators.CUDA, "The CUDA that they were built with."),
    },
)
_CHANNEL = Struct(
    _channel,
    {
        "name": Key(_NAME, "What --channel calls it.", required=True),
        "kind": Key(
            validators.one_of("index", "find-links", "github", "hub"), "How it is listed.", required=True
        ),
        "url": Key(
            validators.TEXT, "A URL or a directory, OWNER/REPO[@TAG], or an hf:// name.", required=True
        ),
        "trust": Key(
            validators.one_of("official", "third-party", "user"),
            "`official` for a package's own makers. A `third-party` one needs consent. By default, `user`.",
        ),
        "packages": Key(ListOf(validators.NAME), "The packages to ask it for. By default, all."),
        "platforms": Key(ListOf(_PLATFORM), "The platforms to ask it for. By default, all."),
        "cuda": Key(ListOf(validators.CUDA), "The values that it has for {cu}. By default, torch's own."),
        "variant": Key(ListOf(_VARIANT), "What its wheels were built for, where their names do not say."),
        "not_on_index": Key(
            ListOf(validators.NAME), "Names that are somebody else's project on the package index."
        ),
    },
)
CHANNELS = Struct(
    ChannelsFile,
    {
        "format": Key(validators.format_number(1), "The format's number, 1."),
        "channels": Key(ListOf(_CHANNEL, unique=lambda channel: channel.name), "Places that publish wheels."),
        "allow": Key(ListOf(_NAME), "Third-party channels that may be installed from without asking."),
    },
)


def users_file() -> Path:
    return platformdirs.user_config_path("cuwheel", appauthor=False) / SHIPPED.name


def load_channels() -> list[Channel]:
    """The user's channels, and then the shipped ones of other names. CUWHEEL_CHANNELS replaces both files."""
    if chosen := os.environ.get("CUWHEEL_CHANNELS"):
        if not Path(chosen).exists():
            raise InputError(
                f"CUWHEEL_CHANNELS names {chosen}, which does not exist.", "Correct or unset it."
            )
        files = [read_channels(Path(chosen))]
    else:
        files = [read_channels(users_file())] if is_file(users_file()) else []
        files.append(ChannelsFile(channels=shipped_channels()))
    shipped = {channel.name for channel in shipped_channels()}
    channels: dict[str, Channel] = {}
    for channel in (channel for file in files for channel in file.channels):
        is_allowed = any(channel.name in file.allow for file in files)
        is_shipped = channel.name in shipped and channel.trust != "user"
        channels.setdefault(channel.name, replace(channel, is_allowed=is_allowed, is_shipped=is_shipped))
    return list(channels.values())


@functools.cache
def shipped_channels() -> tuple[Channel, ...]:
    """What these say of a name stays true when the user replaces or redefines them."""
    return tuple(replace(channel, is_built_in=True) for channel in read_channels(SHIPPED).channels)


def makers_channels(name: str) -> list[Channel]:
    """The shipped channels on which a package's own makers publish it."""
    return [
        channel for channel in shipped_channels() if channel.trust == "official" and name in channel.packages
    ]


def strangers_names(channels: Iterable[Channel]) -> set[str]:
    """The names that are somebody else's project on the package index."""
    return {name for channel in (*channels, *shipped_channels()) for name in channel.not_on_index}


def read_channels(path: Path) -> ChannelsFile:
    """A relative directory in it starts beside the file."""
    root = tree.parse(read_text(path), str(path))
    file = ChannelsFile() if root.value is None else CHANNELS.load(root, str(path))

    def located(channel: Channel) -> Channel:
        if channel.kind in ("github", "hub") or is_url(channel.url):
            return channel
        return replace(channel, url=str(parse_location(channel.url, path.absolute().parent)))

    return replace(file, channels=tuple(map(located, file.channels)))
