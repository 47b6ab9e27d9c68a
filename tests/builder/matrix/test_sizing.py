import heapq

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuwheel.cli.main import main
from cuwheel_builder.compile.costs import Cost, Costs, record_cost
from cuwheel_builder.launcher.config import Unit
from cuwheel_builder.matrix.sizing import Bound, at_worst, filled_in, worst_job
from cuwheel_builder.recipe.format import load_recipe
from cuwheel_builder.recipe.targets import all_targets
from tests.support.recipes import make_recipe


@given(st.lists(st.integers(0, 2000), max_size=30), st.integers(1, 5))
def test_no_order_of_units_takes_longer_than_the_bound(seconds, at_once):
    ends = [0] * at_once
    for each in seconds:
        heapq.heapreplace(ends, ends[0] + each)
    bound = at_worst([Cost(each, 0) for each in seconds], at_once).seconds
    assert max(ends) <= bound <= sum(seconds)


def test_an_unmeasured_unit_counts_as_its_costlier_neighbour():
    known = {"b": Cost(10, 5), "e": Cost(3, 7)}
    between = Cost(10, 7)
    expected = known | {"a": known["b"], "c": between, "d": between, "f": known["e"]}
    assert filled_in(Costs(list("fedcba"), known)) == expected


def test_a_further_python_adds_to_the_shard_that_has_its_units():
    first = {"a": Cost(100, 1), "b": Cost(90, 4), "c": Cost(10, 2), "d": Cost(10, 3)}
    assert worst_job([first], shards=2, at_once=2) == Bound(105, 7)
    assert worst_job([first, {"b": Cost(80, 4)}], shards=2, at_once=2) == Bound(175, 7)


@pytest.mark.parametrize(("shards", "memory", "status"), [(1, "5 GiB", 6), (2, "5 GiB", 0), (2, "3 GiB", 6)])
def test_the_status_says_whether_the_recipe_fits(cache, tmp_path, capsys, shards, memory, status):
    recipe = str(make_recipe(tmp_path, build={"shards": shards, "memory_per_job": memory}))
    assert main(["shards", recipe]) == 2
    assert "No unit of small was compiled here" in capsys.readouterr().err
    (target,) = all_targets(load_recipe(recipe))
    names = [f"{number}.cu" for number in range(8)]
    record_cost(target, names, Unit("0.cu", "", "compiled", cpu_seconds=1500, peak_bytes=5 << 30))
    assert main(["shards", recipe, "--cuda", "13.0"]) == status
