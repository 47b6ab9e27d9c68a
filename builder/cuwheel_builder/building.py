"""Build one target, step by step."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from cuwheel.files import remove_tree
from cuwheel.leases import lease
from cuwheel_builder.compile.backends import native
from cuwheel_builder.compile.container import cibuildwheel, require_cibuildwheel
from cuwheel_builder.compile.jobs import job_count
from cuwheel_builder.compile.passes import Compiler
from cuwheel_builder.compile.probe import prove_toolchain
from cuwheel_builder.compile.root import Root, build_root
from cuwheel_builder.compile.settings import plain_variables
from cuwheel_builder.compile.shards import Shard
from cuwheel_builder.compile.source import lay_out_source
from cuwheel_builder.compile.supervise import Supervisor
from cuwheel_builder.costs import record_cost, understated_memory
from cuwheel_builder.dist import deliver
from cuwheel_builder.finish.steps import finish
from cuwheel_builder.finish.workshop import Workshop
from cuwheel_builder.folders import build_cache
from cuwheel_builder.gate.check import gate
from cuwheel_builder.gate.rules import fatbin_makers
from cuwheel_builder.launcher.plan import Unit, read_units
from cuwheel_builder.recipe.targets import Target
from cuwheel_builder.reporting import Reporter
from cuwheel_builder.toolchain.provide import provide


@dataclass(frozen=True)
class Options:
    out: Path
    shard: Shard | None = None
    jobs: int | None = None
    deadline: float | None = None
    in_container: bool = False


@lease("build")
def build(target: Target, options: Options, reporter: Reporter) -> list[Unit]:
    """Leave the gated wheel in `options.out`, or a shard's objects in the cache. Return the units."""
    if options.in_container:
        require_cibuildwheel(target)
    supervisor = Supervisor(_fresh_log(target, options.shard), options.deadline)
    with build_root(provide(target, reporter)) as root:
        reporter.step("proving the toolchain")
        prove_toolchain(root, supervisor)
        jobs = options.jobs or job_count(target.recipe.build.memory_per_job)
        compiler = Compiler(
            root, supervisor, reporter, jobs, cibuildwheel if options.in_container else native
        )
        names = compiler.survey()
        raw = _compile(compiler, names, options.shard)
        for warning in understated_memory(target.recipe, compiler.units()):
            reporter.warn(warning)
        if raw is not None:
            reporter.step("finishing and gating")
            uncompiled = compiler.uncompiled(names)
            shop = _workshop(root, options)
            wheel = finish(raw, shop)
            facts = gate(wheel, shop, _makers(root), uncompiled, reporter.warn)
            deliver(wheel, facts, target, options.out)
        return compiler.units()


def _compile(compiler: Compiler, names: list[str], shard: Shard | None) -> Path | None:
    compiler = replace(compiler, on_done=partial(record_cost, compiler.root.toolchain.target, names))
    if shard is None:
        return compiler.compile_wheel(names)
    compiler.compile_share(shard.share(names))
    return None


def _fresh_log(target: Target, shard: Shard | None) -> Path:
    log = build_cache("logs") / f"{target.slug}{f'-shard{shard.number}' if shard else ''}.log"
    log.write_bytes(b"")
    return log


def _makers(root: Root) -> dict[str, str]:
    made = (unit for unit in read_units(root.path) if unit.outcome in ("compiled", "cached"))
    return fatbin_makers((unit.name, unit.object(root.path)) for unit in made)


def _workshop(root: Root, options: Options) -> Workshop:
    chain = root.toolchain
    # Licences are gathered from the source as it came, not as its build left it.
    remove_tree(root.source)
    lay_out_source(chain.target.recipe, root.source)
    folders = (chain.python_home,) if chain.target.windows else (root.cuda_libraries, chain.compilers / "lib")
    return Workshop(
        chain.target,
        root.fresh("finish"),
        root.source,
        chain.python,
        chain.site,
        plain_variables(root),
        folders,
        chain.unlocked | ({"backend": "cibuildwheel"} if options.in_container else {}),
    )
