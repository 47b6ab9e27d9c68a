"""The package that a wheel's name stands for. It needs only the standard library, as recovery does."""

import re


def project_of_wheel(file: str) -> str | None:
    """The normalized name in a wheel's file name or path. None for any other text."""
    match = re.fullmatch(r"(\w[\w.]*)-.+\.whl", re.split(r"[/\\]", file)[-1])
    return re.sub(r"[_.]+", "_", match[1]).lower() if match else None
