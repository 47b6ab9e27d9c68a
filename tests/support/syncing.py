"""A pipeline whose manifest changes, with stand-ins for torch and PyTorch's index, for the tests of sync."""

import json
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import jsonschema

from cuwheel.core.files import sha256_of
from tests.support.channels import Publisher
from tests.support.environments import Env
from tests.support.server import Reply
from tests.support.wheels import THIS_TAG, make_wheel

RTX_30 = {"gpus": ["8.6"], "driver_cuda": "13.0"}
ROOT = Path(__file__).parents[2]


def plain_torch(directory, build, *, named=None, tag=THIS_TAG, requires=(), libraries=()):
    """It has no real libraries, so no compiler is needed. `named` is the version that its file gives."""
    digits = build.partition("+cu")[2]
    cuda = f"{digits[:2]}.{digits[2]}" if digits else None
    files = {"torch/version.py": f"__version__ = {build!r}\ncuda = {cuda!r}\n"}
    return make_wheel(
        directory, "torch", named or build, tag=tag, libraries=dict(libraries), files=files, requires=requires
    )


class PyTorchIndex(Publisher):
    """An index for each CUDA, on S3, which refuses a page that it lacks."""

    kind = "index"

    @property
    def source(self):
        return f"{self.url}/whl/{{cu}}/"

    def offer(self, wheel):
        return self.add(wheel, wheel.name.partition("+")[2].partition("-")[0])

    def answer(self, request):
        if not request.path.startswith("whl/"):
            return None
        _, cuda, project, _ = request.path.split("/")
        entries = [e for e in self.listed if e["directory"] == cuda and e["name"].startswith(f"{project}-")]
        return self.page(request, "".join(map(self.anchor, entries))) if entries else Reply(403)


@cache
def _validator():
    return jsonschema.Draft7Validator(json.loads((ROOT / "docs/schemas/events.json").read_bytes()))


def events_in(text):
    """Each line must match the published schema, and only the last may end the stream."""
    events = [json.loads(line) for line in text.splitlines()]
    for event in events:
        _validator().validate(event)
    assert [each["event"] in ("result", "error") for each in events] == [False] * (len(events) - 1) + [True]
    return events


@dataclass
class Pipeline:
    directory: Path
    cli: object
    machine: dict = field(default_factory=RTX_30.copy)

    @property
    def manifest(self):
        return self.directory / "pipeline.yaml"

    @property
    def env(self):
        return Env(self.directory / "envs" / "my env")

    def write(self, *wheels, source=None, **keys):
        """As a person writes it: names and hashes only."""
        entries = [{"file": each.name, "sha256": sha256_of(each)} for each in wheels]
        sources = list(dict.fromkeys(source or str(each.parent) for each in wheels))
        self.manifest.write_text(json.dumps({"sources": sources, "wheels": entries, **keys}))

    @property
    def words(self):
        (self.directory / "machine.json").write_text(json.dumps(self.machine))
        return ["sync", self.manifest, "--env", self.env.root, "--machine", self.directory / "machine.json"]

    def sync(self, *flags, status=0):
        """The last event's keys, with the `events`, the `plan`, the `notes`, and what changed as `did`."""
        done = self.cli(*self.words, "--json", *flags)
        assert done.status == status, done.err
        events = events_in(done.out)
        last = events[-1]
        did = {e["name"]: e["action"] for e in last.get("packages", ()) if e["action"] != "kept"}
        return SimpleNamespace(
            **last,
            events=events,
            plan=next((each for each in events if each["event"] == "plan"), None),
            notes=" ".join(each["message"] for each in events if each["event"] == "note"),
            did=did | {each["name"]: "removed" for each in last.get("removed", ())},
        )
