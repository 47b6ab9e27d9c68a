"""Evidence that a name means one project in two places: a file that both have."""

from contextlib import suppress
from functools import partial

from cuwheel.fetch.copies import load_copy, save_copy
from cuwheel.fetch.errors import NotFoundError
from cuwheel.fetch.unhashed import ending_of
from cuwheel.fit.system_rules import accepts_tags_of
from cuwheel.machine.model import Machine
from cuwheel.sources.channels import ChannelResult
from cuwheel.sources.links import Link
from cuwheel.sources.listings import Listings
from cuwheel.sources.metadata import read_member
from cuwheel.sources.origin import Origin
from cuwheel.sources.published import candidate_of

_MOST_COMPARED = 4


def share_a_file(one: ChannelResult, other: ChannelResult, listings: Listings) -> bool:
    """Whether two channels list one very same file.

    Where one lists no hash, files of the same name are compared by their size and their last bytes, which
    hold the checksum of everything in them.
    """
    if ({link.sha256 for link in one.links} - {None}) & {link.sha256 for link in other.links}:
        return True
    theirs = {link.file: link for link in other.links}
    pairs = [(link, theirs[link.file]) for link in one.links if link.file in theirs]
    unhashed = [pair for pair in pairs if not all(link.sha256 for link in pair)]
    return any(
        (ending := _ending(first, listings)) and ending == _ending(second, listings)
        for first, second in unhashed[-_MOST_COMPARED:]
    )


def has_installed_wheel(result: ChannelResult, origin: Origin, machine: Machine, listings: Listings) -> bool:
    """Whether a channel lists the wheel that is installed: by its hash, or else by the files in it."""
    if origin.sha256 and any(link.sha256 == origin.sha256 for link in result.links):
        return True
    candidates = (candidate_of(wheel) for wheel in result.wheels if accepts_tags_of(wheel.link.file, machine))
    version = origin.package.version.public
    same = [wheel for wheel in candidates if wheel and wheel.facts.version.public == version]
    same.sort(key=lambda wheel: wheel.facts.version != origin.package.version)
    for wheel in same[:_MOST_COMPARED]:
        if listings.offline and not wheel.download.local_copy():
            continue
        with suppress(NotFoundError):
            read = partial(read_member, wheel, "RECORD", listings.connection, may_download=True)
            if origin.has_files_of(listings.connection.workers.call(read) or b""):
                return True
    return False


def _ending(link: Link, listings: Listings) -> str:
    """A server's answer is kept, so that an offline run comes to the same result."""
    key, connection = f"ending {link.location}", listings.connection
    if isinstance(link.location, str) and listings.offline:
        return load_copy(key) or ""
    with suppress(NotFoundError, OSError):
        ending = connection.workers.call(lambda: ending_of(connection.client, link.location))
        if isinstance(link.location, str):
            save_copy(key, ending)
        return ending
    return ""
