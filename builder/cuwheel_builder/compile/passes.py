"""Run a source's build through the launcher: to list its units, to compile a share, or to make the wheel."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cuwheel.core.errors import BuildError
from cuwheel.core.files import remove_tree
from cuwheel.core.formatting import counted, size_text
from cuwheel.core.progress import Listener, Progress
from cuwheel_builder.compile.backends import BackendCall, native
from cuwheel_builder.compile.directory import BuildDir
from cuwheel_builder.compile.settings import configure, pretend_gpu_variables, recipe_variables
from cuwheel_builder.compile.supervise import OutOfTimeError, Supervisor
from cuwheel_builder.launcher.config import Unit, read_units
from cuwheel_builder.removed.explain import explained
from cuwheel_builder.source.prepare import prepare_source


@dataclass(frozen=True)
class BackendRunner:
    root: BuildDir
    supervisor: Supervisor
    listener: Listener
    jobs: int
    backend: Callable[[BackendCall], None] = native
    on_done: Callable[[Unit], None] = lambda unit: None
    pretend_gpu: bool = False
    reuse_ptx: bool = False
    ahead: Sequence[Unit] = ()
    """The units that were compiled for this build before its final pass, here or on a cluster."""

    def list_units(self) -> Path:
        """Run the pass in which all units get placeholders, and return the wheel that is made of them."""
        replace(self, backend=native)._run(only=[], total=0)
        return self._raw_wheel()

    def compile_share(self, share: Sequence[str]) -> None:
        try:
            self._run_within_memory(share, len(share))
        except BuildError as failure:
            if isinstance(failure, OutOfTimeError) or len(self.done()) < len(share):
                raise

    def compile_wheel(self, names: Sequence[str]) -> Path:
        self._run_within_memory(None, len(names))
        taken = {unit.key for unit in self.done() if unit.outcome == "cached"}
        for unit in (unit for unit in self.ahead if unit.key in taken):
            unit.write(self.root.path)
        return self._raw_wheel()

    def uncompiled(self, names: Sequence[str]) -> list[str]:
        """The listed units that the final pass neither compiled nor replaced with others.

        A source that has gone does not count: it was generated under a name that varies.
        """
        finished = {unit.name for unit in self.done()}
        missing = set(names) - finished if finished <= set(names) else ()
        return sorted(name for name in missing if (self.root.source / name).exists())

    def units(self) -> list[Unit]:
        return [unit for unit in read_units(self.root.path) if not unit.probe]

    def variables(self, only: Sequence[str] | None = None) -> dict[str, str]:
        variables = configure(self.root, self.jobs, only, reuse_ptx=self.reuse_ptx)
        variables |= recipe_variables(self.root, self.jobs)
        return variables | (pretend_gpu_variables(self.root, variables) if self.pretend_gpu else {})

    def watcher(self, total: int) -> Callable[[], None]:
        """Return a function that reports the units which have ended since it was last called."""
        shown = {unit.key for unit in self.ahead}

        def watch() -> None:
            for unit in self.done():
                if unit.key not in shown:
                    shown.add(unit.key)
                    self.on_done(unit)
                    self.listener(Progress("compile", _described(unit), len(shown), max(total, len(shown))))

        return watch

    def failure(self, output: str) -> BuildError:
        """Explain a failed pass by its failed unit, or else by what it printed."""
        target = self.root.toolchain.target
        failure = self.supervisor.failure(f"The build of {target.recipe.name} failed", output, self.units())
        errors = next((unit.output for unit in self.units() if unit.outcome == "failed"), "")
        return explained(failure, errors, target)

    def _raw_wheel(self) -> Path:
        return next(self.root.path.glob("raw/*.whl"))

    def done(self) -> list[Unit]:
        return [unit for unit in self.units() if unit.outcome in ("compiled", "cached")]

    def _run_within_memory(self, only: Sequence[str] | None, total: int) -> None:
        doing = f"compiling {counted(total, 'unit')}, {self.jobs} at a time"
        self.listener(Progress("note", "linking" if len(self.ahead) >= total > 0 else doing))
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
            earlier = [unit for unit in self.done() if unit.outcome == "compiled"]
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
        watch = self.watcher(total)

        def execute(command: Sequence[str], cwd: Path, variables: Mapping[str, str]) -> None:
            if (output := self.supervisor.run(command, cwd, variables, watch)) is not None:
                raise self.failure(output)

        settings: dict[str, str | list[str]] = {}
        for key, values in recipe.build.config_settings.items():
            filled = [root.fill_in(value, self.jobs) for value in values]
            settings[key] = filled[0] if len(filled) == 1 else filled
        self.backend(BackendCall(root, project, root.fresh("raw"), self.variables(only), execute, settings))


def _described(unit: Unit) -> str:
    if unit.outcome == "cached":
        return f"{unit.name} (cached)"
    if not unit.peak_bytes:  # It is not known on Windows.
        return unit.name
    reused = "".join(f", {stage} cached" for stage in unit.cached_stages)
    reused += ", with torch's full headers" * unit.needed_full_headers
    return f"{unit.name} ({unit.cpu_seconds:.0f} s, {size_text(unit.peak_bytes)}{reused})"
