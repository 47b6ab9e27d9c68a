"""List a package's published wheels with their verdicts. Nothing is downloaded, so they go by names."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from cuwheel.core.errors import CuwheelError, InputError
from cuwheel.core.progress import Listener
from cuwheel.fetch.connection import Connection
from cuwheel.fetch.pip_config import pip_settings
from cuwheel.fit.verdict import Verdict
from cuwheel.machine.model import Machine
from cuwheel.machine.schema import dump_machine
from cuwheel.operations.options import SearchOptions
from cuwheel.operations.request import finder_factory
from cuwheel.resolve.kernels import lacks_kernels
from cuwheel.resolve.state import InstalledState
from cuwheel.sources.channels import ChannelResult, ListedWheel
from cuwheel.sources.requirement import parse_requirement


class SearchHit(NamedTuple):
    listed: ListedWheel
    verdict: Verdict
    url: str | None

    def as_json(self) -> dict[str, Any]:
        link, channel, wheel = self.listed.link, self.listed.channel, self.verdict.wheel
        return self.verdict.as_json() | {
            "version": str(wheel.version),
            "torch": wheel.torch,
            "cuda": wheel.cuda,
            "no_kernels": lacks_kernels(wheel),
            "channel": channel.name,
            "trust": channel.trust,
            "needs_consent": not channel.is_trusted,
            "url": self.url,
            "sha256": link.sha256,
            "size": link.size,
        }


@dataclass(frozen=True)
class SearchReport:
    name: str
    machine: Machine
    hits: Sequence[SearchHit]
    """Best first."""
    channels: Sequence[ChannelResult]
    refusal: CuwheelError | None
    """Why none may fit."""

    def as_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "machine": dump_machine(self.machine),
            "wheels": [hit.as_json() for hit in self.hits],
            "channels": [
                {
                    "name": each.channel.name,
                    "trust": each.channel.trust,
                    "wheels": len(each.wheels),
                    "error": each.failure and each.failure.cause,
                }
                for each in self.channels
            ],
        }


def search(
    given: str, machine: Machine, options: SearchOptions, listener: Listener, *, offline: bool, misfits: bool
) -> SearchReport:
    """With `misfits`, also the wheels for this Python and platform that cannot fit."""
    try:
        wanted = parse_requirement(given)
    except ValueError as failure:
        raise InputError(*failure.args) from None
    if wanted.wheel:
        raise InputError(f"{given} is a wheel, not a name.", "To judge a wheel, use `cuwheel doctor`.")
    with Connection(listener, pip_settings(machine.prefix)) as connection:
        finder = finder_factory(options, connection, offline=offline)(machine, InstalledState())
        finder.restrict(wanted.name, wanted.requirement.specifier)
        ranking = finder.ranking(wanted.name)
        ranking.add(finder.catalog.survey(wanted.name, third_party=True))
        judged = ranking.viable(replace(options.policy, third_party=True, no_kernels=True))
        refusal: CuwheelError | None = finder.catalog.error_of(wanted.name, ranking.lookup)
        if not (judged or refusal):
            from cuwheel.resolve.not_found import not_found

            refusal = not_found(finder, [wanted.name], None)
    if misfits:
        judged += [
            each for each in ranking.judged if ranking.matching(each.candidate) and not each.verdict.fits
        ]
    hits = [
        SearchHit(each.candidate.listed, each.verdict, each.candidate.url)
        for each in judged
        if each.candidate.listed
    ]
    return SearchReport(wanted.name, machine, hits, ranking.results, refusal)
