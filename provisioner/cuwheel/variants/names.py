"""Package names."""

from packaging.utils import canonicalize_name


def normalize_name(name: str) -> str:
    """The name as wheel file names write it: `flash_attn`."""
    return canonicalize_name(name).replace("-", "_")
