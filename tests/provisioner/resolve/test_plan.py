"""Every command works from the one plan."""

import json
import re
from collections import Counter

import cuwheel
from cuwheel.wheel.archive import Archive
from tests.support.pipelines import Dist


def test_every_command_selects_the_same_wheels(env, dist, cli, tmp_path):
    dist.add("a", "3.0", metadata={"Requires-Python": "<3"})
    expected = {dist.add("a", "2.0").name, dist.add("b").name}
    dist.add("a", "1.0")
    dist.add("elsewhere", tag="py3-none-linux_ppc64le")

    def files(outcome):
        assert outcome.skipped == ("elsewhere",)
        return {step.wheel.file for step in outcome.steps}

    report = json.loads(cli("doctor", dist, "--python", env.python, "--json").out)
    assert {wheel["file"] for wheel in report["wheels"] if wheel["chosen"]} == expected
    assert set(re.findall(r"[^/]+\.whl", cli("export", dist, "--python", env.python).out)) == expected
    assert files(cuwheel.download_manifest(dist, tmp_path / "out", python=env.python)) == expected
    assert files(cuwheel.install_manifest(dist, python=env.python, dry_run=True)) == expected
    assert files(cuwheel.install_manifest(dist, python=env.python)) == expected


def test_what_is_installed_during_the_download_is_planned_for_again(env, dist, server, tmp_path, monkeypatch):
    """The download holds no lock, and the second plan inflates nothing."""
    other, inflated, chunks = Dist(tmp_path / "other"), Counter(), Archive.chunks
    other.add(version="0.5", files={"demo/old.py": ""})
    dist.add(libraries=None, tag="py3-none-any")

    def counting(archive, name):
        inflated[archive.path.name, name] += 1
        return chunks(archive, name)

    def install_another_once(progress):
        if progress.step == "unpack" and progress.done == progress.total and not env.installed():
            cuwheel.install_manifest(other, python=env.python)

    monkeypatch.setattr(Archive, "chunks", counting)
    (step,) = cuwheel.install_manifest(server.url, python=env.python, listener=install_another_once).steps
    assert (step.action, step.previous, env.installed()) == ("replaced", "0.5", {"demo": "1.0"})
    assert sorted(path.name for path in env.site.rglob("*.*") if path.parent.name == "demo") == [
        "_C.so",
        "__init__.py",
    ]
    assert {count for (_, name), count in inflated.items() if not name.endswith("RECORD")} == {1}
