"""What must hold for every workflow, without running it."""

import re
import subprocess

import pytest

from tests.support.actions import WORKFLOWS, load_workflow, should_run
from tests.support.programs import require

FILES = sorted(WORKFLOWS.glob("*.yml"))
BUILD = load_workflow("build.yml")["jobs"]


def is_privileged(job):
    return "write" in job["permissions"].values() or "secrets." in str(job)


def jobs_that_start(event, ref):
    """With every setting made, and every earlier job gone well."""
    context = {
        "github": {"event_name": event, "ref": ref},
        "vars": {"HF_DATASET": "maker/wheels", "WHEEL_INDEX": "true"},
        "needs": {},
    }
    for name, job in BUILD.items():
        if should_run(job, context):
            context["needs"][name] = {"outputs": dict.fromkeys(job.get("outputs", ()), "given")}
    return set(context["needs"])


def test_actionlint_passes():
    command = [require("actionlint"), "-shellcheck", require("shellcheck"), *FILES]

    subprocess.run(command, cwd=WORKFLOWS.parents[1], check=True)


def test_zizmor_passes():
    command = [require("zizmor"), "--offline", "--strict-collection", "--persona", "pedantic"]

    subprocess.run([*command, "--config", WORKFLOWS.parent / "zizmor.yml", WORKFLOWS.parent], check=True)


@pytest.mark.parametrize(
    ("event", "ref"), [("pull_request", "refs/pull/1/merge"), ("workflow_dispatch", "refs/heads/trial")]
)
def test_only_main_publishes(event, ref):
    assert jobs_that_start(event, ref) == {"plan", "shard", "link"}
    assert jobs_that_start("push", "refs/heads/main") == set(BUILD)


def test_a_job_that_runs_upstreams_code_has_no_secret_and_cannot_write():
    assert {name for name, job in BUILD.items() if not is_privileged(job)} == {"plan", "shard", "link"}
    assert {name for name, job in BUILD.items() if "cuwheel build" in str(job)} == {"shard", "link"}


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.name)
def test_steps_are_plain_commands(file):
    steps = [step for job in load_workflow(file.name)["jobs"].values() for step in job.get("steps", ())]
    scripts = [step["run"] for step in steps if "run" in step]

    assert scripts
    assert not [
        script for script in scripts if re.search(r"\b(if|for|while|case)\s|[|&;`]|\$\(|\$\{\{", script)
    ]


def test_a_job_that_was_skipped_in_the_build_does_not_skip_the_index():
    context = {"needs": {"write": {"result": "success"}}}
    jobs = load_workflow("pages.yml")["jobs"]
    assert [should_run(each, context, skipped=True) for each in jobs.values()] == [True, True]
    assert not should_run(jobs["deploy"], {"needs": {"write": {"result": "failure"}}}, failed=True)
