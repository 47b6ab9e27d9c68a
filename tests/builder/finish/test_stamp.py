import os
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest
from installer.sources import WheelFile
from packaging.metadata import Metadata

from cuwheel.core.errors import BuildError
from cuwheel.core.files import sha256_of
from cuwheel.machine.model import Machine
from cuwheel.wheel.read import read_wheel
from cuwheel_builder.finish.context import FinishContext, unpack
from cuwheel_builder.finish.licenses import license_texts
from cuwheel_builder.finish.stamp import corrected_requirements
from cuwheel_builder.finish.steps import finish
from cuwheel_builder.gate import rules
from cuwheel_builder.recipe.format import load_recipe
from cuwheel_builder.recipe.targets import Target
from tests.support import binaries
from tests.support.recipes import make_recipe, write_files
from tests.support.wheels import make_wheel


def workshop(directory, platform="linux_x86_64", torch="2.7.0", cuda="12.8", files=None, **changes):
    target = Target(load_recipe(str(make_recipe(directory, files, **changes))), platform, "3.11", torch, cuda)
    variables = {**os.environ, "SOURCE_DATE_EPOCH": "315532800"}
    return FinishContext(
        target,
        directory,
        license_texts(target.recipe, directory / "source", directory / "site"),
        Path(sys.executable),
        directory / "site",
        variables,
        (directory,),
    )


def test_requirements_are_put_right(tmp_path):
    changes = {"add": ["CuMesh==1.0", "pillow"], "remove": ["ninja"]}
    target = workshop(tmp_path, dependencies=changes).target
    upstream = [
        "torch>=2",
        "cumesh @ git+https://example.invalid/c",
        "Ninja",
        "numpy",
        'pillow>9; extra == "a"',
    ]
    corrected = ["numpy", 'pillow>9; extra == "a"', "torch==2.7.*", "CuMesh==1.0", "pillow"]
    assert corrected_requirements(upstream, target) == corrected
    with pytest.raises(BuildError, match="names ninja, which the wheel does not require"):
        corrected_requirements(["numpy"], target)


def test_name_metadata_and_record_agree_and_every_licence_is_inside(tmp_path):
    licence = {"expression": "MIT", "commercial": False, "files": ["third/notice.h"], "packages": ["parent"]}
    files = {"third/COPYING.txt": "", "third/notice.h": "", "license.py": ""}
    write_files(
        tmp_path / "site" / "parent-1.dist-info",
        {"METADATA": "Name: parent\n", "LICENSE": "", "RECORD": "parent-1.dist-info/LICENSE,,\n"},
    )
    context = workshop(tmp_path, files=files, license=licence, build={"number": 3})
    headers = {"License": "MIT", "Classifier": "License :: OSI Approved :: MIT License", "Author": "Zoë"}
    data = {"small-1.0.data/scripts/tool": "#!python\n"}
    wheel = finish(make_wheel(tmp_path, "small", libraries={}, files=data, metadata=headers), context)
    assert wheel.name == "small-1.0+cu128torch2.7-3-cp311-cp311-manylinux_2_28_x86_64.whl"
    with WheelFile.open(wheel) as source:
        source.validate_record()
        metadata = Metadata.from_email(source.read_dist_info("METADATA"), validate=True)
    assert (str(metadata.version), metadata.author, metadata.license) == ("1.0+cu128torch2.7", "Zoë", None)
    assert metadata.license_files == ["LICENSE", "parent/LICENSE", "third/COPYING.txt", "third/notice.h"]
    assert "small-1.0+cu128torch2.7.data/scripts/tool" in zipfile.ZipFile(wheel).namelist()
    assert read_wheel(wheel).build.commercial is False


def test_the_gate_refuses_a_bundled_runtime_a_build_path_and_a_url(tmp_path):
    libraries = {"demo/a.so": binaries.elf(rpath="/build/lib"), "demo/libcudart.so.12": binaries.elf()}
    wheel = make_wheel(tmp_path, libraries=libraries, requires=["other @ https://example.invalid/o.whl"])
    target = workshop(tmp_path, build={"bundle": ["libcudart"]}).target
    facts = read_wheel(wheel)
    output = "\n".join([*rules.contents(facts, target), *rules.metadata(facts.requirements, False, target)])
    assert "bundles demo/libcudart.so.12, which must come from torch" in output
    assert "demo/a.so searches /build/lib" in output
    assert "requires other by URL" in output
    assert "no licence text" in output


def test_the_gate_holds_a_wheel_to_its_manylinux_tag(tmp_path):
    library = binaries.elf(binaries.fatbin(), versions=["GLIBC_2.34", "GLIBCXX_3.4.29"])
    facts = read_wheel(make_wheel(tmp_path, libraries={"demo/a.so": library}))
    output = "\n".join(rules.verdict(facts, workshop(tmp_path).target, Machine(glibc="2.40")))
    assert "[glibc]" in output
    assert "[glibcxx]" in output


def windows_wheel(directory, requirement):
    pip = [
        sys.executable,
        "-m",
        "pip",
        "download",
        "--quiet",
        "--no-deps",
        "--only-binary=:all:",
        "--dest",
        directory,
    ]
    subprocess.run([*pip, "--platform=win_amd64", "--python-version=3.11", requirement], check=True)
    return next(directory.glob("*.whl"))


@pytest.mark.index
def test_a_real_windows_torch_extension_is_repaired_and_stamped_the_same_twice(tmp_path):
    raw = windows_wheel(tmp_path / "raw", "torchvision==0.24.1")
    shops = [
        workshop(tmp_path / each, "win_amd64", "2.9.1", name="torchvision", version="0.24.1") for each in "ab"
    ]
    wheel, again = (finish(raw, context) for context in shops)
    assert wheel.name == "torchvision-0.24.1+cu128torch2.9-cp311-cp311-win_amd64.whl"
    assert sha256_of(wheel) == sha256_of(again)
    facts, target = read_wheel(wheel), shops[0].target
    assert {each.path for each in facts.libraries} == {each.path for each in read_wheel(raw).libraries}
    assert list(rules.contents(facts, target)) == []
    assert "no device code" in next(rules.device_code(facts, tmp_path, target, {}))
    assert any("c10.dll" in problem for problem in rules.needed_libraries(facts, target, []))


@pytest.mark.index
def test_the_gate_reads_device_code_in_a_real_windows_wheel(tmp_path):
    raw = windows_wheel(tmp_path / "raw", "bitsandbytes==0.50.2")
    facts, tree = read_wheel(raw), unpack(raw, tmp_path / "tree")
    library = next(each for each in facts.libraries if each.fatbins)
    facts, (held,) = replace(facts, libraries=(library,)), library.fatbins
    exact = ";".join(arch.dotted + "+PTX" * (arch in held.ptx) for arch in held.cubin)
    fatbin_units = rules.units_by_fatbin([("kernels.cu", tree / library.path)])

    def problems(arch, fatbin_units):
        return list(
            rules.device_code(facts, tree, workshop(tmp_path, "win_amd64", arch=arch).target, fatbin_units)
        )

    assert problems(exact, fatbin_units) == []
    assert "not cubin for sm_86 and PTX for sm_86" in problems("8.6+PTX", fatbin_units)[0]
    assert "not compiled in this build" in problems(exact, {})[0]
