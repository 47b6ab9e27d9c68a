"""Choosing ordinary packages, against brute force and against packaging's order of tags."""

import itertools
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging import tags
from packaging.requirements import Requirement

from cuwheel.fetch.request import DownloadRequest
from cuwheel.machine.model import Machine
from cuwheel.sources.candidate import Candidate
from cuwheel.sources.releases import best_first
from cuwheel.variants.tags import platform_tags
from cuwheel.wheel.facts import facts_from_name
from tests.support.pipelines import pure_wheel

NAMES, VERSIONS = "abcd", "123"


def is_solution(chosen, roots, requires):
    needs = [*roots, *(line for release in chosen.items() for line in requires[release])]
    return all(
        need.name in chosen and chosen[need.name] in need.specifier for need in map(Requirement, needs)
    )


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(30))
def test_it_finds_a_solution_exactly_when_there_is_one(
    seed, cli, dist, env, loopback_only, tmp_path, monkeypatch
):
    chance = random.Random(seed)

    def some(names, share):
        operators = ["==", "!=", "<", ">=", ">="]
        return [
            name + chance.choice(operators) + chance.choice(VERSIONS)
            for name in names
            if chance.random() < share
        ]

    requires = {
        (name, version): some(NAMES.replace(name, ""), 0.35) for name in NAMES for version in VERSIONS
    }
    for (name, version), lines in requires.items():
        pure_wheel(tmp_path / "index", name, version, requires=lines)
    dist.add(requires=(roots := ["a", *some("bc", 0.7)]))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", (tmp_path / "index").as_uri())
    choices = itertools.product([None, *VERSIONS], repeat=len(NAMES))
    possible = (
        {name: version for name, version in zip(NAMES, each, strict=True) if version} for each in choices
    )
    done, installed = cli("install", dist, "--python", env.python), env.installed()
    assert (done.status == 0) == any(is_solution(chosen, roots, requires) for chosen in possible), done.err
    assert is_solution(installed, roots, requires) if installed.pop("demo", None) else "needs" in done.err


def test_a_conflict_says_who_needs_what(install, dist, package_index):
    for name, needs in {"left": ["base<2"], "right": ["base[more]>=2"]}.items():
        package_index.add(name, requires=needs)
    for version in ("1.0", "2.0"):
        package_index.add("base", version)
    dist.add(requires=["left", "right"])
    error = install(dist, status=3).err
    assert ("left 1.0 needs base<2." in error, "right 1.0 needs base>=2." in error) == (True, True)


PLATFORMS = [platform for platform in platform_tags("linux_x86_64", "2.31") if "manylinux_2_" in platform]
ORDER = [
    *tags.cpython_tags((3, 12), ["cp312"], PLATFORMS),
    *tags.compatible_tags((3, 12), "cp312", PLATFORMS),
]
USUAL = [tag for tag in ORDER if tag.abi != "none" or tag.interpreter in ("py3", "py312")]


@given(st.lists(st.sampled_from(USUAL), min_size=1, max_size=6, unique=True))
def test_wheels_of_one_version_rank_as_their_tags_do(some):
    names = [f"a-1-{tag}.whl" for tag in some] + ["a-1-cp312-cp312-manylinux_2_34_x86_64.whl"]
    wheels = [Candidate(facts_from_name(name), DownloadRequest(name, None, None, ())) for name in names]
    best = best_first(wheels, Machine(python="3.12", platform="linux_x86_64", glibc="2.31"))[0]
    expected = min(some, key=ORDER.index)
    assert best.facts.tags == {expected}
