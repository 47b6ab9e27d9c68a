from itertools import permutations

import pytest

from cuwheel.fit.choose import choose
from cuwheel.fit.format import misfit_text
from cuwheel.machine.model import Machine
from cuwheel.variants.arch import Arch
from cuwheel.wheel.facts import Contents, Fatbins, Library, facts_from_name

TAG = "cp311-cp311-linux_x86_64"
MACHINE = Machine(python="3.11", platform="linux_x86_64", torch="2.7.1+cu126", gpus=(Arch(9, 0),))
NATIVE, JIT, NONE = Fatbins((Arch(9, 0),)), Fatbins(ptx=(Arch(8, 6),)), Fatbins((Arch(8, 6),))


def variant(version, *fatbins, tag=TAG):
    contents = Contents(libraries=(Library("a.so", fatbins=fatbins),)) if fatbins else None
    return facts_from_name(f"demo-{version}-{tag}.whl", contents)


@pytest.mark.parametrize(
    "best_first",
    [
        [variant("1+a", NATIVE), variant("1+b", JIT), variant("1+c"), variant("1+d", NATIVE, NONE)],
        [variant("2", JIT), variant("1", NATIVE), variant("3", tag="py3-none-any"), variant("4", NONE)],
        [variant("1+torch2.7.1"), variant("1+torch2.7"), variant("1+torch2.7.0"), variant("1+torch2.9")],
        [variant("1+torch2.7"), variant("1+torch2.5andhigher"), variant("1+torch2.8")],
        [variant("1+cu126torch2.7"), variant("1+cu12torch2.7"), variant("1+cu128torch2.7")],
        [variant("1-10"), variant("1-2"), variant("1"), variant("1", tag="cp39-abi3-linux_x86_64")],
    ],
)
def test_the_ranking_does_not_depend_on_the_order_given(best_first):
    for shuffled in permutations(best_first):
        choice = choose(shuffled, MACHINE)
        assert [verdict.wheel for verdict in choice.ranked] == best_first
        assert choice.best.wheel is best_first[0]


def test_the_nearest_misses_say_what_would_have_to_change():
    variants = [variant(f"1+torch2.{minor}") for minor in (4, 5, 8, 11)]
    variants += [variant("1+torch2.7", tag="cp311-cp311-win_amd64")]
    choice = choose(variants, MACHINE)
    assert (choice.best, choice.other_platforms_only) == (None, False)
    assert [each.wheel.torch for each in choice.nearest] == ["2.8", "2.5", "2.4"]
    assert "--torch 2.8.0+cu128" in misfit_text("demo", choice)


def test_other_platforms_only():
    assert choose([variant("1", tag="cp312-cp312-win_amd64")], MACHINE).other_platforms_only
    assert not choose([], MACHINE).other_platforms_only
