"""Projects to install from source. Their backend lies in the project, so that no index is needed."""

import json
import tarfile

from tests.support.recipes import write_files

_BACKEND = """
import json, os, pathlib, zipfile

def build(out, editable):
    said = json.loads(pathlib.Path("said.json").read_text())
    name, version = said["name"], said["version"]
    with open(os.environ["BUILT_LOG"], "a") as log:
        log.write(name + "\\n")
    exec(said["first"])
    info, file = f"{name}-{version}.dist-info", f"{name}-{version}-py3-none-any.whl"
    lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    lines += [f"Requires-Dist: {line}" for line in said["requires"]]
    lines += [f"Provides-Extra: {extra}" for extra in said["extras"]]
    files = {path.as_posix(): path.read_bytes() for path in pathlib.Path(name).rglob("*.py")}
    files = {f"{name}.pth": os.getcwd()} if editable else files
    files[f"{info}/METADATA"] = "\\n".join(lines) + "\\n"
    files[f"{info}/WHEEL"] = "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n"
    files[f"{info}/RECORD"] = "".join(f"{path},,\\n" for path in [*files, f"{info}/RECORD"])
    with zipfile.ZipFile(os.path.join(out, file), "w") as wheel:
        for path, data in files.items():
            wheel.writestr(path, data)
    return file

def build_wheel(out, config_settings=None, metadata_directory=None):
    return build(out, False)

def build_editable(out, config_settings=None, metadata_directory=None):
    return build(out, True)
"""


def project_files(name, version="1.0", *, requires=(), extras=(), value="", first="", needs=(), toml=""):
    """Only its build shows its name and what it `requires`. That `needs` packages, and runs `first`."""
    said = {"name": name, "version": version, "requires": requires, "extras": extras, "first": first}
    system = f'requires = {json.dumps(needs)}\nbuild-backend = "backend"\nbackend-path = ["."]'
    return {
        "pyproject.toml": f"[build-system]\n{system}\n{toml}",
        "backend.py": _BACKEND,
        "said.json": json.dumps(said),
        f"{name}/__init__.py": f"VALUE = {value!r}\n",
    }


def make_project(directory, name, version="1.0", **more):
    write_files(directory, project_files(name, version, **more))
    return directory


def make_sdist(directory, name, version="1.0", **more):
    tree = make_project(directory / "trees" / f"{name}-{version}", name, version, **more)
    with tarfile.open(path := directory / f"{tree.name}.tar.gz", "w:gz") as archive:
        archive.add(tree, tree.name)
    return path


def value_in(env, name):
    return env.run(f"import {name}; print({name}.VALUE)").strip()


def cuda_setup(name):
    """The files of an extension, for tests that never build it."""
    setup = (
        "from setuptools import setup\nfrom torch.utils.cpp_extension import CUDAExtension\n"
        f"setup(name={name!r}, version='1.0', ext_modules=[CUDAExtension({name!r}, ['a.cu'])])\n"
    )
    return {"setup.py": setup, "a.cu": ""}


def below(directory, files):
    return {f"{directory}/{name}": text for name, text in files.items()}
