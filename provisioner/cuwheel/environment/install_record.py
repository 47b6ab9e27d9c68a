"""The install record: what cuwheel leaves in each `.dist-info` directory that it installs."""

import json
import re
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from cuwheel.core.errors import InputError
from cuwheel.wheel.label import Label

if TYPE_CHECKING:
    from cuwheel.projects.reference import Reference

INSTALL_RECORD = "cuwheel-install.json"

_FORMAT = 1


@dataclass(frozen=True, kw_only=True)
class InstallRecord:
    file: str
    sha256: str
    pinned: bool
    """False for an ordinary package, which a later install may change."""
    uses_gpu: bool | None = None
    """Whether a library of it has device code, or uses CUDA or torch. None if its binaries were not read."""
    torch: str | None = None
    """The version of torch that was installed at the time."""
    url: str | None = None
    """Where it came from, without any password or query."""
    channel: str | None = None
    source: str | None = None
    """The kind and the URL of that channel, like `index https://host/simple`, with no password."""
    manifest: str | None = None
    """The path or URL of the manifest that listed it."""
    label: Label | None = None
    """What its directory or channel said of it, where that is more than its name does."""
    project: "Reference | None" = None
    """The source that it was built from here."""


def read_install_record(dist_info: Path) -> InstallRecord | None:
    """Read the record, ignoring unknown keys. None if there is none or it is damaged."""
    try:
        data = json.loads((dist_info / INSTALL_RECORD).read_bytes())
    except (OSError, ValueError, RecursionError):
        return None
    match data:
        case {"format": 1, "file": str(file), "sha256": str(sha256), "pinned": bool(pinned)}:
            torch, uses_gpu = data.get("torch"), data.get("uses_gpu")
            return InstallRecord(
                file=file,
                sha256=sha256,
                pinned=pinned,
                uses_gpu=uses_gpu if isinstance(uses_gpu, bool) else None,
                torch=torch and str(torch),
                url=_text(data.get("url"), ".+"),
                channel=_text(data.get("channel"), ".+"),
                source=_text(data.get("source"), "(index|find-links|github|hub) .+"),
                manifest=_text(data.get("manifest"), ".+"),
                label=_label(data.get("label")),
                project=_reference(data.get("project")),
            )
    return None


def _label(data: object) -> Label | None:
    if not isinstance(data, dict):
        return None
    cuda, torch = _text(data.get("cuda"), r"\d\d(\.\d)?"), _text(data.get("torch"), r"\d+(\.\d+)+")
    listed = data.get("expects")
    expects = tuple(name for name in listed if _text(name, ".+")) if isinstance(listed, list) else ()
    return Label(cuda, torch, data.get("torch_or_later") is True, expects=expects)


def _reference(data: object) -> "Reference | None":
    if data is None:
        return None
    from cuwheel.documents.tree import parse
    from cuwheel.projects.schema import REFERENCE

    with suppress(InputError):
        return replace(REFERENCE, extensible=True).load(
            parse(json.dumps(data), INSTALL_RECORD), INSTALL_RECORD
        )
    return None


def _text(value: object, pattern: str) -> str | None:
    return value if isinstance(value, str) and re.fullmatch(pattern, value, re.ASCII) else None


def format_install_record(record: InstallRecord) -> bytes:
    data = {"format": _FORMAT} | {key: value for key, value in asdict(record).items() if value is not None}
    if record.project:
        from cuwheel.projects.schema import REFERENCE

        data["project"] = REFERENCE.dump(record.project)
    return (json.dumps(data, indent=2, ensure_ascii=False) + "\n").encode()
