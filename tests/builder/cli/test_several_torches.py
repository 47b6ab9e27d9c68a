"""`--torch`, given more than once."""

import json
import shutil

import pytest
import yaml

from cuwheel.documents.shipped import shipped_dir


@pytest.fixture
def built(monkeypatch):
    """What would be built. test_stages.py has what `reuse_ptx` does."""
    calls = []

    def build_wheel(target, options, listener):
        calls.append((target.torch, target.cuda, options.reuse_ptx))

    monkeypatch.setattr("cuwheel_builder.build_wheel.build_wheel", build_wheel)
    return calls


@pytest.mark.parametrize("is_chosen", [True, False])
def test_only_torches_of_one_cuda_pay_for_the_device_key_and_only_by_choice(is_chosen, cli, built, tmp_path):
    recipe = shutil.copytree(shipped_dir("recipes"), tmp_path / "recipes") / "torch_saxpy.yaml"
    document = yaml.safe_load(recipe.read_text())
    document.setdefault("build", {})["reuse_ptx"] = is_chosen
    recipe.write_text(json.dumps(document))
    flags = [f"--torch={version}" for version in ("2.11", "2.12", "2.11.0", "2.16")]
    assert cli("build", recipe, *flags, "--out", tmp_path / "dist").status == 0
    assert built == [("2.11.0", "13.0", is_chosen), ("2.12.1", "13.0", is_chosen), ("2.16.0", "13.2", False)]


def test_two_releases_of_one_minor_are_refused(cli, built, tmp_path):
    done = cli("build", "torch_saxpy", "--torch=2.12.0", "--torch=2.12.1", "--python=3.12", "--out", tmp_path)
    assert (done.status, built) == (2, [])
    assert "one release of each torch minor" in done.err
