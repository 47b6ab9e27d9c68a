"""Build one target, step by step."""

import json
import os
import threading
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from cuwheel.core.cache import lease
from cuwheel.core.errors import BuildError
from cuwheel.core.formatting import counted
from cuwheel.core.progress import Listener, Progress
from cuwheel.projects.cache import build_cache
from cuwheel.projects.metadata import Project
from cuwheel.projects.roots import usual_short_root
from cuwheel_builder.compile.ahead import compile_ahead
from cuwheel_builder.compile.backends import native
from cuwheel_builder.compile.cluster import compile_on_cluster
from cuwheel_builder.compile.container import cibuildwheel, require_cibuildwheel
from cuwheel_builder.compile.costs import likely_cpu_seconds, record_cost, understated_memory
from cuwheel_builder.compile.directory import BuildDir, build_directory
from cuwheel_builder.compile.discovery import MisnamedError, discover, is_named_as_promised, remember
from cuwheel_builder.compile.jobs import job_count
from cuwheel_builder.compile.options import BuildOptions
from cuwheel_builder.compile.passes import BackendRunner
from cuwheel_builder.compile.probe import check_toolchain
from cuwheel_builder.compile.report import BuildReport
from cuwheel_builder.compile.settings import configure, plain_variables
from cuwheel_builder.compile.shards import Shard
from cuwheel_builder.compile.slurm import require_slurm
from cuwheel_builder.compile.supervise import OutOfTimeError, Supervisor
from cuwheel_builder.finish.context import FinishContext, unpack
from cuwheel_builder.finish.dist import add_to_dist
from cuwheel_builder.finish.licenses import license_texts
from cuwheel_builder.finish.steps import finish
from cuwheel_builder.gate.check import gate, gate_metadata
from cuwheel_builder.gate.rules import units_by_fatbin
from cuwheel_builder.launcher.config import LauncherConfig, read_units
from cuwheel_builder.launcher.pruning.indexing import STORE, load_index
from cuwheel_builder.launcher.pruning.stubs import TORCH
from cuwheel_builder.recipe.targets import Target, needed_targets
from cuwheel_builder.removed.table import removed_apis
from cuwheel_builder.source.prepare import prepare_source
from cuwheel_builder.toolchain.install import ensure_toolchain


@lease("build")
def build_wheel(target: Target, options: BuildOptions, listener: Listener) -> BuildReport:
    """Leave the gated wheel in `options.out`, or a shard's objects in the cache, or for a plan nothing."""
    if options.in_container:
        require_cibuildwheel(target)
    if options.on_cluster and not options.plan:
        require_slurm()
    supervisor = Supervisor(target, _fresh_log(target, options.shard), options.deadline)
    with build_directory(ensure_toolchain(target, listener), options.keep) as root:
        if target.windows and root.path != (usual := usual_short_root(build_cache("work"))):
            note = f"{usual} is taken or cannot be made, so this wheel may differ from one built there."
            listener(Progress("warning", note))
        jobs = options.local_jobs or job_count(target.recipe.build.memory_per_job)
        runner = BackendRunner(
            root, supervisor, listener, jobs, cibuildwheel if options.in_container else native
        )
        try:
            listener(Progress("note", "checking the toolchain"))
            _index_headers_meanwhile(root)
            check_toolchain(root, supervisor)
            _lay_out(root, options.out)
            licenses = license_texts(target.recipe, root.source, root.toolchain.site)
            _note_unseen_variables(runner)
            found = discover(runner, partial(gate_metadata, target, licenses), is_all=options.plan)
            if flags := ", ".join(found.dropped_flags):
                listener(Progress("note", f"the source's {flags} is left out; --debug-info keeps it"))
            runner = replace(runner, pretend_gpu=found.pretend_gpu, reuse_ptx=options.reuse_ptx)
            report = BuildReport(
                found.units,
                found.cuda_units,
                bool(found.wheel),
                likely_cpu_seconds(target, found.units, found.cuda_units),
                jobs,
            )
            if not options.plan:
                if not options.on_cluster:
                    listener(Progress("note", report.estimate(options.shard.count if options.shard else 1)))
                _compile_and_finish(runner, found.units, licenses, options)
                report = replace(report, finished=runner.units())
        except BuildError as failure:
            _keep_plan(root, supervisor.log)
            is_corrected = target.recipe.is_draft and isinstance(failure, MisnamedError)
            if options.on_failure and not (is_corrected or isinstance(failure, OutOfTimeError)):
                options.on_failure(failure, root.path, runner.variables())
            raise
        return report


