"""Rewrite a wheel that was built here."""

import hashlib
import re
import zipfile
from collections.abc import Collection, Mapping
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from cuwheel.variants.names import normalize_name
from cuwheel.wheel.record import RecordLine, format_record, record_digest


def read_members(wheel: Path) -> dict[str, bytes]:
    with zipfile.ZipFile(wheel) as archive:
        return {member.filename: archive.read(member) for member in archive.infolist() if not member.is_dir()}


def of_dist_info(name: str, members: Collection[str]) -> str:
    return next(member for member in members if re.fullmatch(rf"[^/]+\.dist-info/{name}", member))


def rewrite(wheel: Path, members: Mapping[str, bytes]) -> None:
    """Give the wheel these members and their RECORD. Those that it had keep their modes."""
    with zipfile.ZipFile(wheel) as archive:
        old = {member.filename: member for member in archive.infolist()}
    record = of_dist_info("RECORD", members)
    files = {name: data for name, data in members.items() if name != record}
    lines = [
        RecordLine(name, f"sha256={record_digest(hashlib.sha256(data).digest())}", len(data))
        for name, data in files.items()
    ]
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, data in (files | {record: format_record([*lines, RecordLine(record)])}).items():
            archive.writestr(old.get(name) or zipfile.ZipInfo(name), data)


def loosen(wheel: Path, names: Collection[str]) -> None:
    """Drop the versions from the wheel's requirements on these packages."""
    members = read_members(wheel)
    metadata = of_dist_info("METADATA", members)
    head, *body = re.split(rb"(\r?\n\r?\n)", members[metadata], maxsplit=1)
    head = re.sub(
        rb"(?m)(?<=^Requires-Dist: )[^\r\n]+", lambda line: loosened(line[0].decode(), names).encode(), head
    )
    rewrite(wheel, members | {metadata: b"".join([head, *body])})


def add_requirement(wheel: Path, line: str) -> None:
    members = read_members(wheel)
    metadata = of_dist_info("METADATA", members)
    first, _, rest = members[metadata].partition(b"\n")
    rewrite(wheel, members | {metadata: b"\n".join([first, f"Requires-Dist: {line}".encode(), rest])})


def loosened(line: str, names: Collection[str]) -> str:
    if not names or normalize_name((requirement := Requirement(line)).name) not in names:
        return line
    requirement.specifier = SpecifierSet()
    return str(requirement)
