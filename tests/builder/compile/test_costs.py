from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from cuwheel_builder.compile.costs import Cost, Costs, read_costs, record_cost, understated_memory
from cuwheel_builder.launcher.config import Unit
from cuwheel_builder.recipe.format import load_recipe
from cuwheel_builder.recipe.targets import all_targets


@pytest.fixture
def target(cache):
    return all_targets(load_recipe("tridiag"))[0]


def unit(name, seconds=1, peak=2, outcome="compiled"):
    return Unit(name, name, outcome, cpu_seconds=seconds, peak_bytes=peak)


def test_a_cache_hit_does_not_replace_what_the_compile_cost(target):
    record_cost(target, ["a", "b"], unit("a", 60.04, 9))
    record_cost(target, ["a", "b"], unit("a", outcome="cached"))
    assert read_costs(target) == Costs(["a", "b"], {"a": Cost(60, 9)})


def test_units_of_an_earlier_version_are_forgotten(target):
    record_cost(target, ["old"], unit("old"))
    record_cost(target, ["new"], unit("new"))
    assert list(read_costs(target).compiled) == ["new"]


def test_shards_side_by_side_lose_nothing(target):
    names = [f"{number}.cu" for number in range(12)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: record_cost(target, names, unit(name)), names))
    assert set(read_costs(target).compiled) == set(names)


def test_a_damaged_record_does_not_stop_a_build(target, cache):
    record_cost(target, ["a", "b"], unit("a"))
    (file,) = cache.glob("build/logs/*.json")
    file.write_bytes(b"\0" * 40)
    record_cost(target, ["a", "b"], unit("b"))
    assert list(read_costs(target).compiled) == ["b"]


def test_the_memory_that_a_warning_names_is_enough(target):
    recipe = replace(target.recipe, build=replace(target.recipe.build, memory_per_job=4 << 30))
    assert list(understated_memory(recipe, [])) == []
    assert list(understated_memory(recipe, [unit("a", peak=4 << 30)])) == []
    (warning,) = understated_memory(recipe, [unit("a"), unit("b", peak=(4 << 30) + 1)])
    assert warning.startswith("b took 4.1 GiB")
