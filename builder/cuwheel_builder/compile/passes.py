"""Run a source's build through the launcher: to list its units, to compile a share, or to make the wheel."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cuwheel.errors import BuildError
from cuwheel.files import remove_tree, write_text
from cuwheel.formatting import size_text
from cuwheel.progress import Listener, Progress
from cuwheel_builder.compile.backends import BackendCall, native
from cuwheel_builder.compile.directory import BuildDir
from cuwheel_builder.compile.inputs import source_inputs
from cuwheel_builder.compile.settings import configure, recipe_variables
from cuwheel_builder.compile.supervise import OutOfTimeError, Supervisor
from cuwheel_builder.filesystem.cache import build_cache, digest
from cuwheel_builder.launcher.config import Unit, read_units
from cuwheel_builder.source.prepare import prepare_source


@dataclass(frozen=True)
class BackendRunner:
    root: BuildDir
    supervisor: Supervisor
    listener: Listener
    jobs: int
    backend: Callable[[BackendCall], None] = native
    on_done: Callable[[Unit], None] = lambda unit: None

    def discover(self) -> list[str]:
        """The name of each unit, from a pass in which all get placeholders. It is remembered."""
        remembered = self._list_file()
        if remembered.exists():
            return [str(name) for name in json.loads(remembered.read_bytes())]
        self.listener(Progress("note", "listing the units"))
        try:
            replace(self, backend=native)._run(only=[], total=0)
        except OutOfTimeError:
            raise
        except BuildError:
            # Placeholders may trip a later step. If no unit was reached, the real build would fail too.
            if not self.units():
                raise
        names = [unit.name for unit in self.units()]
        write_text(remembered, json.dumps(names))
        return names

    def compile_share(self, share: Sequence[str]) -> None:
        try:
            self._run_within_memory(share, len(share))
        except BuildError as failure:
            if isinstance(failure, OutOfTimeError) or len(self._done()) < len(share):
                raise

    def compile_wheel(self, names: Sequence[str]) -> Path:
        self._run_within_memory(None, len(names))
        finished = [unit.name for unit in self._done()]
        # A list that lacks a unit is out of date, or was made while a cache hid that unit.
        if set(finished) - set(names):
            write_text(self._list_file(), json.dumps(finished))
        return next(self.root.path.glob("raw/*.whl"))

    def uncompiled(self, names: Sequence[str]) -> list[str]:
        """The listed units that the final pass neither compiled nor replaced with others.

        A source that has gone does not count: it was generated under a name that varies.
        """
        finished = {unit.name for unit in self._done()}
        missing = set(names) - finished if finished <= set(names) else ()
        return sorted(name for name in missing if (self.root.source / name).exists())

    def units(self) -> list[Unit]:
        return [unit for unit in read_units(self.root.path) if not unit.probe]

    def _list_file(self) -> Path:
        target = self.root.toolchain.target
        key = digest(source_inputs(target.recipe), str(target.recipe.arch), target.variant, target.platform)
        return build_cache("sources") / f"units-{key}.json"

    def _done(self) -> list[Unit]:
        return [unit for unit in self.units() if unit.outcome in ("compiled", "cached")]

    def _run_within_memory(self, only: Sequence[str] | None, total: int) -> None:
        self.listener(Progress("note", f"compiling {total} unit{'s' * (total != 1)}, {self.jobs} at a time"))
        try:
            self._run(only, total)
        except BuildError as failure:
            starved = next((unit for unit in self.units() if unit.outcome == "out-of-memory"), None)
            if starved is None or isinstance(failure, OutOfTimeError):
                raise
            if self.jobs == 1:
                raise BuildError(
                    f"The compiler ran out of memory on {starved.name}, with no other job beside it.",
                    f"Free memory or add swap; finished units are kept. The log is {self.supervisor.log}",
                ) from None
            self.listener(
                Progress("warning", f"The compiler ran out of memory on {starved.name}. Trying fewer jobs.")
            )
            earlier = [unit for unit in self._done() if unit.outcome == "compiled"]
            replace(self, jobs=self.jobs // 2)._run_within_memory(only, total)
            for unit in earlier:
                unit.write(self.root.path)

    def _run(self, only: Sequence[str] | None, total: int) -> None:
        """Run one pass. Its source and home are fresh, as a build may delete files there or keep objects."""
        root, recipe = self.root, self.root.toolchain.target.recipe
        remove_tree(root.source)
        for name in ("obj", "home", "tmp"):
            root.fresh(name)
        prepare_source(recipe, root.source)
        project = root.source / (recipe.source.subdirectory or ".")
        shown: set[str] = set()

        def watch() -> None:
            for unit in self._done():
                if unit.key not in shown:
                    shown.add(unit.key)
                    self.on_done(unit)
                    self.listener(Progress("compile", _described(unit), len(shown), max(total, len(shown))))

        def execute(command: Sequence[str], cwd: Path, variables: Mapping[str, str]) -> None:
            if (output := self.supervisor.run(command, cwd, variables, watch)) is not None:
                raise self.supervisor.failure(f"The build of {recipe.name} failed", output, self.units())

        variables = configure(root, self.jobs, only) | recipe_variables(root, self.jobs)
        self.backend(BackendCall(root, project, root.fresh("raw"), variables, execute))


def _described(unit: Unit) -> str:
    if unit.outcome == "cached":
        return f"{unit.name} (cached)"
    if not unit.peak_bytes:  # It is not known on Windows.
        return unit.name
    return f"{unit.name} ({unit.cpu_seconds:.0f} s, {size_text(unit.peak_bytes)})"
