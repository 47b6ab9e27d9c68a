"""Build one target, step by step."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from cuwheel.files import remove_tree
from cuwheel.leases import lease
from cuwheel.progress import Listener, Progress
from cuwheel_builder.compile.backends import native
from cuwheel_builder.compile.container import cibuildwheel, require_cibuildwheel
from cuwheel_builder.compile.costs import record_cost, understated_memory
from cuwheel_builder.compile.directory import BuildDir, build_directory
from cuwheel_builder.compile.jobs import job_count
from cuwheel_builder.compile.options import BuildOptions
from cuwheel_builder.compile.passes import BackendRunner
from cuwheel_builder.compile.probe import check_toolchain
from cuwheel_builder.compile.settings import plain_variables
from cuwheel_builder.compile.shards import Shard
from cuwheel_builder.compile.supervise import Supervisor
from cuwheel_builder.filesystem.cache import build_cache
from cuwheel_builder.finish.context import FinishContext
from cuwheel_builder.finish.dist import add_to_dist
from cuwheel_builder.finish.steps import finish
from cuwheel_builder.gate.check import gate
from cuwheel_builder.gate.rules import units_by_fatbin
from cuwheel_builder.launcher.config import Unit, read_units
from cuwheel_builder.recipe.targets import Target
from cuwheel_builder.source.prepare import prepare_source
from cuwheel_builder.toolchain.install import ensure_toolchain


@lease("build")
def build_wheel(target: Target, options: BuildOptions, listener: Listener) -> list[Unit]:
    """Leave the gated wheel in `options.out`, or a shard's objects in the cache. Return the units."""
    if options.in_container:
        require_cibuildwheel(target)
    supervisor = Supervisor(_fresh_log(target, options.shard), options.deadline)
    with build_directory(ensure_toolchain(target, listener)) as root:
        listener(Progress("note", "checking the toolchain"))
        check_toolchain(root, supervisor)
        jobs = options.jobs or job_count(target.recipe.build.memory_per_job)
        runner = BackendRunner(
            root, supervisor, listener, jobs, cibuildwheel if options.in_container else native
        )
        names = runner.discover()
        raw = _compile(runner, names, options.shard)
        for warning in understated_memory(target.recipe, runner.units()):
            listener(Progress("warning", warning))
        if raw is not None:
            listener(Progress("note", "finishing and gating"))
            uncompiled = runner.uncompiled(names)
            context = _finish_context(root, options)
            wheel = finish(raw, context)
            facts = gate(wheel, context, _fatbin_units(root), uncompiled, listener)
            add_to_dist(wheel, facts, target, options.out)
        return runner.units()


def _compile(runner: BackendRunner, names: list[str], shard: Shard | None) -> Path | None:
    runner = replace(runner, on_done=partial(record_cost, runner.root.toolchain.target, names))
    if shard is None:
        return runner.compile_wheel(names)
    runner.compile_share(shard.share(names))
    return None


def _fresh_log(target: Target, shard: Shard | None) -> Path:
    log = build_cache("logs") / f"{target.slug}{f'-shard{shard.number}' if shard else ''}.log"
    log.write_bytes(b"")
    return log


def _fatbin_units(root: BuildDir) -> dict[str, str]:
    made = (unit for unit in read_units(root.path) if unit.outcome in ("compiled", "cached"))
    return units_by_fatbin((unit.name, unit.object(root.path)) for unit in made)


def _finish_context(root: BuildDir, options: BuildOptions) -> FinishContext:
    chain = root.toolchain
    # Licences are gathered from the source as it came, not as its build left it.
    remove_tree(root.source)
    prepare_source(chain.target.recipe, root.source)
    directories = (
        (chain.python_home,) if chain.target.windows else (root.cuda_libraries, chain.compilers / "lib")
    )
    return FinishContext(
        chain.target,
        root.fresh("finish"),
        root.source,
        chain.python,
        chain.site,
        plain_variables(root),
        directories,
        chain.unlocked | ({"backend": "cibuildwheel"} if options.in_container else {}),
    )
