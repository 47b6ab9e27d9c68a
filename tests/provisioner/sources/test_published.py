"""The shipped channels, as stand-ins that list their publishers' real names."""

import json
import posixpath
import struct
from pathlib import Path
from urllib.parse import unquote

import pytest

from cuwheel.sources.channel_file import SHIPPED, read_channels
from cuwheel.variants.names import normalize_name
from tests.support.binaries import elf, fatbin, pe
from tests.support.channels import KINDS, FlatPage
from tests.support.programs import printed_commands
from tests.support.wheels import make_wheel

_LINES = Path(__file__).with_name("published.txt").read_text().splitlines()[1:]
PUBLISHED = [(channel, *posixpath.split(unquote(path))) for channel, path in map(str.split, _LINES)]

LINUX, ARM, WINDOWS = "linux_x86_64", "linux_aarch64", "win_amd64"
CHOICES = [
    (LINUX, "3.10", "2.4.1+cu121", False, "flash-attention", "2.8.3.post1+cu12torch2.4cxx11abiFALSE"),
    (LINUX, "3.11", "2.6.0+cu124", False, "flash-attention", "2.8.3.post1+cu12torch2.6cxx11abiFALSE"),
    (LINUX, "3.11", "2.6.0+cu126", True, "flash-attention", "2.8.3.post1+cu12torch2.6cxx11abiTRUE"),
    (LINUX, "3.12", "2.8.0+cu128", True, "flash-attention", "2.8.3.post1+cu12torch2.8cxx11abiTRUE"),
    (LINUX, "3.13", "2.8.0+cu129", True, "flash-attention", "2.8.3.post2+cu12torch2.8cxx11abiTRUE"),
    (LINUX, "3.12", "2.9.1+cu130", True, "flash-attention", "2.8.3+cu13torch2.9cxx11abiTRUE"),
    (LINUX, "3.13", "2.10.0+cu130", True, "flash-attention", "2.8.1+cu13torch2.10cxx11abiTRUE"),
    (LINUX, "3.13", "2.10.0+cu128", True, "nvidia-cosmos", "2.7.4.post1+cu128.torch210"),
    (LINUX, "3.12", "2.11.0+cu128", True, "lesj0610", "2.8.3+cu12torch2.11cxx11abiTRUE"),
    (LINUX, "3.12", "2.13.0+cu130", True, "astral", "2.8.3.post1+cu.13.0.torch.2.13"),
    (LINUX, "3.13t", "2.9.0+cu126", True, "mjun0812", "2.8.3+cu126torch2.9"),
    (ARM, "3.12", "2.11.0+cu130", True, "mjun0812", "2.8.3+cu130torch2.11"),
    (ARM, "3.13", "2.9.0+cu130", True, "nvidia-cosmos", "2.7.4.post1+cu130.torch29"),
    (WINDOWS, "3.11", "2.7.0+cu128", None, "lldacing", "2.7.4.post1+cu128torch2.7.0cxx11abiFALSE"),
    (WINDOWS, "3.12", "2.11.0+cu130", None, "unsloth", "2.8.4+cu13torch2.11cxx11abiTRUE"),
    (WINDOWS, "3.13", "2.11.0+cu130", None, "wildminder", "2.8.4+d20260328cu130torch2.11.0cxx11abiTRUE"),
    ("win_arm64", "3.13", "2.15.0+cu134", None, "nvidia-windows-arm", "2.8.4+cu13torch2.15"),
]


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    """A small wheel under each real name of flash_attn."""
    top, made = tmp_path_factory.mktemp("wheels"), {}
    for channel, _, name in (each for each in PUBLISHED if each[2].startswith("flash_attn-")):
        _, version, tag = name.removesuffix(".whl").split("-", 2)
        library = pe(fatbin()) if "-win" in tag else elf(fatbin(), machine=183 if "aarch64" in tag else 62)
        if "arm64" in tag:
            library = library.replace(
                b"PE\0\0" + struct.pack("<H", 0x8664), b"PE\0\0" + struct.pack("<H", 0xAA64)
            )
        libraries = {"flash_attn/_C.so": library}
        made[channel, name] = make_wheel(top / channel, "flash_attn", version, tag=tag, libraries=libraries)
    return made


@pytest.fixture
def stand_ins(publish, channels, wheels, monkeypatch):
    entries, publishers = [], {}
    for channel in (each for each in read_channels(SHIPPED).channels if "flash_attn" in each.packages):
        publisher = publishers[channel.name] = publish(
            next(each for each in KINDS if each.kind == channel.kind)
        )
        if channel.kind == "github":
            publisher.source = channel.url.partition("@")[0]
        publisher.repository = channel.url.removeprefix("hf://")
        for directory, name in ((d, n) for owner, d, n in PUBLISHED if owner == channel.name):
            publisher.add(wheels.get((channel.name, name), name), directory)
        where = {"url": channel.url} if channel.kind in ("github", "hub") else {}
        limits = {"packages": channel.packages, "platforms": channel.platforms}
        entries.append(publisher.entry(channel.name, trust=channel.trust, **where, **limits))
    for kind, variable in (("github", "GITHUB_API_URL"), ("hub", "HF_ENDPOINT")):
        api, behind = publish(FlatPage), [each for each in publishers.values() if each.kind == kind]
        api.answer = lambda request, behind=behind: next(
            filter(None, (each.answer(request) for each in behind)), None
        )
        api.files = {path: file for each in behind for path, file in each.files.items()}
        monkeypatch.setenv(variable, api.url)
    channels(*entries)


@pytest.mark.slow
def test_the_right_flash_attn_for_each_machine(stand_ins, cli, tmp_path):
    chosen = []
    for number, (platform, python, torch, cxx11abi, *_) in enumerate(CHOICES):
        machine, out = tmp_path / f"{number}.json", tmp_path / str(number)
        machine.write_text(
            json.dumps({"platform": platform, "python": python, "torch": torch, "cxx11abi": cxx11abi})
        )
        result = cli("download", "flash-attn", "--machine", machine, "--out", out)
        is_third_party = result.status == 3
        if is_third_party:
            result = cli(*printed_commands(result.err)[0])
        assert result.status == 0, result.err
        (wheel,) = out.rglob("*.whl")
        channel = result.out.partition("(from ")[2].partition(")")[0]
        assert is_third_party == (channel != "flash-attention")
        chosen.append((platform, python, torch, cxx11abi, channel, wheel.name.split("-")[1]))
    assert chosen == CHOICES


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.kind)
def test_every_real_name_is_read(kind, publish):
    from cuwheel.core.progress import null_listener
    from cuwheel.fetch.connection import Connection
    from cuwheel.machine.model import Machine
    from cuwheel.sources.channel import Channel
    from cuwheel.sources.channels import Channels
    from cuwheel.sources.listings import Listings
    from cuwheel.sources.published import candidate_of

    publisher = publish(kind)
    for _, directory, name in PUBLISHED:
        publisher.add(name, directory.removeprefix("../"))
    channel, names = (
        Channel(name="all", kind=kind.kind, url=publisher.source),
        [each[2] for each in PUBLISHED],
    )
    with Connection(null_listener) as connection:
        source = Channels([channel], Machine(), Listings(connection))
        projects = {normalize_name(name.partition("-")[0]) for name in names}
        listed = [each for name in projects for each in source.search(name, [channel])[0].wheels]
    read = [candidate.facts.file for candidate in map(candidate_of, listed) if candidate]
    assert sorted(read) == sorted(name for name in names if name.count("+") < 2)
    assert len(read) > 600