def _lay_out(root: BuildDir, out: Path) -> None:
    """Put the source into the build directory, with its history and the wheels in `out` that it needs."""
    target = root.toolchain.target
    prepare_source(target.recipe, root.source)
    if target.recipe.history:
        target.recipe.history.lend(root.source)
    for needed in needed_targets(target):
        unpack(out / needed.file, root.path / "needed" / needed.recipe.name)


def _index_headers_meanwhile(root: BuildDir) -> None:
    """The first unit would do it, and all would wait. Until then, only one core is in use."""

    def index() -> None:
        with suppress(OSError):
            load_index(root.path / TORCH, build_cache("ccache") / STORE)

    if root.toolchain.target.prunes_headers:
        threading.Thread(target=index, daemon=True).start()


def _note_unseen_variables(runner: BackendRunner) -> None:
    """Name the user's variables that setup.py would read. Their values may be secret."""
    root, recipe = runner.root, runner.root.toolchain.target.recipe
    read = Project(root.source / (recipe.source.subdirectory or ".")).setup_variables
    fixed = configure(root, runner.jobs)
    for name in sorted(read.keys() - fixed.keys()):
        if os.environ.get(name) not in (None, recipe.build.env.get(name)):
            text = (
                f"setup.py reads {name}, and the build does not see yours; --build-env {name}=VALUE sets it"
            )
            runner.listener(Progress("note", text))


def _compile_and_finish(
    runner: BackendRunner, names: list[str], licenses: Mapping[str, bytes], options: BuildOptions
) -> None:
    root, listener, target = runner.root, runner.listener, runner.root.toolchain.target
    runner = replace(runner, on_done=partial(record_cost, target, names))
    raw = None
    if options.shard:
        runner.compile_share(options.shard.share(names))
    else:
        if options.on_cluster:
            runner = replace(runner, ahead=compile_on_cluster(runner, options.jobs))
        elif not options.in_container:
            runner = replace(runner, ahead=compile_ahead(runner))
        raw = runner.compile_wheel(names)
    for warning in understated_memory(target.recipe, runner.units()):
        listener(Progress("warning", warning))
    restored = Counter(sorted(name for unit in runner.units() for name in unit.restored))
    for name, count in restored.items():
        listener(Progress("note", f"restored for {counted(count, 'unit')}: {removed_apis()[name].says}"))
    if raw is not None:
        listener(Progress("note", "finishing and gating"))
        # What discovery showed may have been incomplete, or out of date.
        unlisted = {unit.name for unit in runner.units()} - set(names)
        if unlisted or not is_named_as_promised(raw.name, target.recipe):
            remember(runner, raw)
        uncompiled = runner.uncompiled(names)
        context = replace(_finish_context(root, licenses, options), restored=list(restored))
        wheel = finish(raw, context)
        facts = gate(wheel, context, _fatbin_units(root), uncompiled, listener)
        add_to_dist(wheel, facts, target, options.out)


def _fresh_log(target: Target, shard: Shard | None) -> Path:
    log = build_cache("logs") / f"{target.slug}{f'-shard{shard.number}' if shard else ''}.log"
    log.write_bytes(b"")
    log.with_suffix(".plan.json").unlink(missing_ok=True)
    return log


def _keep_plan(root: BuildDir, log: Path) -> None:
    """What the launcher was told, beside the log. ccache's variables may hold a password."""
    with suppress(OSError):
        plan = asdict(replace(LauncherConfig.read(root.path), ccache_variables={}))
        log.with_suffix(".plan.json").write_text(json.dumps(plan, indent=1))


def _fatbin_units(root: BuildDir) -> dict[str, str]:
    made = (unit for unit in read_units(root.path) if unit.outcome in ("compiled", "cached"))
    return units_by_fatbin((unit.name, unit.object(root.path)) for unit in made)


def _finish_context(root: BuildDir, licenses: Mapping[str, bytes], options: BuildOptions) -> FinishContext:
    chain = root.toolchain
    directories = (
        (chain.python_home,) if chain.target.windows else (root.cuda_libraries, chain.compilers / "lib")
    )
    return FinishContext(
        chain.target,
        root.fresh("finish"),
        licenses,
        chain.python,
        chain.site,
        plain_variables(root),
        directories,
        chain.unlocked | ({"backend": "cibuildwheel"} if options.in_container else {}),
    )
