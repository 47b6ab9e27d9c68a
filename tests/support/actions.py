"""Run one of our GitHub Actions workflows on this machine.

`run:` steps are run as they are written. Each job gets a fresh directory, and only artifacts and outputs
pass between jobs. The actions that the workflows use are imitated; any other is an error.
"""

import json
import os
import re
import shutil
import subprocess
import sysconfig
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from fnmatch import fnmatch
from graphlib import TopologicalSorter
from pathlib import Path
from typing import NamedTuple

import yaml

WORKFLOWS = Path(__file__).parents[2] / ".github/workflows"

_EXPRESSION = re.compile(r"\$\{\{(.*?)\}\}")
_TOKEN = re.compile(r"'[^']*'|&&|\|\||!=|!|[A-Za-z_][\w.-]*\(?")
_OPERATORS = {"&&": " and ", "||": " or ", "!": " not "}


def load_workflow(name):
    return yaml.safe_load((WORKFLOWS / name).read_text())


def evaluate(expression, context, failed=False):
    """The part of GitHub's expression language that our workflows use."""

    def look_up(path):
        value = context
        for key in path.split("."):
            value = (value or {}).get(key)
        return value

    def translate(match):
        token = match[0]
        is_path = token[0].isalpha() and not token.endswith("(")
        return f"look_up({token!r})" if is_path else _OPERATORS.get(token, token)

    names = {
        "look_up": look_up,
        "fromJSON": json.loads,
        "cancelled": lambda: False,
        "failure": lambda: failed,
    }
    return eval(_TOKEN.sub(translate, expression).strip(), {"__builtins__": {}} | names)


def should_run(job_or_step, context, *, failed=False, skipped=False):
    """A condition that calls no status function holds only if all before it went well."""
    condition = _EXPRESSION.sub(r"\1", job_or_step.get("if", "'always'"))
    allowed = "cancelled()" in condition or "failure()" in condition or not (failed or skipped)
    return allowed and bool(evaluate(condition, context, failed))


def fill(text, context):
    return _EXPRESSION.sub(lambda match: str(evaluate(match[1], context) or ""), str(text))


class Ran(NamedTuple):
    job: str
    matrix: dict
    failed: bool
    log: str


@dataclass
class Runner:
    origin: Path
    """The git repository that jobs check out and push to."""
    scratch: Path
    context: dict
    prepare: Callable[[dict], object]
    """Called with the variables of each `run:` step, before it."""
    ran: list = field(default_factory=list)
    attested: list = field(default_factory=list)

    @property
    def artifacts(self):
        return self.scratch / "artifacts"

    def run(self, workflow):
        """Each job's result: success, failure or skipped."""
        jobs, done = load_workflow(workflow)["jobs"], {}
        needs = {
            name: [each] if isinstance(each := job.get("needs", []), str) else each
            for name, job in jobs.items()
        }
        for name in TopologicalSorter(needs).static_order():
            done[name] = self._job(name, jobs[name], {each: done[each] for each in needs[name]})
        return {name: each["result"] for name, each in done.items()}

    def _job(self, name, job, needs):
        context, before = self.context | {"needs": needs}, [each["result"] for each in needs.values()]
        if not should_run(job, context, failed="failure" in before, skipped="skipped" in before):
            return {"result": "skipped"}
        if "uses" in job:
            return {
                "result": "failure" if "failure" in self.run(Path(job["uses"]).name).values() else "success"
            }
        matrix = job.get("strategy", {}).get("matrix")
        result = "success"
        for row in evaluate(_EXPRESSION.fullmatch(matrix)[1], context)["include"] if matrix else [{}]:
            context |= {"matrix": row, "steps": {}, "runner": {"temp": tempfile.mkdtemp(dir=self.scratch)}}
            self.ran.append(Ran(name, row, *self._steps(job["steps"], context)))
            if self.ran[-1].failed:
                result = "failure"
                if job.get("strategy", {}).get("fail-fast", True):
                    break
        return {
            "result": result,
            "outputs": {key: fill(text, context) for key, text in job.get("outputs", {}).items()},
        }

    def _steps(self, steps, context):
        workspace, failed, log = Path(tempfile.mkdtemp(dir=self.scratch)), False, []
        for step in steps:
            if should_run(step, context, failed=failed):
                try:
                    outputs = (
                        self._shell(step, workspace, context, log)
                        if "run" in step
                        else self._action(step, workspace, context)
                    )
                    context["steps"][step.get("id")] = {"outputs": outputs}
                except subprocess.CalledProcessError:
                    failed = True
        return failed, "".join(log)

    def _shell(self, step, workspace, context, log):
        outputs = Path(context["runner"]["temp"], "outputs")
        outputs.write_text("")
        env = {key: value for key, value in os.environ.items() if key != "HF_TOKEN"}
        env["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), env["PATH"]])
        env |= {"GITHUB_OUTPUT": str(outputs), "GITHUB_ACTOR": "maker", "GITHUB_ACTOR_ID": "1"}
        env |= {key: fill(value, context) for key, value in step.get("env", {}).items()}
        self.prepare(env)
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", fill(step["run"], context)]
        done = subprocess.run(command, cwd=workspace, env=env, capture_output=True, text=True)
        log += [done.stderr, done.stdout]
        done.check_returncode()
        return dict(line.split("=", 1) for line in outputs.read_text().splitlines())

    def _action(self, step, workspace, context):
        inputs = {key: fill(value, context) for key, value in step.get("with", {}).items()}
        imitations = {
            "actions/checkout": lambda *_: subprocess.check_call(
                ["git", "clone", "-q", self.origin, workspace]
            ),
            "actions/upload-artifact": self._upload,
            "actions/download-artifact": self._download,
            "actions/upload-pages-artifact": lambda *_: self._upload(
                inputs | {"name": "github-pages"}, workspace
            ),
            "actions/deploy-pages": lambda *_: (self.artifacts / "github-pages").rename(
                self.scratch / "pages"
            ),
            "actions/attest": lambda *_: self.attested.extend(workspace.glob(inputs["subject-path"])),
            # The cuwheel under test is on PATH already.
            "./.github/actions/setup": lambda *_: None,
        }
        outputs = imitations[step["uses"].partition("@")[0]](inputs, workspace)
        return outputs if isinstance(outputs, dict) else {}

    def _upload(self, inputs, workspace):
        """Paths are kept below their common directory, and hidden files are left out."""
        paths = [workspace / line for line in inputs["path"].splitlines()]
        top, artifact = Path(os.path.commonpath(paths)), self.artifacts / inputs["name"]
        assert not artifact.exists(), f"two jobs upload {artifact.name}"
        for file in (file for path in paths for file in (path, *path.rglob("*")) if file.is_file()):
            if "/." not in f"/{file.relative_to(top)}":
                (artifact / file.relative_to(top)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, artifact / file.relative_to(top))
        return {"artifact-id": "1" if artifact.exists() else ""}

    def _download(self, inputs, workspace):
        """Each artifact gets a directory of its name, unless it is the only one or they are merged."""
        pattern = inputs.get("name") or inputs["pattern"]
        found = [each for each in self.artifacts.glob("*") if fnmatch(each.name, pattern)]
        flat = len(found) == 1 or inputs.get("merge-multiple") == "True"
        for each in found:
            shutil.copytree(
                each, workspace / inputs["path"] / ("" if flat else each.name), dirs_exist_ok=True
            )
