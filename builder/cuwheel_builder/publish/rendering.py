"""Fill in templates so that no value can become markup, in HTML or in Markdown."""

import functools
import re
from typing import Any

import jinja2

# An underscore inside a word is plain in Markdown. A colon, an @ or "www." could begin a link.
_MARKDOWN = re.compile(r"[^\w ,.;+=?'\"/%()-]|(?<![^\W_])_|_(?![^\W_])|(?<=www)\.", re.IGNORECASE)


class Markdown(str):
    """Text that is written into a Markdown template as it is."""


def render(package: str, name: str, /, **values: Any) -> str:
    """Render the template `name`, from the `templates` directory of that package of the builder."""
    return _environment(package, name.endswith(".md")).get_template(name).render(values)


def markdown_text(value: object) -> str:
    """Escape a value for the inside of a Markdown line.

    It uses entities, as the Hub can take backslashes for a formula.
    """
    if isinstance(value, Markdown):
        return value
    line = "".join(each if each.isprintable() else " " for each in str(value))
    return _MARKDOWN.sub(lambda match: f"&#{ord(match[0])};", line)


@functools.cache
def _environment(package: str, markdown: bool) -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader(f"cuwheel_builder.{package}"),
        autoescape=not markdown,
        finalize=markdown_text if markdown else None,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
