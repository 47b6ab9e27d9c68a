"""Tell what PEP 440's version specifiers ask for."""

from collections.abc import Iterable

from packaging.specifiers import Specifier


def pins_one_version(specifiers: Iterable[Specifier]) -> bool:
    """Whether one of them is `==` or `===` without a wildcard, which is a pin to pip."""
    return any(
        specifier.operator in ("==", "===") and "*" not in specifier.version for specifier in specifiers
    )
