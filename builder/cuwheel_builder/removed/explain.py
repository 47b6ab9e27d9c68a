"""Explain a compiler's error by the API that torch or CUDA has removed."""

from cuwheel.core.errors import BuildError
from cuwheel_builder.recipe.targets import Target
from cuwheel_builder.removed.table import absent_apis
from cuwheel_builder.toolchain.stacks import OtherStackError

_NAMES = {"torch": "torch", "cuda": "CUDA"}


class RemovedApiError(OtherStackError, BuildError):
    pass


def explained(failure: BuildError, output: str, target: Target) -> BuildError:
    """The same failure with its cause, if `output`, the compiler's, shows a removed API."""
    absent = [api for api in absent_apis(target.torch, target.cuda) if api.since]
    used = [api for api in absent if api.symptom.is_in(output)]
    if not used:
        return failure
    api = used[0]
    ((name, since),) = api.since.items()
    cause = f"The source needs {api.says}. That is gone since {_NAMES[name]} {since}."
    if api.instead:
        fix = f"A patch can make it use {api.instead}.\n"
    elif not target.recipe.build.restore_apis:
        fix = f"cuwheel restores it if you take build.restore_apis out of {target.recipe.file}.\n"
    else:
        fix = "cuwheel's stand-in for it does not serve this use.\n"
    return RemovedApiError(
        f"{failure.message}\n{cause}",
        fix + failure.fix.splitlines()[-1],
        target,
        lambda torch, cuda: not any(other.is_absent(torch, cuda) for other in used),
    )
