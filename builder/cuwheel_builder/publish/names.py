"""The ways that people name a dataset."""

import re
from urllib.parse import unquote

_PART = r"(?![\w.-]*(?:--|\.\.))\w(?:[\w.-]{0,94}\w)?(?<!\.git)"
_DATASET = re.compile(
    rf"(?:hf://datasets/|https?://[^/]+/datasets/|datasets/)?({_PART}/{_PART})(?:@(\S+?))?/?", re.ASCII
)


def parse_dataset(text: str) -> tuple[str, str | None]:
    """Split a dataset's name into `OWNER/NAME` and its revision, if it has one."""
    if match := _DATASET.fullmatch(text.strip()):
        return match[1], match[2] and unquote(match[2])
    raise ValueError(f"{text[:100]!r} is not a dataset; write it like OWNER/NAME")


def parse_repo(text: str) -> str:
    repo, revision = parse_dataset(text)
    if revision:
        raise ValueError(f"wheels are published to the main branch; write {repo} without @{revision}")
    return repo
