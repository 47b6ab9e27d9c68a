"""Explain why the ordinary packages of a plan cannot be chosen: one is not to be had, or some conflict."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from cuwheel.core.errors import CuwheelError, MisfitError, TransferError
from cuwheel.environment.requirements import Dependency, may_belong_to_torch
from cuwheel.resolve.finder import Finder
from cuwheel.resolve.withheld import origin_offers, withheld_lines

if TYPE_CHECKING:
    from cuwheel.resolve.ordinary import OrdinaryRequest

_SHOWN = 8


def unresolvable(causes: Sequence[Dependency], request: "OrdinaryRequest", finder: Finder) -> CuwheelError:
    names = list(dict.fromkeys(need.name for need in causes))
    needs = [*causes, *(constraint for constraint in request.constraints if constraint.name in names)]
    lines = list(dict.fromkeys(f"{need.by} needs {need}." for need in needs))
    lines[_SHOWN:] = [f"... and {len(lines) - _SHOWN} more."] if lines[_SHOWN:] else []
    lookups = {name: finder.catalog.look_up(name) for name in names if name not in request.fixed}
    lines += (f"{name} is held at {request.fixed[name]}." for name in names if name in request.fixed)
    lines += (line for name, lookup in lookups.items() for line in withheld_lines(name, lookup))
    details = "".join(f"\n  {line}" for line in lines)
    offers = tuple(offer for name, lookup in lookups.items() for offer in origin_offers(name, lookup))
    is_missing = len(names) == 1 and bool(lookups) and len({str(need) for need in needs}) == 1
    error: CuwheelError
    if finder.policy.offline and lookups:
        message = f"The cache and the sources have no valid wheels for {', '.join(lookups)}.{details}"
        error = TransferError(message, "Run it once without --offline.").about(names[0])
    elif offers:
        error = MisfitError(f"No wheel of {', '.join(names)} from where it came meets this:{details}")
        error.about(names[0], "conflict")
    elif is_missing:
        error = TransferError(
            f"{causes[0]} has no wheel on the index for this Python and platform.{details}",
            "Check its name and version. If it has only a source distribution, make a wheel with "
            "`cuwheel build`, or name another source.",
        ).about(names[0], "not-found")
    else:
        blamed = "torch" if any(map(may_belong_to_torch, names)) else None
        error = MisfitError(
            f"No versions of {', '.join(names)} meet all of these:{details}",
            "Loosen one of them. torch, its CUDA libraries and pinned packages are held as they are.",
        ).about(blamed, "conflict")
    error.offers = offers
    return error
