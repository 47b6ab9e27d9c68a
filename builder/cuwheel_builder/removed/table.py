"""Read apis.yaml, which explains its keys."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import yaml

from cuwheel.variants.versions import version_tuple
from cuwheel_builder.launcher.diagnostics import Symptom


@dataclass(frozen=True)
class RemovedApi:
    name: str
    says: str
    symptom: Symptom
    since: Mapping[str, str] = field(default_factory=dict)
    header: str | None = None
    after: tuple[str, ...] = ()
    test: str | None = None
    instead: str | None = None
    include: str | None = None
    """A header that exists, and that other headers used to include."""

    @property
    def is_restorable(self) -> bool:
        return bool(self.header or self.include)

    def is_absent(self, torch: str | None, cuda: str) -> bool:
        """Whether these versions lack it. Without torch, none of torch's APIs counts."""
        versions = {"torch": torch or "0", "cuda": cuda}
        return all(
            version_tuple(versions[name]) >= version_tuple(first) for name, first in self.since.items()
        )


@cache
def removed_apis() -> dict[str, RemovedApi]:
    data = yaml.safe_load(Path(__file__).with_name("apis.yaml").read_bytes())
    apis = {}
    for name, row in data["apis"].items():
        symptom = Symptom(tuple(row.pop("missing", ())), row.pop("error", ""))
        apis[name] = RemovedApi(name, symptom=symptom, after=tuple(row.pop("after", ())), **row)
    for header, names in data["includes"].items():
        name = f"include-{header}"
        apis[name] = RemovedApi(
            name, f"an implicit #include <{header}>", Symptom(tuple(names)), include=header
        )
    return apis


def absent_apis(torch: str | None, cuda: str) -> list[RemovedApi]:
    return [api for api in removed_apis().values() if api.is_absent(torch, cuda)]
