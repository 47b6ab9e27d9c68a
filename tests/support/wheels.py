"""Real wheels, with small made-up libraries in them."""

import base64
import hashlib
import json
import random
import sys
import sysconfig
import zipfile

from packaging.tags import parse_tag

from tests.support.binaries import elf, fatbin, pe

PYTHON_TAG = "cp{}{}".format(*sys.version_info)
THIS_TAG = f"{PYTHON_TAG}-{PYTHON_TAG}-{sysconfig.get_platform().replace('-', '_')}"


def make_wheel(
    directory,
    name="demo",
    version="1.0",
    *,
    tag=THIS_TAG,
    libraries=None,
    files=None,
    requires=(),
    metadata=None,
    build=None,
    file=None,
):
    """Write a wheel into `directory` and return its path. The same arguments give the same bytes.

    `libraries` and `files` map paths to contents, or to None to leave one out. The default library has an
    sm_86 cubin and PTX and needs no torch.
    `metadata` adds headers, `build` is a build record, and `file` saves it under another name.
    """
    info = f"{name}-{version}.dist-info"
    headers = [("Metadata-Version", "2.4"), ("Name", name), ("Version", version), *(metadata or {}).items()]
    headers += [("Requires-Dist", requirement) for requirement in requires]
    about = [("Wheel-Version", "1.0"), ("Root-Is-Purelib", str(tag.endswith("-any")).lower())]
    about += [("Tag", each) for each in sorted(map(str, parse_tag(tag)))]
    container = pe if "-win" in tag else elf
    members = {
        f"{name}/__init__.py": f"__version__ = {version!r}\n",
        **({f"{name}/_C.so": container(fatbin())} if libraries is None else libraries),
        f"{info}/METADATA": "".join(f"{key}: {value}\n" for key, value in headers),
        f"{info}/WHEEL": "".join(f"{key}: {value}\n" for key, value in about),
        **({f"{info}/cuwheel-build.json": json.dumps(build)} if build else {}),
        **(files or {}),
    }
    members = {
        path: data.encode() if isinstance(data, str) else data
        for path, data in members.items()
        if data is not None
    }
    record = "".join(_record_line(path, data) for path, data in members.items()) + f"{info}/RECORD,,\n"
    members[f"{info}/RECORD"] = record.encode()
    directory.mkdir(parents=True, exist_ok=True)
    wheel = directory / (file or f"{name}-{version}-{tag}.whl")
    with zipfile.ZipFile(wheel, "w") as archive:
        for path, data in members.items():
            archive.writestr(zipfile.ZipInfo(path), data, zipfile.ZIP_DEFLATED)
    return wheel


def _record_line(path, data):
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
    return f"{path},sha256={digest},{len(data)}\n"


def kernel_wheel(directory, name="demo", version="1.0", *, arch="8.6", **more):
    """A wheel with a cubin for `arch`, which is large enough that reading its metadata is no download."""
    container = pe if "-win" in more.get("tag", THIS_TAG) else elf
    libraries = {f"{name}/_C.so": container(fatbin([arch], ()))}
    files = {f"{name}/data": random.Random(version).randbytes(400_000), **more.pop("files", {})}
    return make_wheel(directory, name, version, **{"libraries": libraries, "files": files} | more)
