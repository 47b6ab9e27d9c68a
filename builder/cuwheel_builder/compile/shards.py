"""One of several machines' part of a compile."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Shard:
    number: int
    count: int

    @classmethod
    def parse(cls, text: str) -> "Shard":
        number, _, count = text.partition("/")
        if not (number.isdecimal() and count.isdecimal() and 1 <= int(number) <= int(count)):
            raise ValueError(f"{text!r} is not a shard; write one like 2/3, counting from 1")
        return cls(int(number), int(count))

    def share(self, names: Sequence[str]) -> list[str]:
        """Pick this shard's units, round-robin by name. Neighbours cost about the same, so the shares do too.

        A source that is compiled twice is named twice, and goes to one shard.
        """
        mine = set(sorted(set(names))[self.number - 1 :: self.count])
        return [name for name in names if name in mine]


def balanced_shares(seconds: Mapping[str, float], count: int) -> list[list[str]]:
    """Deal units out so that the shares cost about the same. Each has its longest units first."""
    shares: list[list[str]] = [[] for _ in range(min(count, len(seconds)))]
    for key in sorted(seconds, key=lambda key: (-seconds[key], key)):
        min(shares, key=lambda share: (sum(map(seconds.__getitem__, share)), len(share))).append(key)
    return shares
