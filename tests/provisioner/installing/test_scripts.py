"""Scripts start, and printed commands can be pasted, whatever the paths hold."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuwheel.installing.shebangs import python_of_script, with_python, with_shebang
from tests.support.environments import make_env, output_of
from tests.support.pipelines import linux_only

pytestmark = linux_only

FILES = {
    "demo/cli.py": "import sys\ndef main():\n    print(sys.argv[1:])\n",
    "demo-1.0.dist-info/entry_points.txt": "[console_scripts]\ndemo = demo.cli:main\n",
    "demo-1.0.data/scripts/tool": (
        b'#!python\n# coding: latin-1\n"""\xe9"""\nfrom __future__ import annotations\n'
        b"import demo.cli\nassert len(__doc__) == 1\ndemo.cli.main()\n"
    ),
}


@pytest.mark.parametrize("name", ["Comfy UI", "it's $HOME `x` 100%s \\n", "été", "long" * 40])
def test_scripts_start(dist, cli, tmp_path, name):
    env = make_env(tmp_path / name)
    dist.add(files=FILES)
    assert cli("install", dist, "--python", env.root).status == 0
    for script in ("demo", "tool"):
        done = subprocess.run([env.scripts / script, "a b", ""], capture_output=True, text=True)
        assert (done.stdout, done.stderr) == ("['a b', '']\n", "")


@pytest.mark.parametrize("name", ["été".encode(), "été".encode("latin-1")])
def test_scripts_start_where_paths_are_not_utf_8(dist, tmp_path, monkeypatch, name):
    """The C locale stands in for Latin-1, which few systems have installed."""
    make_env(tmp_path / "env")
    root = (tmp_path / "env").rename(tmp_path / os.fsdecode(name))
    dist.add(files=FILES)
    for variable, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(variable, value)
    output_of(sys.executable, "-m", "cuwheel", "install", dist, "--python", root)
    assert output_of(root / "bin/demo") == output_of(root / "bin/tool") == "[]"


def test_printed_commands_name_the_path(cli, dist, tmp_path):
    wheel, out = dist.add(), tmp_path / "my wheels"
    assert shlex.split(cli("download", dist, "--out", out).out.splitlines()[-1])[-2] == str(out)
    assert shlex.split(cli("export", out / wheel.name).err.splitlines()[-1])[-3] == str(out / wheel.name)


@given(st.lists(st.text("a \t'\"$`\\!%~#;&*{},@é", max_size=5), min_size=1, max_size=4))
def test_a_shell_reads_a_command_back(words):
    from cuwheel.core.formatting import shell_command

    done = subprocess.run(["sh", "-c", shell_command("printf", r"%s\0", *words)], capture_output=True)
    assert done.stdout.decode().split("\0")[:-1] == words


DIRECTORIES = st.text("ab '\"$\\%é\n", min_size=1).map(lambda name: Path("/", name * 9, "bin/python"))


@linux_only
@given(DIRECTORIES, DIRECTORIES)
def test_a_script_that_is_pointed_elsewhere_is_as_if_it_were_written_there(old, new):
    script = b"#!python\nprint(1)\n"
    assert python_of_script(with_shebang(script, old)) == old
    assert with_python(with_shebang(script, old), new) == with_shebang(script, new)
