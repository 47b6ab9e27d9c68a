"""--json, the front ends under examples/, and cancelling."""

import itertools
import os
import signal
import subprocess
import sys
import sysconfig
import threading
import time

import pytest

import cuwheel
from tests.support.pipelines import linux_only, noise, pure_wheel
from tests.support.programs import require
from tests.support.server import Reply
from tests.support.syncing import ROOT, events_in, plain_torch
from tests.support.wheels import make_wheel

PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}


def progress_of(events, phase):
    """The last report on each package."""
    return {e["package"]: (e["done"], e["total"]) for e in events if e.get("phase") == phase and e["package"]}


@pytest.fixture
def with_a_dependency(dist, server, package_index):
    sizes = {
        "demo": dist.add(requires=["big"]).stat().st_size,
        "big": package_index.add("big", files={"big/data": noise(1 << 20)}).stat().st_size,
    }
    return server.url, sizes


@pytest.mark.parametrize("command", ["sync", "install", "download"])
def test_the_plan_comes_first_and_every_download_adds_up_to_it(
    command, with_a_dependency, cli, env, tmp_path
):
    url, sizes = with_a_dependency
    place = {"sync": ["--env", tmp_path / "new"], "download": ["--out", tmp_path / "out"]}.get(command, [])
    done = cli(command, url, "--json", "--python", env.python, *place)
    events = events_in(done.out)
    (plan,) = (each for each in events if each["event"] == "plan")
    assert progress_of(events[: events.index(plan)], "download") == {}
    assert plan["total_bytes"] == sum(sizes.values())
    assert progress_of(events, "download") == {name: (size, size) for name, size in sizes.items()}
    assert progress_of(events, "unpack").keys() == (set() if command == "download" else sizes.keys())
    assert (done.status, events[-1]["event"]) == (0, "result")
    assert [each["name"] for each in events[-1]["packages"]] == [each["name"] for each in plan["packages"]]


def test_uninstall_says_what_goes(install, dist, cli, env):
    dist.add()
    install(dist)
    *_, plan, result = events_in(cli("uninstall", "demo", "--json", "--python", env.python).out)
    assert plan["removed"] == result["removed"] == [{"name": "demo", "version": "1.0"}]


@pytest.mark.parametrize("words", [["sync"], ["install", "--bogus"], ["download", "a", "--out"]])
def test_a_fault_in_the_arguments_is_an_event_too(cli, words):
    done = cli(words[0], "--json", *words[1:])
    (error,) = events_in(done.out)
    assert (done.status, error["exit_code"], error["code"]) == (2, 2, "input")


def test_a_refusal_has_its_package_code_and_fix(install, dist):
    dist.add(tag="cp27-none-any")
    error = events_in(install(dist, "--json", status=3).out)[-1]
    assert (error["package"], error["code"], bool(error["fix"])) == ("demo", "python-tag", True)


@pytest.mark.slow
def test_an_index_password_is_used_for_dependencies_and_never_shown(
    install, dist, package_index, monkeypatch, env
):
    dist.add(requires=["big"])
    package_index.add("big")
    page, denied = package_index.intercept, Reply(401, {"WWW-Authenticate": "Basic"})
    package_index.intercept = lambda request: page(request) if "Authorization" in request.headers else denied
    monkeypatch.setenv("PIP_INDEX_URL", package_index.url.replace("//", "//me:secret@") + "/simple")
    done = install(dist, "--json")
    assert "big" in progress_of(events_in(done.out), "download")
    assert "secret" not in done.out + done.err + str(env.snapshot())


@pytest.fixture
def stalled(pipeline, server, dist):
    """The wheel's download begins, and gets no answer until the event is set."""
    released = threading.Event()
    wheel = dist.add(files={"demo/data": noise(100_000)})
    pipeline.cli("pin", wheel, "--manifest", pipeline.manifest)
    pipeline.manifest.write_text(pipeline.manifest.read_text().replace("- dist", f"- {server.url}"))
    server.intercept = lambda request: released.wait(60) and None
    yield released
    released.set()


def wait_for_a_request(server):
    while not server.requests:
        time.sleep(0.02)


@linux_only
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_with_an_error_event_and_leaves_nothing(pipeline, stalled, server, number):
    command = [sys.executable, "-m", "cuwheel", *map(str, pipeline.words), "--json"]
    with subprocess.Popen(command, **PIPES) as child:
        wait_for_a_request(server)
        child.send_signal(number)
        assert events_in(child.stdout.read())[-1]["code"] == "cancelled"
    assert child.returncode == (130 if number == signal.SIGINT else -number)
    assert not pipeline.env.root.parent.exists()


def front_end(pipeline):
    variables = os.environ | {"CUWHEEL": os.path.join(sysconfig.get_path("scripts"), "cuwheel")}  # noqa: PTH118
    command = [require("node"), ROOT / "examples/front-end.mjs", pipeline.manifest, pipeline.env.root]
    return subprocess.Popen(command, env=variables, **PIPES)


@linux_only
@pytest.mark.slow
@pytest.mark.parametrize("cancels", [False, True])
def test_the_front_end_hears_events_during_a_stall_and_can_cancel(pipeline, stalled, server, cancels):
    """benchmarks/bench_sync.py times both."""
    with front_end(pipeline) as child:
        wait_for_a_request(server)
        heard = list(itertools.islice((line for line in child.stdout if line.startswith("0% ")), 6))
        assert len(heard) == 6
        print(file=child.stdin, flush=True) if cancels else stalled.set()
        rest = child.stdout.read()
    assert child.returncode == cancels
    assert ("Failed (cancelled)" if cancels else f"100% install \nReady: {pipeline.env.python}") in rest
    assert pipeline.env.root.exists() != cancels


@pytest.mark.slow
def test_the_python_example_syncs_the_example_pipeline(pipeline, pytorch, package_index, wheels):
    pytorch.offer(plain_torch(wheels, "2.11.0+cu128"))
    package_index.add("torchvision", requires=["torch"])
    package_index.add("einops")
    command = [sys.executable, "application.py", "pipeline.yaml", pipeline.env.root]
    done = subprocess.run(
        command, cwd=ROOT / "examples", capture_output=True, text=True, stdin=subprocess.DEVNULL
    )
    assert done.stdout.endswith(f"Ready: {pipeline.env.python}\n"), done.stdout + done.stderr
    assert set(pipeline.env.installed()) == {"torch", "torchvision", "einops"}


@pytest.mark.parametrize("is_early", [True, False])
def test_a_token_cancels_from_another_thread(pipeline, stalled, server, is_early):
    token = cuwheel.CancelToken()
    if is_early:
        token.cancel()
    else:
        threading.Thread(target=lambda: wait_for_a_request(server) or token.cancel()).start()
    with pytest.raises(cuwheel.CancelledError) as raised:
        cuwheel.sync(pipeline.manifest, pipeline.env.root, cancel=token)
    assert raised.value.as_json()["code"] == "cancelled"
    assert not pipeline.env.root.parent.exists()


def test_warming_without_a_gpu_does_not_fail_a_sync(pipeline, wheels):
    pipeline.write(make_wheel(wheels), pure_wheel(wheels, "other"))
    pipeline.machine = {"gpus": "9.0", "driver_cuda": "13.0"}
    assert pipeline.sync("--warm").packages[0]["verdict"]["gpus"] == {"9.0": "jit"}
