"""The install record: what cuwheel leaves in each `.dist-info` folder that it installs."""

import json
from dataclasses import dataclass
from pathlib import Path

from cuwheel.documents import tree
from cuwheel.documents.shapes import Key, Record
from cuwheel.documents.spellings import FLAG, SHA256, TEXT, format_number
from cuwheel.documents.text import read_text
from cuwheel.errors import InputError

RECEIPT_NAME = "cuwheel-install.json"


@dataclass(frozen=True, kw_only=True)
class Receipt:
    format: int = 1
    file: str
    sha256: str
    pinned: bool
    torch: str | None = None


RECEIPT = Record(
    Receipt,
    {
        "format": Key(format_number(1), "The format's number, 1.", required=True),
        "file": Key(TEXT, "The wheel's file name.", required=True),
        "sha256": Key(SHA256, "The wheel's SHA-256.", required=True),
        "pinned": Key(FLAG, "False for a dependency that pip chose.", required=True),
        "torch": Key(TEXT, "The version of torch that was installed at the time."),
    },
    extensible=True,
)


def read_receipt(dist_info: Path) -> Receipt | None:
    """None if another tool installed the package, or the record is damaged and so vouches for nothing."""
    path = dist_info / RECEIPT_NAME
    try:
        return RECEIPT.load(tree.parse(read_text(path), str(path)), str(path))
    except InputError:
        return None


def format_receipt(receipt: Receipt) -> bytes:
    return (json.dumps(RECEIPT.dump(receipt), indent=2, ensure_ascii=False) + "\n").encode()
