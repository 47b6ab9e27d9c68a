"""Write the JSON Schemas in docs/schemas/, and the table of keys in docs/recipes.md, from the parsers."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cuwheel.documents.schema import ListOf, Struct
from cuwheel.machine.schema import MACHINE
from cuwheel.manifest.schema import MANIFEST
from cuwheel.sources.channel_file import CHANNELS
from cuwheel_builder.recipe.format import RECIPE

DOCS = Path(__file__).resolve().parent.parent / "docs"
MARK = "<!-- Below this line: written by scripts/write_schemas.py. -->\n"
DRAFT = "http://json-schema.org/draft-07/schema#"


def key_rows(record: Struct[Any], prefix: str = "") -> Iterator[str]:
    for name, key in record.keys.items():
        yield f"| `{prefix}{name}` | {'yes' if key.required else ''} | {key.doc} |\n"
        inner, brackets = (key.schema.item, "[]") if isinstance(key.schema, ListOf) else (key.schema, "")
        if isinstance(inner, Struct):
            yield from key_rows(inner, f"{prefix}{name}{brackets}.")


def formatted(value: Any, indent: str = "") -> str:
    """JSON with a line for each key of the format."""
    if not isinstance(value, dict) or not value or isinstance(value.get("description"), str):
        return json.dumps(value)
    inner = indent + "  "
    lines = (f"{inner}{json.dumps(key)}: {formatted(each, inner)}" for key, each in value.items())
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


def files() -> Iterator[tuple[Path, str]]:
    for name, schema in (
        ("recipe", RECIPE),
        ("manifest", MANIFEST),
        ("machine", MACHINE),
        ("channels", CHANNELS),
    ):
        definitions: dict[str, Any] = {}
        top = definitions.pop(schema.json_schema(definitions)["$ref"].rpartition("/")[2])
        document = {"$schema": DRAFT, "title": f"cuwheel {name}", **top, "$defs": definitions}
        yield DOCS / f"schemas/{name}.json", formatted(document) + "\n"
    introduction = (DOCS / "recipes.md").read_text().partition(MARK)[0]
    table = "\n| Key | Required | Meaning |\n| --- | --- | --- |\n" + "".join(key_rows(RECIPE))
    yield DOCS / "recipes.md", introduction + MARK + table


if __name__ == "__main__":
    for path, text in files():
        path.write_text(text)
