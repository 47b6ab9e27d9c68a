"""A refusal fits on one screen, says each cause and remedy once, and has the rest behind --verbose."""

import json
import re
import shlex
import sys
import sysconfig
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuwheel.cli.main import parser_for
from cuwheel.fit.format import cause_lines, remedy_lines
from cuwheel.fit.remedies import UpdateDriver, text
from cuwheel.fit.verdict import Problem
from tests.support.binaries import torch_extension
from tests.support.channels import FlatPage
from tests.support.machines import add_torch
from tests.support.pipelines import linux_only, pure_wheel, write_manifest
from tests.support.wheels import kernel_wheel

HERE = sysconfig.get_platform().replace("-", "_")
PYTHON = f"3.{sys.version_info.minor}"


def assert_one_screen(text):
    lines = text.splitlines()
    assert sum(len(line) // 100 + 1 for line in lines) <= 24, text
    assert [line for line, count in Counter(map(str.strip, lines)).items() if count > 1] == []


@linux_only
@pytest.mark.skipif(PYTHON == "3.10", reason="its wheels are for this Python")
def test_a_shipped_manifest_on_the_wrong_python(install, env):
    add_torch(env.python, "2.11.0+cu130")

    brief, verbose = install("linux-kernels", status=3).err, install("linux-kernels", "-v", status=3).err

    assert_one_screen(brief)
    assert (brief.count("It is for Python 3.10"), verbose.count("It is for Python 3.10")) == (1, 5)
    assert ("--verbose" in brief, "--verbose" in verbose) == (True, False)
    assert "change torch" not in verbose
    (command,) = re.findall(r"cuwheel (build .*)", brief)
    args = parser_for("build").parse_args(shlex.split(command))
    assert sorted(args.recipes) == [
        "flash_attn",
        "fused_ssim",
        "gsplat",
        "natten",
        "transformer_engine_torch",
    ]
    assert (args.python, args.torch) == ([PYTHON], ["2.11.0"])


@pytest.mark.parametrize("by_name", [False, True])
def test_forty_packages_that_each_fail_otherwise(by_name, install, publish, tmp_path):
    names = [f"package{number}" for number in range(40)]
    wheels = [pure_wheel(tmp_path, name, tag=f"cp3{20 + n}-none-{HERE}") for n, name in enumerate(names)]
    manifest = write_manifest(tmp_path / "m.yaml", wheels, ["."])
    words = [*names, *publish(FlatPage, *wheels).flags] if by_name else [manifest]

    brief = install(*words, status=3).err
    event = json.loads(install(*words, "--json", status=3).out.splitlines()[-1])

    assert_one_screen(brief.replace(" ".join(names), "NAMES").replace(str(tmp_path), ""))
    assert "python-tag (package0): It is for Python 3.20" in brief
    assert "It is for Python 3.29" in event["details"]
    assert event["details"].replace("\n", "") in re.sub("[\r\n]", "", install(*words, "-v", status=3).err)


def test_doctor_gives_each_wheels_causes_and_the_remedies_once(cli, env, tmp_path):
    versions = {"gsplat": "1.5.3", "natten": "0.17.5", "other": "1.0"}
    wheels = [pure_wheel(tmp_path, *each, tag=f"cp38-cp38-{HERE}") for each in versions.items()]

    brief, verbose = (cli("doctor", *wheels, "--python", env.python, *v).out for v in ([], ["--verbose"]))

    assert (brief.count("It is for Python 3.8"), brief.count("name it with --python")) == (3, 1)
    assert f"cuwheel build gsplat natten==0.17.5 --python {PYTHON}" in brief
    assert verbose.count("name it with --python") == 3


def test_an_unbuilt_package_installs_as_the_refusal_says(install, env, tmp_path, monkeypatch, loopback_only):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    target = {"recipe": "later", "platform": HERE, "python": PYTHON, "cuda": "12.8"}
    manifest = write_manifest(tmp_path / "m.yaml", [pure_wheel(tmp_path / "dist/cu128")], unbuilt=[target])
    manifest.write_text(manifest.read_text().replace('"sha256"', '"recipe": "demo", "sha256"'))
    manifest.write_text(manifest.read_text().replace('"demo-1.0', '"cu128/demo-1.0'))

    flags = re.search(r"again with (.*)", install(manifest, status=3).err)[1].split()
    kernel_wheel(tmp_path / "dist/cu128", "later")
    install(manifest, *flags)

    assert env.installed() == {"demo": "1.0", "later": "1.0"}


@linux_only
def test_a_torch_that_cannot_run_is_the_cause_and_no_build_is_offered(install, publish, env, tmp_path):
    add_torch(env.python, "2.11.0+cu130")
    libraries = {"demo/_C.so": torch_extension(cuda=13)}
    wheels = [
        kernel_wheel(tmp_path, version=version, requires=[f"torch=={torch}"], libraries=libraries)
        for version, torch in (("1.0", "2.11.0"), ("2.0", "2.12.0"))
    ]
    (tmp_path / "old.yaml").write_text("gpus: [9.0]\ndriver_cuda: 12.4")

    error = install(
        "demo", *publish(FlatPage, *wheels).flags, "--machine", tmp_path / "old.yaml", status=3
    ).err

    assert "torch 2.11.0+cu130 needs a driver for CUDA 13.0" in error
    assert "cuwheel doctor --fix --torch 2.11.0+cu128" in error
    assert ("--build" in error, "2.12" in error) == (False, False)


@linux_only
def test_packages_for_different_torches_get_one_build_and_no_change_of_torch(install, publish, env, tmp_path):
    add_torch(env.python, "2.11.0+cu130")
    versions = {"gsplat": "1.0+cu130torch2.9", "natten": "1.0+cu130torch2.10"}
    flags = publish(FlatPage, *(kernel_wheel(tmp_path, *each) for each in versions.items())).flags

    assert "doctor --fix --torch 2.9" in install("gsplat", *flags, "--dry-run", status=3).err
    error = install(*versions, *flags, "--dry-run", status=3).err

    assert (error.count(" --build"), "cuwheel install gsplat natten " in error) == (1, True)
    assert "doctor --fix" not in error


def test_a_build_is_offered_only_of_a_release_that_has_an_sdist(install, public):
    public.offer("known", "1.0", tag=f"cp38-cp38-{HERE}")
    assert "--build" not in install("known", status=3).err
    public.add("known-2.0.tar.gz")
    assert "--build" in install("known", status=3).err
    assert "--build" not in install("known<2", status=3).err
    assert "--build" not in install("unknown", status=3).err


def test_search_shows_the_best_screenful(cli, publish, env, tmp_path):
    flags = publish(FlatPage, *(pure_wheel(tmp_path, version=f"{n}.0") for n in range(40))).flags

    brief, verbose = (cli("search", "demo", *flags, "--python", env.python, *v).out for v in ([], ["-v"]))

    assert (brief.count("demo-"), verbose.count("demo-")) == (15, 40)
    assert "demo-39.0-" in brief
    assert "25 more" in brief


def test_only_the_newest_driver_is_asked_for():
    fixes = {"a": [UpdateDriver("12.8")], "b": [UpdateDriver("13.0")], "c": [UpdateDriver("12.4")]}
    assert remedy_lines(fixes) == ["Update the NVIDIA driver to 580 or newer."]


_TEXTS = st.text("abc", min_size=1, max_size=2).map(lambda words: text("verbatim", text=words))
_PROBLEMS = st.builds(
    Problem,
    st.sampled_from(["glibc", "driver", "gpu-arch", "torch-version"]),
    _TEXTS,
    st.lists(_TEXTS, max_size=3).map(tuple),
)


@given(st.dictionaries(st.text("pq", min_size=1, max_size=6), st.lists(_PROBLEMS, max_size=4)))
def test_a_summary_is_short_repeats_nothing_and_names_every_kind_of_cause(problems):
    causes = cause_lines(problems)
    remedies = remedy_lines(
        {name: [remedy for problem in some for remedy in problem.remedies] for name, some in problems.items()}
    )
    assert len(causes) == len(set(causes)) <= 7
    assert len(remedies) == len(set(remedies)) <= 5
    codes = {each.code for some in problems.values() for each in some}
    assert codes == {re.match(r"[a-z-]*", line)[0] for line in causes} - {""}
