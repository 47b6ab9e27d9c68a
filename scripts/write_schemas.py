"""Write the JSON Schemas in docs/schemas/, and the table of keys in docs/recipes.md, from the parsers."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cuwheel.documents.shapes import ListOf, Record
from cuwheel.machine.written import MACHINE
from cuwheel.pins.manifest import MANIFEST
from cuwheel_builder.recipe.format import RECIPE

DOCS = Path(__file__).resolve().parent.parent / "docs"
MARK = "<!-- Below this line: written by scripts/write_schemas.py. -->\n"
DRAFT = "http://json-schema.org/draft-07/schema#"


def key_rows(record: Record[Any], prefix: str = "") -> Iterator[str]:
    for name, key in record.keys.items():
        yield f"| `{prefix}{name}` | {'yes' if key.required else ''} | {key.doc} |\n"
        inner, brackets = (key.shape.item, "[]") if isinstance(key.shape, ListOf) else (key.shape, "")
        if isinstance(inner, Record):
            yield from key_rows(inner, f"{prefix}{name}{brackets}.")


def files() -> Iterator[tuple[Path, str]]:
    for name, shape in (("recipe", RECIPE), ("manifest", MANIFEST), ("machine", MACHINE)):
        schema = {"$schema": DRAFT, "title": f"cuwheel {name}", **shape.schema()}
        yield DOCS / f"schemas/{name}.json", json.dumps(schema, indent=1) + "\n"
    introduction = (DOCS / "recipes.md").read_text().partition(MARK)[0]
    table = "\n| Key | Required | Meaning |\n| --- | --- | --- |\n" + "".join(key_rows(RECIPE))
    yield DOCS / "recipes.md", introduction + MARK + table


if __name__ == "__main__":
    for path, text in files():
        path.write_text(text)
