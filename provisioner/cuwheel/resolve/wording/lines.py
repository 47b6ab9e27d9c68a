"""Lines that several refusals and warnings share: who requires what, and what a search left out."""

from collections.abc import Iterable, Iterator

from cuwheel.core.errors import Offer
from cuwheel.core.formatting import name_list
from cuwheel.resolve.entry import Entry
from cuwheel.resolve.resolver import Need
from cuwheel.sources.candidate import Candidate
from cuwheel.sources.catalog import Lookup, other_origin_advice
from cuwheel.sources.published import candidate_of

SHOWN = 10
FEW = 3
GO_ONLINE = "Run it once without --offline."


def failure_lines(lookup: Lookup | None, entries: Iterable[Entry] = ()) -> Iterator[str]:
    """Name each channel and each wheel that could not be read."""
    yield from (result.failure_text() for result in (lookup.results if lookup else ()) if result.failure)
    failed = [
        f"{entry.candidate.url} was passed over: {entry.failure.cause}." for entry in entries if entry.failure
    ]
    yield from failed[:FEW]


def later_elsewhere_lines(planned: Candidate, lookup: Lookup | None) -> Iterator[str]:
    """Say so if a channel that was left out because of the installed package lists a later version."""
    listed = (
        (wheel for result in lookup.left_out("other origin") for wheel in result.wheels) if lookup else ()
    )
    if lookup and any(
        wheel and wheel.facts.version > planned.facts.version for wheel in map(candidate_of, listed)
    ):
        yield from withheld_lines(planned.name, lookup)


def withheld_lines(name: str, lookup: Lookup) -> Iterator[str]:
    """Say why wheels that a channel lists were not taken."""
    if namesakes := name_list(result.channel.title for result in lookup.left_out("namesake")):
        own = name_list(
            result.channel.name for result in lookup.results if result.channel.is_own and result.links
        )
        yield (
            f"{own} lists {name}, so the {name} of {namesakes} was left out: it may be another project. "
            "If it is the one that you want, name its wheel by URL, or leave that source out."
        )
    if lookup.origin and lookup.is_bound_to_origin:
        others = name_list(result.channel.title for result in lookup.left_out("other origin"))
        doubt = f", and nothing shows that the {name} of {others} is that project" if others else ""
        yield f"The installed {name} {lookup.origin.text}{doubt}. {other_origin_advice(name)}"


def origin_offers(name: str, lookup: Lookup) -> Iterator[Offer]:
    if lookup.origin and lookup.is_bound_to_origin:
        others = name_list(result.channel.title for result in lookup.left_out("other origin")) or "elsewhere"
        question = f"The installed {name} {lookup.origin.text}. Replace it with the {name} of {others}?"
        yield Offer(
            f"If the {name} of {others} is the same project", ("--allow-other-origin", name), question
        )


def need_line(need: Need) -> str:
    by = (
        {"user": "The command", "constraint": "A constraint"}[need.by]
        if isinstance(need.by, str)
        else f"{need.by.name} {need.by.version}"
    )
    return f"{by} needs {need.requirement.name}{need.specifier}."
