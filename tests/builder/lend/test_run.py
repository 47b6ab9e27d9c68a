"""`cuwheel run` as a command: what passes through it, what it refuses, and what it leaves behind."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from cuwheel_builder.cli.run import _LINES
from tests.support.machines import add_torch
from tests.support.recipes import kernel

real = pytest.mark.toolchain


def output_of(words, **options):
    return subprocess.run(words, capture_output=True, text=True, check=True, **options).stdout


@pytest.mark.parametrize(
    ("torch", "words", "status", "said"),
    [
        ("2.11.0+cu130", ["--", "no-such-program"], 2, "There is no command 'no-such-program'"),
        ("2.11.0+cu130", ["--", "python train.py"], 2, "sh -c"),
        ("2.11.0+cu130", ["--", __file__], 2, f"-- python {__file__}"),
        ("2.11.0+cu130", [], 2, "Give either a command or --print-env"),
        ("2.11.0+cu130", ["--print-env", "--", "true"], 2, "Give either a command or --print-env"),
        (
            "2.11.0+cpu",
            ["--", "true"],
            2,
            "is not built for CUDA.\nInstall one first:\n  cuwheel doctor --fix",
        ),
        ("2.4.1+cu118", ["--", "true"], 2, "CUDA 11.8, for which there is no toolchain.\nThe nearest torch"),
        ("2.11.0+cu130", ["--", "true"], 5, "Check the network, or set CUWHEEL_CONDA_CHANNEL"),
    ],
)
def test_refusals(cli, env, gpu, tmp_path, monkeypatch, torch, words, status, said):
    monkeypatch.setenv("CUWHEEL_CONDA_CHANNEL", (tmp_path / "no-channel").as_uri())
    add_torch(env.python, torch)
    result = cli("run", "--python", env.root, "--machine", gpu, *words)
    assert (result.status, result.out) == (status, "")
    assert said in result.err


@real
def test_the_command_has_its_own_status_input_signals_and_python(command, env):
    before = env.snapshot()
    done = subprocess.run(
        command("--", "sh", "-c", 'cat; echo "$@"; exit 42', "sh", "--json", "--", "a b"),
        input="typed ",
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout, done.stderr) == (42, "typed --json -- a b\n", "")
    # With SIGPIPE ignored, as Python leaves it, `yes` would complain.
    done = subprocess.run(command("sh", "-c", "yes | head -n 1; kill -TERM $$"), capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (-signal.SIGTERM, b"y\n", b"")

    code = "import json, os, sys; print(json.dumps([sys.prefix, dict(os.environ)]))"
    prefix, variables = json.loads(output_of(command("--", "python", "-B", "-c", code)))
    assert prefix == variables["VIRTUAL_ENV"] == str(env.root)
    assert variables["TORCH_CUDA_ARCH_LIST"] == "9.0+PTX"
    assert [variables.get(name) for name in ("LD_LIBRARY_PATH", "PYTHONPATH", "CFLAGS")] == [
        os.environ.get(name) for name in ("LD_LIBRARY_PATH", "PYTHONPATH", "CFLAGS")
    ]
    ours = [entry for entry in variables["PATH"].split(":") if "lent" in entry.split("/")]
    offered = {name for entry in ours for name in os.listdir(entry)}  # noqa: PTH208
    assert {"nvcc", "gcc", "c++", "ninja", "cmake"} <= offered
    assert [name for name in offered if name.startswith(("python", "lib", "openssl", "nvidia"))] == []
    assert env.snapshot() == before


@real
def test_the_users_choices_stay(command):
    given = {"TORCH_CUDA_ARCH_LIST": "8.0", "MAX_JOBS": "7", "CC": "another-gcc"}
    variables = json.loads(output_of(command("--print-env", "json"), env=os.environ | given))
    assert [variables[name] for name in (*given, "CUWHEEL_JOBS")] == ["8.0", "7", "gcc", "7"]
    again = json.loads(output_of(command("--print-env", "json"), env=os.environ | variables))
    assert again == variables


@real
def test_an_image_that_was_built_for_one_gpu_compiles_for_another_with_no_network(command, gpu, tmp_path):
    """As in the Dockerfile of the how-to."""
    home = json.loads(output_of(command("--print-env", "json")))["CUDA_HOME"]
    gpu.write_text("gpus: [8.9]\ndriver_cuda: 13.0\n")
    (tmp_path / "a.cu").write_text(kernel("one"))
    offline = os.environ | dict.fromkeys(("CUWHEEL_CONDA_CHANNEL", "UV_DEFAULT_INDEX"), "http://127.0.0.1:9")
    said = output_of(command("sh", "-c", "nvcc -c a.cu; echo $CUDA_HOME"), cwd=tmp_path, env=offline)
    assert said.strip() == home
    assert b"-arch sm_89" in (tmp_path / "a.o").read_bytes()


@real
def test_two_at_once_and_a_clean_beside_them(command, cli, cache, tmp_path):
    (tmp_path / "a.cu").write_text(kernel("one"))
    runs = [
        subprocess.Popen(
            command("sh", "-c", f"echo; read _; nvcc -c a.cu -o {name}"),
            cwd=tmp_path,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        for name in ("one.o", "two.o")
    ]
    for run in runs:
        run.stdout.readline()
    (cache / "build/toolchains").unlink()  # A fault here must not cost the other tests their toolchain.
    (cache / "build/packages").unlink()
    assert "another cuwheel is using it" in cli("cache", "clean").out
    for run in runs:
        run.communicate(b"\n")
    assert [run.returncode for run in runs] == [0, 0]
    assert (tmp_path / "one.o").read_bytes() == (tmp_path / "two.o").read_bytes()
    assert "another cuwheel is using it" not in cli("cache", "clean").out
    assert (list(cache.glob("build/lent/*")), list(cache.glob("in-use/*"))) == ([], [])


@pytest.mark.parametrize("value", ["a b", "it's", '"$HOME" `x` \\', "100% \u2019 \n"])
def test_a_printed_value_stays_text(value):
    assert output_of(["sh", "-c", _LINES["sh"]("NAME", value) + '; printf %s "$NAME"']) == value


def test_the_other_forms_escape_by_their_own_rules():
    lines = [_LINES[form]("A", 'it\'s "$B" 5% \\') for form in ("powershell", "cmd", "dockerfile")]
    assert lines == [
        "$env:A = 'it''s \"$B\" 5% \\'",
        '@set "A=it\'s "$B" 5%% \\"',
        'ENV A="it\'s \\"\\$B\\" 5% \\\\"',
    ]


@real
def test_the_manuals_lines_for_a_notebook(command, env, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/cuwheel").symlink_to(Path(sys.executable).with_name("cuwheel"))
    manual = (Path(__file__).parents[3] / "docs/how-to.md").read_text()
    code = manual.partition("```python\n")[2].partition("```")[0] + "os.system('nvcc --version')"
    assert "release 13.0" in output_of(
        [env.python, "-c", code], env=os.environ | {"PATH": str(tmp_path / "bin")}
    )
