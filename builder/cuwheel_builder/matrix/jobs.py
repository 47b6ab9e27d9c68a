"""Group targets into CI jobs, and write those as GitHub Actions matrices."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from cuwheel.core.errors import InputError
from cuwheel.documents.shipped import shipped_dir
from cuwheel_builder.recipe.targets import Target

MOST_JOBS = 256
"""GitHub's limit for one matrix."""
MOST_TORCHES = 2
"""In one job. Each takes over 4 GB of the 14 that a runner promises."""

RUNNERS = {
    "linux_x86_64": "ubuntu-24.04",
    "linux_aarch64": "ubuntu-24.04-arm",
    # Later images have Visual Studio 2026, which CUDA 12.8 refuses.
    "win_amd64": "windows-2022",
}

MatrixRow = dict[str, Any]


@dataclass(frozen=True)
class CiJob:
    """Targets that differ only in their Python, or also in their torch, and so share a compile."""

    targets: tuple[Target, ...]
    shards: int
    """With 1, the link job compiles and there is no shard job."""
    names_arch: bool = False
    """Whether the targets' architectures may differ from the recipe file's, so that the job must be told."""

    @property
    def id(self) -> str:
        first = self.targets[0]
        return f"{first.recipe.name}-{first.variant}-{first.platform}"

    @property
    def pythons(self) -> list[str]:
        return list(dict.fromkeys(target.python for target in self.targets))

    @property
    def torches(self) -> list[str]:
        return list(dict.fromkeys(target.torch for target in self.targets if target.torch))

    def link_row(self) -> MatrixRow:
        first = self.targets[0]
        options = [f"--python {each}" for each in self.pythons] + [f"--torch {each}" for each in self.torches]
        options.append(f"--cuda {first.cuda}")
        if self.names_arch:  # With commas, so that the options can be pasted into a shell.
            options.append(f"--arch {str(first.recipe.arch).replace(';', ',')}")
        return {
            "id": self.id,
            "recipe": _as_argument(first.recipe.file),
            "platform": first.platform,
            "torch": first.torch,
            **({"torches": self.torches} if self.torches[1:] else {}),
            "cuda": first.cuda,
            **({"arch": str(first.recipe.arch)} if self.names_arch else {}),
            "python": self.pythons,
            "shards": self.shards,
            "runner": RUNNERS[first.platform],
            "options": " ".join(options),
        }

    def shard_rows(self) -> list[MatrixRow]:
        link = self.link_row()
        return [
            link | {"shard": shard, "options": f"{link['options']} --shard {shard}/{self.shards}"}
            for shard in (range(1, self.shards + 1) if self.shards > 1 else ())
        ]


@dataclass(frozen=True)
class Matrix:
    jobs: tuple[CiJob, ...]
    deferred: tuple[CiJob, ...]
    """Those past the limit. A later run gets to them, as the dataset then has the others."""

    def link_rows(self) -> list[MatrixRow]:
        return [job.link_row() for job in self.jobs]

    def shard_rows(self) -> list[MatrixRow]:
        return [row for job in self.jobs for row in job.shard_rows()]


def make_matrix(
    targets: Iterable[Target], *, group_torches: bool = False, names_arch: bool = False
) -> Matrix:
    """Group targets into jobs.

    The costliest jobs come first, since GitHub starts them in order and they end last.
    """
    groups: dict[tuple[Path, str, str | None, str], dict[str, Target]] = {}
    for target in targets:
        key = target.recipe.file.resolve(), target.platform, target.torch, target.cuda
        groups.setdefault(key, {})[target.python] = target
    jobs = [_job(tuple(group.values()), names_arch) for group in groups.values()]
    _require_distinct(jobs)
    jobs = _with_torches_grouped(jobs) if group_torches else jobs
    jobs.sort(key=lambda job: -job.shards)
    return Matrix(_within_limit(jobs[:MOST_JOBS]), tuple(jobs[MOST_JOBS:]))


def _job(targets: tuple[Target, ...], names_arch: bool) -> CiJob:
    return CiJob(targets, targets[0].recipe.build.shards, names_arch)


def _with_torches_grouped(jobs: Iterable[CiJob]) -> list[CiJob]:
    """Join the jobs that would compile the same device code. Only Linux has the stage cache."""
    grouped: list[CiJob] = []
    for job in jobs:
        first = job.targets[0]
        for place, other in enumerate(grouped):
            is_alike = first.shares_device_code(other.targets[0]) and set(job.pythons) == set(other.pythons)
            if is_alike and not first.windows and len(other.torches) < MOST_TORCHES:
                grouped[place] = replace(other, targets=(*other.targets, *job.targets))
                break
        else:
            grouped.append(job)
    return grouped


def _require_distinct(jobs: Sequence[CiJob]) -> None:
    """Refuse two jobs of one id, which names their artifacts."""
    seen: dict[str, CiJob] = {}
    for job in jobs:
        if (other := seen.setdefault(job.id, job)) is not job:
            files = dict.fromkeys(str(each.targets[0].recipe.file) for each in (other, job))
            raise InputError(
                f"Two jobs would both be {job.id}, from {' and '.join(files)}.",
                "Keep one recipe of each name, and one release of each torch minor.",
            )


def _within_limit(jobs: Sequence[CiJob]) -> tuple[CiJob, ...]:
    """Take shards from the jobs that have most, until the shard jobs fit one matrix."""
    most = max((job.shards for job in jobs), default=1)
    while most > 1 and sum(min(job.shards, most) for job in jobs if job.shards > 1) > MOST_JOBS:
        most -= 1
    return tuple(replace(job, shards=min(job.shards, most)) for job in jobs)


def _as_argument(recipe: Path) -> str:
    """How `cuwheel build` finds the recipe on another machine, in a checkout of the same repository."""
    recipe = recipe.resolve()
    if recipe.parent == shipped_dir("recipes").resolve() and recipe.suffix == ".yaml":
        return recipe.stem
    here = Path.cwd().resolve()
    return (recipe.relative_to(here) if recipe.is_relative_to(here) else recipe).as_posix()
