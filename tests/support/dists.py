"""Output directories as `cuwheel build` leaves them, with made-up wheels."""

from cuwheel.manifest.directory import record_wheels
from tests.support.binaries import elf, fatbin, pe, torch_extension
from tests.support.wheels import THIS_TAG, make_wheel

LINUX_312 = "cp312-cp312-manylinux_2_28_x86_64"


def add_wheel(
    dist,
    name="demo",
    version="1.0",
    *,
    tag=THIS_TAG,
    torch=None,
    cuda="12.8",
    cubin=("8.6",),
    ptx=("8.6",),
    commercial=True,
    licensed=True,
    metadata=None,
    files=None,
    libraries=None,
    requires=(),
):
    """Write and pin a wheel, and return its path below `dist`."""
    variant = f"cu{cuda.replace('.', '')}" + (f"-torch{torch.rpartition('.')[0]}" if torch else "")
    version = f"{version}+{variant.replace('-', '')}"
    python, _, platform = tag.split("-")
    code = fatbin(cubin, ptx)
    if platform.startswith("win"):
        usual = {f"{name}/_C.pyd": pe(code)}
    else:
        usual = {f"{name}/_C.so": torch_extension(code, cuda=int(cuda[:2])) if torch else elf(code)}
    record = {
        "recipe": name,
        "platform": platform.replace("manylinux_2_28", "linux"),
        "python": python,
        "torch": torch,
        "cuda": cuda,
        "license": {"commercial": commercial},
    }
    text = {f"{name}-{version}.dist-info/licenses/LICENSE": "Do as you like."} if licensed else {}
    wheel = make_wheel(
        dist / variant,
        name,
        version,
        tag=tag,
        libraries=usual if libraries is None else libraries,
        requires=requires,
        files=text | (files or {}),
        metadata={"License-Expression": "MIT"} | (metadata or {}),
        build=record,
    )
    record_wheels(dist, [wheel])
    return wheel.relative_to(dist).as_posix()
