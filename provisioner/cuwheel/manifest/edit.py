"""Write a manifest. Over an existing one, only what changed is written again, and no comment is lost."""

import json
import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from cuwheel.core.errors import InputError
from cuwheel.core.files import rewrite_text
from cuwheel.core.locking import lock_directory
from cuwheel.documents.text import read_text
from cuwheel.manifest.layout import Block, Layout
from cuwheel.manifest.model import Manifest, ManifestEntry
from cuwheel.manifest.schema import MANIFEST, parse_manifest

_DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
_WIDTH = 110


def update_manifest(path: Path, change: Callable[[Manifest], Manifest]) -> Manifest:
    """Change the file at `path`, or make it, while no other cuwheel changes its directory."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with lock_directory(path.resolve().parent if path.is_file() else path.parent):
        manifest = change(read_or_create(path))
        save_manifest(path, manifest)
    return manifest


def read_or_create(path: Path) -> Manifest:
    """Read the manifest at `path`, or begin an empty one. A pipe or a device is not read."""
    if path.is_file() or path.is_dir():
        return parse_manifest(read_text(path), path)
    return Manifest(name=path.stem, location=path)


def save_manifest(path: Path, manifest: Manifest) -> None:
    old = read_text(path) if path.is_file() else None
    is_json = path.suffix.lower() == ".json" if old is None else _is_json(old)
    if (text := (_format_json if is_json else format_manifest)(manifest, old)) != old:
        rewrite_text(path, text)


def format_manifest(manifest: Manifest, old: str | None = None) -> str:
    """Write a manifest as YAML. `old` is the text of an earlier state, whose layout and comments are kept."""
    comments: list[str] = []
    if old is not None:
        before = parse_manifest(old, manifest.location)
        if before == manifest:
            return old
        layout = Layout(old.removesuffix("\n"))
        text = "\n".join(_edited(layout, before, manifest)) + "\n"
        # Lines cannot be edited one by one in flow style, nor where an alias points at one that has gone.
        with suppress(InputError):
            if parse_manifest(text, manifest.location) == manifest:
                return text
        comments = layout.comments(range(len(layout.lines)))
    return "\n".join([*comments, *(line for key in MANIFEST.keys for line in _block(key, manifest))]) + "\n"


def _is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except ValueError:
        return False


def _format_json(manifest: Manifest, old: str | None) -> str:
    if old is not None and parse_manifest(old, manifest.location) == manifest:
        return old
    indent = match[1] if (match := re.search(r"\n([ \t]+)", old or "")) else "  "
    return json.dumps(MANIFEST.dump(manifest), indent=indent, ensure_ascii=False) + "\n"


def _edited(layout: Layout, before: Manifest, after: Manifest) -> list[str]:
    changed = [key for key in MANIFEST.keys if getattr(before, key) != getattr(after, key)]
    edits: list[tuple[range, list[str]]] = []
    for key in changed:
        block = layout.blocks.get(key)
        if block is None:
            place = _place_for(key, layout)
            edits.append((range(place, place), _block(key, after)))
        elif block.items and isinstance(getattr(after, key), tuple) and getattr(after, key):
            edits.append((block.lines, list(_edited_list(layout, block, key, before, after))))
        else:
            edits.append((block.lines, [*layout.comments(block.lines), *_block(key, after)]))
    lines = list(layout.lines)
    for span, new in reversed(sorted(edits, key=lambda edit: (edit[0].start, edit[0].stop))):  # noqa: C413
        lines[span.start : span.stop] = new
    return lines


def _place_for(key: str, layout: Layout) -> int:
    """Just after the keys that come before it in the format."""
    earlier = list(MANIFEST.keys)[: list(MANIFEST.keys).index(key)]
    ends = [layout.blocks[before].lines.stop for before in earlier if before in layout.blocks]
    return max(ends, default=len(layout.lines))


def _edited_list(layout: Layout, block: Block, key: str, before: Manifest, after: Manifest) -> Iterator[str]:
    """Rewrite a list's lines.

    The comments above an item move with it. Those of an item that has gone pass to the next.
    """
    indent = layout.indent(block.items[0].start)
    wanted = {_identity(item): item for item in getattr(after, key)}
    kept: dict[Hashable, list[str]] = {}
    above: list[str] = []
    end = block.lines.start + 1
    for item, lines in zip(getattr(before, key), block.items, strict=True):
        above += layout.lines[end : lines.start]
        end = lines.stop
        if (new := wanted.get(_identity(item))) == item:
            above += layout.lines[lines.start : lines.stop]
        else:
            above += [indent + comment for comment in layout.comments(lines)]
            above += _items(key, [new], indent) if new else []
        if new:
            kept[_identity(item)], above = above, []
    yield layout.lines[block.lines.start]
    for identity, item in wanted.items():
        yield from kept.get(identity) or _items(key, [item], indent)
    yield from above


def _identity(item: Hashable) -> Hashable:
    return item.file if isinstance(item, ManifestEntry) else item


def _block(key: str, manifest: Manifest) -> list[str]:
    value = getattr(manifest, key)
    if not value:
        return []
    if isinstance(value, tuple):
        return [f"{key}:", *_items(key, value, "  ")]
    return _yaml({key: value}, flow=False)


def _items(key: str, items: Sequence[Any], indent: str) -> Iterator[str]:
    for data in MANIFEST.keys[key].schema.dump(tuple(items)):
        # PyYAML's "None" puts the innermost collections in brackets, which keeps the facts short.
        nested = key in ("unbuilt", "locks") or (key == "wheels" and "facts" in data)
        yield from (indent + line for line in _yaml([data], flow=None if nested else False))


def _yaml(data: Any, *, flow: bool | None) -> list[str]:
    text = yaml.dump(
        data, Dumper=_DUMPER, default_flow_style=flow, sort_keys=False, allow_unicode=True, width=_WIDTH
    )
    return text.removesuffix("\n").split("\n")
