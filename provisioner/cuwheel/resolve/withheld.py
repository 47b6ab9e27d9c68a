"""Say why wheels that a channel lists were not taken, and how the user can allow them."""

from collections.abc import Iterator

from cuwheel.core.errors import Offer
from cuwheel.core.formatting import name_list
from cuwheel.sources.candidate import Candidate
from cuwheel.sources.catalog import Lookup, Reason, other_origin_advice
from cuwheel.sources.published import candidate_of


def withheld_lines(name: str, lookup: Lookup) -> Iterator[str]:
    if namesakes := _channels(lookup, "namesake"):
        own = name_list(
            result.channel.name for result in lookup.results if result.channel.is_own and result.links
        )
        yield (
            f"{own} lists {name}, so the {name} of {namesakes} was left out: it may be another project. "
            "If it is the one that you want, name its wheel by URL, or leave that source out."
        )
    if lookup.origin and is_bound_to_origin(lookup):
        others = _channels(lookup, "other origin")
        doubt = f", and nothing shows that the {name} of {others} is that project" if others else ""
        yield f"The installed {name} {lookup.origin.text}{doubt}. {other_origin_advice(name)}"


def origin_offers(name: str, lookup: Lookup) -> Iterator[Offer]:
    if lookup.origin and is_bound_to_origin(lookup):
        others = _channels(lookup, "other origin") or "elsewhere"
        question = f"The installed {name} {lookup.origin.text}. Replace it with the {name} of {others}?"
        yield Offer(
            f"If the {name} of {others} is the same project", ("--allow-other-origin", name), question
        )


def is_bound_to_origin(lookup: Lookup) -> bool:
    """Whether a channel was left out, or the package index not asked, because of the installed package."""
    source = lookup.origin and lookup.origin.source
    is_private = (
        source and source.is_own and not any(each.channel.is_package_index for each in lookup.results)
    )
    return bool(_channels(lookup, "other origin") or is_private)


def has_later_elsewhere(planned: Candidate, lookup: Lookup) -> bool:
    """Whether a channel that was left out because of the installed package lists a later version."""
    listed = (wheel for why, result in lookup.withheld if why == "other origin" for wheel in result.wheels)
    return any(wheel and wheel.facts.version > planned.facts.version for wheel in map(candidate_of, listed))


def _channels(lookup: Lookup, reason: Reason) -> str:
    return name_list(result.channel.title for why, result in lookup.withheld if why == reason)
