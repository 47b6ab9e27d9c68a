from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuwheel.fit.coverage import cubin_runs, ptx_runs
from cuwheel.fit.format import gpu_summary
from cuwheel.fit.judge import fit
from cuwheel.machine.model import Machine
from cuwheel.variants import releases
from cuwheel.variants.arch import Arch
from cuwheel.wheel.facts import Contents, Fatbins, Library, facts_from_name

GPUS = st.sampled_from(list(releases.CARDS))
ARCHS = st.builds(replace, GPUS, suffix=st.sampled_from(["", "", "a", "f"]))
CODE = st.builds(Fatbins, st.tuples(ARCHS), st.lists(ARCHS, max_size=1).map(tuple))
WORST_FIRST = ["no", "partial", "jit", "native"]


def wheel_of(*fatbins):
    return facts_from_name("demo-1-py3-none-any.whl", Contents(libraries=(Library("a.so", fatbins=fatbins),)))


def code(cubin="", ptx="", isa="9.0"):
    return Fatbins(tuple(map(Arch.parse, cubin.split())), tuple(map(Arch.parse, ptx.split())), isa)


@pytest.mark.parametrize(
    ("arch", "as_cubin", "as_ptx"),
    [
        ("8.0", "8.0 8.6 8.9", "8.0 8.6 8.7 8.9 9.0 10.0 10.3 11.0 12.0 12.1"),
        ("8.7", "8.7", "8.7 8.9 9.0 10.0 10.3 11.0 12.0 12.1"),
        ("9.0a", "9.0", "9.0"),
        ("10.0", "10.0 10.3", "10.0 10.3 11.0 12.0 12.1"),
        ("10.0f", "10.0 10.3", "10.0 10.3"),
        ("12.0a", "12.0", "12.0"),
        ("12.1f", "12.1", "12.1"),
    ],
)
def test_reach(arch, as_cubin, as_ptx):
    for runs, expected in ((cubin_runs, as_cubin), (ptx_runs, as_ptx)):
        assert [gpu.dotted for gpu in releases.CARDS if runs(Arch.parse(arch), gpu)] == expected.split()


def test_orin_runs_desktop_cubins_from_cuda_13_2():
    assert [cubin_runs(Arch(8, 6), Arch(8, 7), cuda) for cuda in ("13.1", "13.2")] == [False, True]


@pytest.mark.parametrize(
    ("isa", "cuda"), [("7.8", "11.8"), ("8.5", "12.5"), ("8.7", "12.8"), ("9.4", "13.4")]
)
def test_the_driver_level_of_a_ptx_version(isa, cuda):
    assert releases.cuda_for_ptx(isa) == cuda


@pytest.mark.parametrize(
    ("held", "level"),
    [
        (code("8.6"), "no"),
        (code("8.6", "8.6"), "jit"),
        (code("8.6", "8.6", "9.4"), "no"),
        (code("9.0", "", "9.4"), "native"),
        (code("9.0a"), "native"),
        (code("", "9.0a"), "jit"),
        (code("10.0", "10.0"), "no"),
        (code("12.0", "7.5"), "jit"),
    ],
)
def test_what_an_h200_did(held, level):
    """scripts/gpu_verdicts.py repeats these on a GPU."""
    assert fit(wheel_of(held), Machine(gpus=(Arch(9, 0),), driver_cuda="13.0")).level == level


@given(st.lists(CODE, min_size=1, max_size=3), ARCHS, GPUS, st.sampled_from(["cubin", "ptx"]))
def test_more_code_never_makes_a_verdict_worse(fatbins, arch, gpu, kind):
    richer = [replace(each, **{kind: (*getattr(each, kind), arch)}) for each in fatbins]
    before, after = (fit(wheel_of(*each), Machine(gpus=(gpu,))).level for each in (fatbins, richer))
    assert WORST_FIRST.index(after) >= WORST_FIRST.index(before)


@given(st.lists(CODE, min_size=1, max_size=3), st.lists(GPUS, min_size=1, max_size=3))
def test_a_refusal_has_a_reason_and_the_order_of_gpus_is_nothing(fatbins, gpus):
    one, other = (fit(wheel_of(*fatbins), Machine(gpus=tuple(each))) for each in (gpus, gpus[::-1]))
    assert one.level == other.level
    assert bool(one.problems) == (one.level == "no")
    assert bool(one.warnings) == (one.level == "partial") or one.level == "no"


@pytest.mark.parametrize(
    ("fatbins", "words"),
    [
        (
            [code("8.6", "8.6")],
            "native on RTX 30 and 40, by JIT on H100, B200 and RTX 50, not on A100 and RTX 20",
        ),
        (
            [code("7.5 9.0"), code("9.0a")],
            "native on H100, in part on RTX 20, not on A100, B200, RTX 30, 40 and 50",
        ),
        ([], "no device code"),
    ],
)
def test_summary(fatbins, words):
    assert gpu_summary(wheel_of(*fatbins)) == words


def test_the_summary_of_code_for_a_rare_card_names_it():
    assert gpu_summary(wheel_of(code("8.7"))).startswith("native on Jetson Orin, not on")
