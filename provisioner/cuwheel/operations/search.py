"""List a package's published wheels with their verdicts. Nothing is downloaded, so they go by names."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from cuwheel.core.errors import CuwheelError, InputError
from cuwheel.core.progress import Listener
from cuwheel.fetch.pip_config import pip_settings
from cuwheel.fit.verdict import Verdict
from cuwheel.machine.model import Machine
from cuwheel.machine.schema import dump_machine
from cuwheel.resolve.finder import Finder
from cuwheel.resolve.goal import Goal
from cuwheel.resolve.kernels import lacks_kernels
from cuwheel.resolve.ranking import Ranking
from cuwheel.resolve.session import Session
from cuwheel.resolve.state import State
from cuwheel.sources.channels import ChannelResult, ListedWheel
from cuwheel.sources.options import SearchOptions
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
                    "name": result.channel.name,
                    "trust": result.channel.trust,
                    "wheels": len(result.wheels),
                    "error": result.failure and result.failure.cause,
                }
                for result in self.channels
            ],
        }


def search(
    given: str, machine: Machine, options: SearchOptions, listener: Listener, *, misfits: bool
) -> SearchReport:
    """List a package's wheels that may fit. `misfits` adds the others for this Python and platform."""
    try:
        wanted = parse_requirement(given)
    except ValueError as failure:
        raise InputError(*failure.args) from None
    if wanted.wheel:
        raise InputError(f"{given} is a wheel, not a name.", "To judge a wheel, use `cuwheel doctor`.")
    name, specifier = wanted.name, wanted.requirement.specifier
    with Session(listener, pip_settings(machine.prefix), options) as session:
        finder = Finder(Goal(requirements=[wanted], builds_unasked=False), State(machine), session)
        lookup, ranking = finder.catalog.survey(name, third_party=True), Ranking(name, machine)
        ranking.add_listed(lookup)
        entries = list(
            ranking.viable(
                specifier, replace(session.policy, offline=False, third_party=True, no_kernels=True)
            )
        )
        refusal: CuwheelError | None = finder.catalog.error_of(name, lookup)
        if not (entries or refusal):
            from cuwheel.resolve.refusal import NotFound, missing
            from cuwheel.resolve.wording.refusals import error_for

            refusal = error_for(
                NotFound(machine, [missing(finder, name, specifier, (), None)], session.policy.offline)
            )
    entries += (entry for entry in ranking.matching(specifier) if misfits and not entry.fits)
    hits = [
        SearchHit(entry.candidate.listed, entry.verdict, entry.candidate.url)
        for entry in entries
        if entry.candidate.listed
    ]
    return SearchReport(name, machine, hits, lookup.results, refusal)
