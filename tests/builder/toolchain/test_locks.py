"""Identical locks share one file."""

from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from cuwheel_builder.recipe.format import load_recipe
from cuwheel_builder.recipe.targets import all_targets
from cuwheel_builder.toolchain.locks import Layer, layers, read_lock, write_lock
from tests.support.recipes import make_recipe


def files(number):
    return {"a-1-py3-none-any.whl": str(number) * 64}


@given(st.lists(st.tuples(st.sampled_from("abcd"), st.integers(0, 2)), max_size=10))
def test_each_layer_reads_what_was_last_written_for_it(tmp_path_factory, writes):
    directory = tmp_path_factory.mktemp("locks")
    target = replace(all_targets(load_recipe("tridiag"))[0])
    target = replace(target, recipe=replace(target.recipe, file=directory / "r.yaml"))
    layer = {name: Layer("recipe", f"for-{name}", ("a",), target) for name in "abcd"}
    for name, number in writes:
        write_lock(layer[name], files(number))
    last = dict(writes)
    assert {name: read_lock(layer[name]) for name in "abcd"} == {
        name: files(last[name]) if name in last else None for name in "abcd"
    }
    assert len(list(directory.glob("locks/*/*"))) == len(set(last.values()))


def test_pruning_spares_other_recipes_locks_and_other_peoples_files(cli, tmp_path):
    mine, other = (
        make_recipe(tmp_path, name=name, build={"requires": ["a"]}).rename(tmp_path / f"{name}.yaml")
        for name in ("mine", "other")
    )
    used = [layers(all_targets(load_recipe(str(file)))[0])[-1] for file in (mine, other)]
    shared = write_lock(replace(used[0], name="for-gone"), files(1))
    unused = write_lock(replace(used[0], name="for-gone-too"), files(2))
    assert [write_lock(layer, files(1)) for layer in used] == [shared, shared]
    (notes := shared.with_name("notes.yaml")).write_text("mine: true\n")
    assert cli("lock", mine, "--prune").status == 0
    assert (shared.exists(), unused.exists(), notes.exists()) == (False, False, True)
    assert [read_lock(layer) for layer in used] == [files(1), files(1)]
