"""Parse METADATA and WHEEL, which are in the format of an email's headers.

The standard `email` package is not used, because importing it is a tenth of an install with nothing to do.
"""

import re
from dataclasses import dataclass

_FIELD = re.compile(r"([!-9;-~]+):[ \t]*(.*(?:\n[ \t].*)*)(?:\n|\Z)")


@dataclass(frozen=True)
class Headers:
    fields: tuple[tuple[str, str], ...]
    """Names and values in the file's order. A value keeps its line breaks."""
    body: str

    @classmethod
    def parse(cls, data: bytes) -> "Headers":
        text = data.decode("utf-8-sig", "replace").replace("\r\n", "\n").replace("\r", "\n")
        fields, at = [], 0
        while match := _FIELD.match(text, at):
            fields.append((match[1], match[2]))
            at = match.end()
        return cls(tuple(fields), text[at:].removeprefix("\n"))

    def get(self, name: str) -> str:
        """The first value of that name, stripped. Empty if there is none."""
        return next(iter(self.get_all(name)), "").strip()

    def get_all(self, name: str) -> list[str]:
        return [value for key, value in self.fields if key.lower() == name.lower()]

    @property
    def requirements(self) -> tuple[str, ...]:
        """Each Requires-Dist, on one line."""
        return tuple(" ".join(value.split()) for value in self.get_all("Requires-Dist"))
