"""Bring a dataset up to date with built wheels.

Each round reads the dataset afresh and commits on top of what it read, until nothing is lacking.
That one loop serves batches, rival publishers, lost answers and interrupted runs.
"""

import random
import time
from dataclasses import dataclass

from cuwheel.core.errors import TransferError
from cuwheel.core.progress import Listener, Progress, null_listener
from cuwheel_builder.publish.built import Built, Refusal, refusal_error
from cuwheel_builder.publish.changes import Changes, changes_to
from cuwheel_builder.publish.dataset import Dataset
from cuwheel_builder.publish.hub import MovedError
from cuwheel_builder.publish.snapshot import DOCUMENTS, Snapshot

LOST_RACES = 20
RACE_PAUSE = 0.2
"""Seconds, times the races lost so far, at most. The pause is random so that rivals drift apart."""


@dataclass(frozen=True)
class PublishOptions:
    create: bool = False
    private: bool = False
    keep_going: bool = False
    dry_run: bool = False


@dataclass(frozen=True)
class Published:
    dataset: Snapshot
    """As it is afterwards."""
    added: tuple[str, ...]
    present: tuple[str, ...]
    documents: tuple[str, ...]
    refused: tuple[Refusal, ...]


def publish(
    built: Built, repo: str, options: PublishOptions, listener: Listener = null_listener
) -> Published:
    dataset = Dataset(repo, listener)
    before = dataset.snapshot()
    if not before.commit and not options.create:
        raise TransferError(
            f"The dataset {repo} does not exist, or is private.",
            "Check its name and HF_TOKEN. To make it, add --create.",
        )
    planned = _changes(before, built, options)
    after, left = before, planned
    if planned.next_commit and not options.dry_run:
        if not before.commit:
            dataset.create(private=options.private)
            after = dataset.snapshot()
        after, left = _commit_all(dataset, after, built, options, listener)
    files = [wheel.entry.file for wheel in left.accepted]
    return Published(
        dataset=after,
        added=tuple(file for file in files if file not in before.sums),
        present=tuple(file for file in files if file in before.sums),
        documents=tuple(upload.path for upload in planned.documents),
        refused=built.refused + left.refused,
    )


def _changes(snapshot: Snapshot, built: Built, options: PublishOptions) -> Changes:
    changes = changes_to(snapshot, built.wheels)
    refused = built.refused + changes.refused
    if refused and not (options.keep_going and changes.accepted):
        others = " (--keep-going publishes the other wheels)" if changes.accepted else ""
        raise refusal_error(refused, f"Nothing was published{others}")
    return changes


def _commit_all(
    dataset: Dataset, snapshot: Snapshot, built: Built, options: PublishOptions, listener: Listener
) -> tuple[Snapshot, Changes]:
    lost = 0
    committed: set[str] = set()
    while (changes := _changes(snapshot, built, options)).next_commit:
        if ignored := [upload.path for upload in changes.files if upload.path in committed]:
            raise TransferError(
                f"The Hub took a commit and left {ignored[0]} out of it.",
                "Take the line that matches it out of the dataset's .gitignore, and publish again.",
            )
        # A rival with another release of cuwheel words the card differently. It may have the last word.
        if not changes.files and committed.intersection(DOCUMENTS):
            break
        listener(Progress("note", f"Committing: {_summary(changes)}."))
        try:
            dataset.commit(changes.next_commit, _summary(changes), snapshot.commit)
            committed.update(upload.path for upload in changes.next_commit)
        except MovedError:
            if (lost := lost + 1) > LOST_RACES:
                raise
            listener(Progress("note", "The dataset has changed meanwhile. Merging again."))
            time.sleep(random.uniform(0, RACE_PAUSE * lost))
        snapshot = dataset.snapshot()
    return snapshot, changes


def _summary(changes: Changes) -> str:
    count = sum(upload.path.endswith(".whl") for upload in changes.next_commit)
    if not count:
        return "Update the lists of wheels" if changes.is_last else "Upload metadata"
    return f"{'Publish' if changes.is_last else 'Upload'} {count} wheel{'s' * (count > 1)}"
