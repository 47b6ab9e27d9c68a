"""The planner by itself, on directories of small wheels: against brute force and packaging's tags."""

import itertools
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging import tags
from packaging.requirements import Requirement

from cuwheel.core.progress import null_listener
from cuwheel.fetch.pip_config import pip_settings
from cuwheel.fetch.request import DownloadRequest
from cuwheel.machine.model import Machine
from cuwheel.operations.options import search_options
from cuwheel.resolve.entry import Entry
from cuwheel.resolve.goal import Goal
from cuwheel.resolve.loading import WheelLoader
from cuwheel.resolve.planner import plan
from cuwheel.resolve.ranking import Ranking
from cuwheel.resolve.refusal import Conflict, NotFound
from cuwheel.resolve.session import Session
from cuwheel.resolve.state import State
from cuwheel.sources.candidate import Candidate
from cuwheel.variants.arch import Arch
from cuwheel.variants.tags import platform_tags
from cuwheel.wheel.facts import facts_from_name
from tests.support.binaries import elf, fatbin
from tests.support.wheels import make_wheel

NAMES, VERSIONS = "abcd", "123"
MACHINE = Machine(
    python="3.12", platform="linux_x86_64", glibc="2.31", torch="none", gpus=(Arch.parse("8.6"),)
)


@pytest.fixture
def offer(tmp_path):
    def add(name, version, *requires, arch=None, **more):
        libraries = {f"{name}/_C.so": elf(fatbin([arch], ()))} if arch else {}
        tag = "cp312-cp312-linux_x86_64" if arch else "py3-none-any"
        make_wheel(tmp_path, name, version, tag=tag, libraries=libraries, requires=requires, **more)

    return add


@pytest.fixture
def solve(tmp_path, loopback_only):
    """Return the versions that are chosen, or the refusal."""

    def run(*lines):
        options = search_options(find_links=[tmp_path], no_index=True)
        with Session(null_listener, pip_settings(), options) as session, WheelLoader(session) as loader:
            planned = plan(Goal().requiring(*lines), State(MACHINE), session, loader)
        return planned.refusal or {name: str(version) for name, version in planned.versions.items()}

    return run


@pytest.mark.parametrize("seed", range(120))
def test_it_finds_a_solution_exactly_when_brute_force_does(seed, offer, solve):
    chance = random.Random(seed)

    def some(names, share):
        operators = ["==", "!=", "<", ">=", ">=", ">="]
        return [
            name + chance.choice(operators) + chance.choice(VERSIONS)
            for name in names
            if chance.random() < share
        ]

    requires = {(name, version): some(NAMES.replace(name, ""), 0.3) for name in NAMES for version in VERSIONS}
    compiled = chance.sample(NAMES, 2)
    misfits = {release for release in requires if release[0] in compiled and chance.random() < 0.4}
    for release, lines in requires.items():
        offer(
            *release, *lines, arch="12.0" if release in misfits else "8.6" if release[0] in compiled else None
        )
    roots = ["a", *some("bc", 0.7)]

    def is_solution(chosen):
        needs = map(
            Requirement, [*roots, *(line for release in chosen.items() for line in requires[release])]
        )
        is_met = (need.name in chosen and chosen[need.name] in need.specifier for need in needs)
        return misfits.isdisjoint(chosen.items()) and all(is_met)

    choices = (
        zip(NAMES, versions, strict=True) for versions in itertools.product([None, *VERSIONS], repeat=4)
    )
    is_possible = any(is_solution({name: version for name, version in pairs if version}) for pairs in choices)
    answer = solve(*roots)
    assert is_solution(answer) if is_possible else isinstance(answer, Conflict | NotFound)


def test_an_extra_binds_the_package_itself(offer, solve):
    offer("a", "1", "b; extra == 'x'")
    offer("a", "2", "b>1; extra == 'x'")
    offer("b", "1")
    assert solve("a", "a[x]") == {"a": "1", "b": "1"}


def test_a_prerelease_is_taken_only_if_asked_for_or_alone(offer, solve):
    for name, version in [("a", "1"), ("a", "2rc1"), ("b", "1rc1")]:
        offer(name, version)
    assert (solve("a", "b"), solve("a>=1rc1")) == ({"a": "1", "b": "1rc1"}, {"a": "2rc1"})


def test_a_missing_package_is_told_with_the_way_to_it(offer, solve):
    offer("a", "1", "b")
    offer("b", "1", "c>=2")
    (missing,) = solve("a").packages
    assert (missing.wanted, missing.cause) == ("c>=2", "unlisted")
    assert [(need.by_name, need.name) for need in missing.needed_by] == [("b", "c"), ("a", "b")]


def test_a_conflict_names_the_misfit_that_would_end_it(offer, solve):
    for version, arch in [("1", "8.6"), ("2", "12.0"), ("3", "8.6")]:
        offer("kern", version, arch=arch)
    offer("a", "1", "kern>=2")
    offer("b", "1", "kern<3")
    conflict = solve("a", "b")
    assert {need.by_name for need in conflict.needs} == {"a", "b"}
    assert [str(verdict.wheel.version) for verdict in conflict.misfits] == ["2"]


def test_the_misfit_is_told_and_not_what_an_ancient_release_lacks(offer, solve):
    offer("a", "1", "gone")
    offer("a", "2", "kern")
    offer("kern", "1", arch="12.0")
    (missing,) = solve("a").packages
    assert (missing.name, [problem.code for problem in missing.problems]) == ("kern", ["gpu-arch"])


def test_a_hopeless_conflict_is_not_tried_for_each_pair_of_releases(offer, solve, monkeypatch):
    for number in range(1, 21):
        offer("client", str(number), f"core>={number + 20}")
        offer("core", str(number))
    offer("core", "40")
    monkeypatch.setattr("cuwheel.resolve.resolver.MAX_TRIES", 30)
    assert {need.by_name for need in solve("client", "core<21").needs} == {"client", None}


def test_a_dependency_with_only_an_sdist_does_not_lead_to_an_old_dependant(offer, solve, tmp_path):
    offer("a", "1")
    offer("a", "2", "b")
    (tmp_path / "b-1.0.tar.gz").touch()
    assert [missing.name for missing in solve("a").packages] == ["b"]


def test_such_a_dependency_of_a_release_on_the_way_back_ends_nothing(offer, solve, tmp_path):
    for version, requires in {"1": [], "2": ["b"], "3": ["c>1"]}.items():
        offer("a", version, *requires)
    offer("c", "1")
    (tmp_path / "b-1.0.tar.gz").touch()
    assert solve("a") == {"a": "1"}


PLATFORMS = [platform for platform in platform_tags("linux_x86_64", "2.31") if "manylinux_2_" in platform]
ORDER = [
    *tags.cpython_tags((3, 12), ["cp312"], PLATFORMS),
    *tags.compatible_tags((3, 12), "cp312", PLATFORMS),
]
USUAL = [tag for tag in ORDER if tag.abi != "none" or tag.interpreter in ("py3", "py312")]


@given(st.lists(st.sampled_from(USUAL), min_size=1, max_size=6, unique=True))
def test_wheels_of_one_version_rank_as_their_tags_do(some):
    ranking = Ranking("a", MACHINE)
    for file in (f"a-1-{tag}.whl" for tag in some):
        ranking.add(Entry(Candidate(facts_from_name(file), DownloadRequest(file, None, None, ())), MACHINE))
    assert ranking.order.entries[0].facts.tags == {min(some, key=ORDER.index)}
