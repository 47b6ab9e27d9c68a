"""`--torch`, given more than once."""

import pytest


@pytest.fixture
def built(monkeypatch):
    """What would be built. test_stages.py has what `several_torches` does."""
    calls = []

    def build_wheel(target, options, listener):
        calls.append((target.torch, target.cuda, options.several_torches))

    monkeypatch.setattr("cuwheel_builder.build_wheel.build_wheel", build_wheel)
    return calls


def test_only_torches_of_one_cuda_pay_for_the_device_key(cli, built, tmp_path):
    flags = [f"--torch={each}" for each in ("2.11", "2.12", "2.11.0", "2.16")]
    assert cli("build", "torch_saxpy", *flags, "--out", tmp_path).status == 0
    assert built == [("2.11.0", "13.0", True), ("2.12.1", "13.0", True), ("2.16.0", "13.2", False)]


def test_two_releases_of_one_minor_are_refused(cli, built, tmp_path):
    done = cli("build", "torch_saxpy", "--torch=2.12.0", "--torch=2.12.1", "--python=3.12", "--out", tmp_path)
    assert (done.status, built) == (2, [])
    assert "one release of each torch minor" in done.err
