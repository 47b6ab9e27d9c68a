"""How cuwheel itself was installed."""

import json
import re
import sys
from pathlib import Path
from typing import Literal

from cuwheel.core.formatting import shell_command
from cuwheel.core.version import __version__

Tool = Literal["uv tool", "pipx", "uvx"]

_RECEIPTS: dict[str, Tool] = {"uv-receipt.toml": "uv tool", "pipx_metadata.json": "pipx"}
_IN_UVS_CACHE = re.compile(r"(archive|builds|environments)-v\d+")


def managing_tool(prefix: Path) -> Tool | None:
    """The tool that made this environment, if any. uvx leaves no receipt, and keeps it in uv's cache."""
    for name, tool in _RECEIPTS.items():
        if (prefix / name).is_file():
            return tool
    is_cached = any(
        _IN_UVS_CACHE.fullmatch(parent.name) and (parent.parent / "CACHEDIR.TAG").is_file()
        for parent in prefix.parents[:2]
    )
    return "uvx" if is_cached else None


def advice_for_extra(extra: str) -> str:
    """Say how to add one of cuwheel's extras, from the same place that cuwheel itself came from."""
    tool, requirement = managing_tool(Path(sys.prefix)), _own_requirement(extra)
    if requirement and tool == "uvx":
        return f"Run it with: {shell_command('uvx', '--from', requirement, 'cuwheel')}"
    if requirement and tool:
        return f"To add it: {shell_command(*tool.split(), 'install', '--force', requirement)}"
    # pip is one of cuwheel's dependencies, and takes the installed cuwheel for this requirement.
    command = shell_command(sys.executable, "-m", "pip", "install", f"cuwheel[{extra}]=={__version__}")
    return f"To add it: {command}"


def _own_requirement(extra: str) -> str | None:
    """Name this very cuwheel with an extra: by its URL (PEP 610), or its version if it came from an index.

    None if it came from a file that is gone, since an index's package of that name may be another.
    """
    from importlib.metadata import distributions
    from urllib.parse import urlsplit
    from urllib.request import url2pathname

    texts = (package.read_text("direct_url.json") for package in distributions(name="cuwheel"))
    origin = json.loads(next(texts, None) or "{}")
    url, vcs = origin.get("url"), origin.get("vcs_info")
    if not url:
        return f"cuwheel[{extra}]=={__version__}"
    if url.startswith("file:") and not Path(url2pathname(urlsplit(url).path)).exists():
        return None
    return f"cuwheel[{extra}] @ " + (f"{vcs['vcs']}+{url}@{vcs['commit_id']}" if vcs else str(url))
