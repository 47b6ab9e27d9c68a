import itertools
import json

import pytest

from cuwheel.core.progress import null_listener
from cuwheel.environment.interpreter import read_interpreter
from cuwheel.installing.recovery import recover
from cuwheel.operations.uninstall import uninstall
from tests.support.interruptions import killed_at
from tests.support.pipelines import linux_only, pure_wheel

pytestmark = pytest.mark.integration


@pytest.fixture
def run(cli, env):
    return lambda *words: cli(*words, "--python", env.python)


@pytest.fixture
def two(dist):
    scripts = {"one-1.0.dist-info/entry_points.txt": "[console_scripts]\none = one:main\n"}
    dist.add("one", files={"nvidia/__init__.py": "", "nvidia/one.py": ""} | scripts)
    dist.add("two", files={"nvidia/__init__.py": ""}, requires=["one"])
    return dist


def test_it_leaves_the_environment_as_it_was(two, install, run, env):
    before = env.snapshot()
    install(two)
    env.run("import one, nvidia.one")
    assert run("uninstall", "One", "two", "--dry-run").out.startswith(
        "remove     one 1.0\nremove     two 1.0\n"
    )
    assert [each["name"] for each in json.loads(run("list", "--json").out)] == ["one", "two"]
    assert "two needs one" in run("uninstall", "one").err
    assert (env.site / "nvidia/__init__.py").exists()
    assert [line.split()[0] for line in run("list").out.splitlines()] == ["package", "two"]
    assert run("uninstall", "two").status == 0
    assert env.snapshot() == before
    assert "has installed nothing" in run("list").out


def test_it_removes_only_its_own_and_all_or_none(two, install, run, env, tmp_path):
    install(two)
    env.pip("install", "--no-index", pure_wheel(tmp_path, "theirs"))
    before = env.snapshot()
    for name, cause in {"theirs": "by another tool", "absent": "is not installed"}.items():
        result = run("uninstall", "one", name)
        assert (result.status, cause in result.err) == (2, True)
    assert env.snapshot() == before


@linux_only
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_kill_at_any_step_leaves_all_or_nothing(two, install, env):
    interpreter, empty = read_interpreter(env.python), env.snapshot()
    install(two)
    whole, states = env.snapshot(), []

    def remove():
        uninstall(
            ["one", "two"], interpreter, null_listener, None, dry_run=False, break_system_packages=False
        )

    for step in itertools.count(1):
        if not killed_at(step, remove):
            break
        recover(interpreter, null_listener)
        states.append(bool(env.installed()))
        visible = {path: data for path, data in env.snapshot().items() if ".cuwheel" not in path}
        assert visible == (whole if states[-1] else empty)
        install(two)
        assert env.snapshot() == whole
    assert states.count(True) > 5
    assert states.count(False) > 5
