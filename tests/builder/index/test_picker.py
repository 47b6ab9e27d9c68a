"""The picker page, in Chromium."""

import json
import os
import random
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pip
import pytest
import uv
from playwright.sync_api import sync_playwright

from cuwheel.fit.choose import choose
from cuwheel.machine.model import Machine
from cuwheel.manifest.load import load_manifest
from cuwheel.variants.arch import Arch
from scripts.ci_tools import BROWSERS
from tests.support.binaries import elf, fatbin, torch_extension
from tests.support.dists import LINUX_312, add_wheel
from tests.support.environments import make_env
from tests.support.programs import require
from tests.support.wheels import make_wheel

pytestmark = pytest.mark.integration

HOSTILE = "</script><img src=x onerror=alert(1)><b>bold</b> &amp; <!--"
OPTIONS = """() => Object.fromEntries(
    selects.map((each) => [each.name, [...each.options].map((option) => option.value)]))"""
SHOWN = """(machines) => machines.map((machine) => {
    history.replaceState(null, "", `#${new URLSearchParams(machine)}`);
    restore();
    const texts = (parent, query) => [...parent.querySelectorAll(query)].map((each) => each.textContent);
    return Object.fromEntries([...document.querySelectorAll(".package")].map((section) => [
        section.querySelector(".name").textContent,
        [...section.querySelectorAll(".wheel")].map((wheel) => [
            ...texts(wheel, ".file"), wheel.dataset.level, texts(wheel, ".cause"), texts(wheel, ".remedy"),
        ]),
    ]));
})"""


@pytest.fixture(scope="module")
def browser():
    program = require(*BROWSERS)
    # Chromium calls its maker whatever the page does, so it gets no way to reach another host.
    offline = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program, args=["--disable-gpu", "--disable-quic", *offline]
        )


@pytest.fixture
def dist(tmp_path):
    return tmp_path / "dist"


@pytest.fixture
def open_page(browser, cli, host, dist):
    """Write the site of `dist` and open it. An error in the page fails the test."""
    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
    page, errors = context.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))

    def open_(fragment="", *flags):
        assert cli("index", dist, "--out", dist.with_name("site"), *flags).status == 0
        page.goto(f"{host}/site/{fragment}")
        return page

    yield open_
    context.close()
    assert not errors


def pick(page, **choices):
    for name, value in choices.items():
        page.select_option(f"#{name}", value)


def add_wheels_of_every_kind(dist):
    def add(name, version="1.0", tag=LINUX_312, **more):
        add_wheel(dist, name, version, tag=tag, **more)

    add("demo", torch="2.7.0")
    add("demo", torch="2.11.0", cuda="13.0")
    add("demo", "0.9", torch="2.7.0", cubin=["7.5", "12.0"], ptx=[])
    add("demo", tag="cp311-cp311-win_amd64")
    add("plain", cuda="13.0", libraries={"plain/_C.so": elf(fatbin(isa="9.2", compression="zstd"))})
    add("plain", cuda="12.6", tag="cp310-abi3-manylinux_2_28_x86_64")
    add(
        "jetson",
        tag="cp312-cp312-manylinux_2_28_aarch64",
        libraries={"j/_C.so": elf(fatbin(["8.0"], []), machine=183)},
    )
    add("vision", torch="2.9.1", requires=["torch==2.9.1", "numpy", "rich; python_version < '3.12'"])
    add(
        "marked",
        tag="cp310-abi3-linux_x86_64",
        requires=["torch>=2.10; python_version > '3.12'"],
    )
    add("old_abi", torch="2.6.0", libraries={"old_abi/_C.so": torch_extension(cxx11abi=False)})
    add("future", torch="2.99.0", cuda="13.0")
    some = elf(fatbin(), fatbin(["9.0a"], []), needed=["libfoo.so.1"])
    add("optional", libraries={"optional/_C.so": some, "optional/plugins/libtorch_ops.so": torch_extension()})
    for_each_cuda = {"12.6": (["7.0"], "8.6"), "12.8": (["8.6"], "8.7"), "13.0": (["9.0"], "9.0")}
    family = {
        f"family/libfamily_cuda{cuda.replace('.', '')}.so": elf(
            fatbin(archs, archs, isa=isa), needed=[f"libcudart.so.{cuda[:2]}"]
        )
        for cuda, (archs, isa) in for_each_cuda.items()
    }
    add("family", libraries=family)


def as_shown(file, level, problems):
    remedies = dict.fromkeys(line for each in problems for line in each["fix"].split("\n"))
    return [file, level, [each["message"] for each in problems], list(remedies)]


def test_the_page_gives_doctors_verdicts_causes_remedies_and_order(open_page, dist, cli, tmp_path):
    add_wheels_of_every_kind(dist)
    wheels = [entry.wheel for entry in load_manifest(dist).wheels]
    page, seeded, seen = open_page(), random.Random(0), set()
    options = page.evaluate(OPTIONS)
    # Most machines that are offered are refused for their system or Python alone.
    likely = {"system": ["linux_x86_64"], "python": ["3.12"], "torch": [*options["torch"][:6], "none"]}
    machines = [
        {name: seeded.choice(seeded.choice([likely.get(name, some), some])) for name, some in options.items()}
        for _ in range(int(os.environ.get("CUWHEEL_TEST_MACHINES", 400)))
    ]

    for asked, shown in zip(machines, page.evaluate(SHOWN, machines), strict=True):
        described = {"platform": asked["system"], "python": asked["python"], "torch": asked["torch"]}
        machine = Machine(**described, gpus=(Arch.parse(asked["gpu"]),), driver_cuda=asked["driver"])
        for name, rows in shown.items():
            ranked = [
                each.as_json() for each in choose((e for e in wheels if e.name == name), machine).ranked
            ]
            assert rows == [as_shown(each["file"], each["verdict"], each["problems"]) for each in ranked], (
                asked
            )
            seen |= {each["verdict"] for each in ranked} | {
                e["code"] for one in ranked for e in one["problems"]
            }
        assert sum(map(len, shown.values())) == len(wheels)
    assert seen >= {"native", "jit", "partial", "ok", "no", "platform", "python-tag", "gpu-arch", "driver"}
    assert seen >= {"torch-missing", "torch-cpu", "torch-version", "cuda-major", "library-missing"}

    file = tmp_path / "machine.json"
    file.write_text(json.dumps(described | {"gpus": [asked["gpu"]], "driver_cuda": asked["driver"]}))
    report = json.loads(cli("doctor", *dist.glob("*/*.whl"), "--machine", file, "--json").out)
    assert sorted(row for rows in shown.values() for row in rows) == sorted(
        as_shown(each["file"], each["verdict"], each["problems"]) for each in report["wheels"]
    )


def test_a_person_picks_a_machine_and_is_told_every_cause_and_what_to_do(open_page, dist):
    add_wheel(dist, "gsplat", tag=LINUX_312, torch="2.7.0", commercial=False)
    page = open_page()
    assert page.inner_text(".package h2") == "gsplat runs natively"
    assert page.is_visible(".restricted")

    pick(page, gpu="7.5", torch="2.8.0+cu128")
    page.reload()

    assert page.inner_text(".package h2") == "gsplat no wheel fits"
    assert page.locator(".problem").count() == 2
    assert "RTX 30 (8.6) or newer" in page.inner_text(".reasons")
    build = "cuwheel build gsplat==1.0 --python 3.12 --torch 2.8.0 --cuda 12.8"
    assert page.locator(".remedy code").all_inner_texts() == [f"{build} --arch 7.5+PTX"]
    assert page.inner_text("#tally").endswith("0 of 1")
    assert not page.is_visible(".command")

    pick(page, gpu="8.6")  # Only now would the wheel fit beside another torch.
    assert page.locator(".remedy code").all_inner_texts() == [
        build,
        "cuwheel doctor --fix --torch 2.7.1+cu126",
    ]


def test_a_command_holds_the_bounds_of_dependencies_and_a_missing_one_counts(open_page, dist):
    add_wheel(dist, "app", tag=LINUX_312, cubin=["7.5", "8.6"], requires=["plugin", "core<2"])
    add_wheel(dist, "plugin", "2.0", tag=LINUX_312, cubin=["7.5", "8.6"], requires=["core>=2"])
    add_wheel(dist, "plugin", "1.0", tag=LINUX_312, cubin=["7.5", "8.6"], requires=["core"])
    add_wheel(dist, "core", "2.0", tag=LINUX_312, cubin=["7.5", "8.6"])
    add_wheel(dist, "core", "1.0", tag=LINUX_312)
    page = open_page("#package=app")

    command = page.locator(".command pre").first.inner_text()
    assert re.findall(r"/(\w+-[\d.]+)%2B", command) == ["app-1.0", "plugin-1.0", "core-1.0"]

    pick(page, gpu="7.5")
    assert page.inner_text(".package h2") == "app no wheel fits"
    assert "It needs core<2" in page.inner_text(".reasons")
    assert not page.is_visible(".command")


def test_a_newcomer_is_told_first_what_to_do_and_which_python_would_serve(open_page, dist, tmp_path):
    add_wheel(dist, tag=LINUX_312)
    page = open_page("#python=3.13")

    assert page.inner_text("#tally").endswith("0 of 1. With Python 3.12, it would be 1.")
    assert all(
        words in page.inner_text("header") for words in ("Activate your environment", "install it from")
    )
    _, *arguments = shlex.split(page.text_content(".help pre"))
    done = subprocess.run([make_env(tmp_path / "env").python, *arguments], capture_output=True, text=True)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "torch not installed")


def test_a_patch_release_and_the_driver_can_be_chosen(open_page, dist):
    add_wheel(dist, "vision", tag=LINUX_312, torch="2.9.0", requires=["torch==2.9.1"])
    add_wheel(dist, "solver", tag=LINUX_312, cuda="13.0", libraries={"s/_C.so": elf(fatbin(isa="9.0"))})
    page = open_page()

    pick(page, torch="2.9.1+cu128")
    assert page.locator(".package h2").all_inner_texts() == ["solver runs natively", "vision runs natively"]
    pick(page, torch="2.9.0+cu128", driver="12.8")
    assert page.inner_text("#tally").endswith("0 of 2")
    assert "Update the NVIDIA driver to 580 or newer." in page.inner_text("#packages")


@pytest.mark.parametrize("tool", ["cuwheel", "pip", "uv"])
def test_a_copied_command_installs_the_wheel_shown_into_the_active_environment(
    open_page, dist, tmp_path, tool
):
    """Here, with no GPU, cuwheel itself would choose version 2.0."""
    add_wheel(dist, version="2.0")
    add_wheel(dist, version="1.0", cubin=["7.5"], requires=["helper", "absent; os_name == 'none'"])
    add_wheel(dist, "helper", cubin=["7.5"], requires=["torch==2.9.1" if tool != "cuwheel" else "demo"])
    page, env = open_page(), make_env(tmp_path / "env")
    env.pip("install", "--no-index", make_wheel(tmp_path, "torch", "2.9.0", tag="py3-none-any", libraries={}))
    earlier = make_wheel(tmp_path / "old", "helper", "1.0+cu128", libraries={}, files={"helper/old": ""})
    env.pip("install", "--no-index", earlier)
    (env.site / "pip").symlink_to(Path(pip.__file__).parent)
    pick(page, python=f"3.{sys.version_info.minor}", torch="2.9.1+cu128", gpu="7.5")
    section = page.locator(".package", has=page.get_by_role("heading", name="demo"))
    assert section.locator(".best .file").inner_text().startswith("demo-1.0+cu128-")

    section.get_by_label(f"Copy the {tool} command").click()
    page.get_by_text("Copied").wait_for()
    command = page.evaluate("navigator.clipboard.readText()")
    tools = os.pathsep.join(
        [str(Path(sys.executable).parent), str(Path(uv.find_uv_bin()).parent), os.defpath]
    )
    variables = os.environ | {"PATH": tools, "UV_NO_CACHE": "1", "UV_NO_CONFIG": "1", "PIP_NO_INDEX": "1"}
    script = f". '{env.scripts}/activate' && {command}"
    done = subprocess.run(["bash", "-c", script], env=variables, cwd=tmp_path, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    assert env.installed() == {"demo": "1.0+cu128", "helper": "1.0+cu128", "torch": "2.9.0"}
    assert not (env.site / "helper/old").exists()


def test_a_sites_url_stays_text_in_a_command(open_page, dist, host):
    add_wheel(dist, requires=["numpy<2"])
    page = open_page()
    dist.with_name("site").rename(dist.with_name("$(id)!"))
    page.goto(f"{host}/$(id)!/")

    assert f'"{host}/%24(id)%21/wheels/' in page.locator(".command pre").first.inner_text()
    assert "It also requires numpy<2." in page.inner_text(".requires")


def test_a_link_is_read_or_the_page_says_so(open_page, dist):
    add_wheel(dist, tag=LINUX_312, torch="2.7.0")

    page = open_page("#system=linux_x86_64&python=3.9&torch=2.8.0+cu126&gpu=7.5")

    assert (page.input_value("#torch"), page.input_value("#gpu")) == ("2.8.0+cu126", "7.5")
    assert page.inner_text("#notice") == """The link's Python "3.9" is not offered, so this shows 3.12."""
    pick(page, python="3.11")
    assert not page.is_visible("#notice")


def test_many_packages_are_a_short_list_with_a_filter_and_a_link_to_each(open_page, dist):
    for name in ["flash_attn", "flash_attn_3", *(f"other{number}" for number in range(6))]:
        add_wheel(dist, name, tag=LINUX_312)
    page = open_page()
    assert (page.locator(".package").count(), page.locator(".package[open]").count()) == (8, 0)

    page.focus("#filter")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    pick(page, gpu="8.9")
    link = page.locator(".package[open] .link").evaluate("(link) => link.href")
    for spelling in ("flash_attn", "Flash-Attn"):
        page.fill("#filter", spelling)
        assert page.locator(".name").all_inner_texts() == ["flash_attn", "flash_attn_3"]
    page.fill("#filter", "zzz")
    assert page.inner_text("#tally") == 'No package here has "zzz" in its name.'

    page.goto("about:blank")
    page.goto(link)
    assert (page.input_value("#gpu"), page.locator(".name").first.inner_text()) == ("8.9", "flash_attn")


def test_a_site_without_windows_wheels_says_so_in_plain_words(open_page, dist):
    add_wheel(dist, tag=LINUX_312)

    page = open_page("#system=win_amd64", "--title", HOSTILE)

    assert page.title() == page.inner_text("h1") == HOSTILE
    assert page.inner_text("#tally") == "This site has no wheels for Windows x64."
    assert page.inner_text(".cause") == "It is built for Linux x86-64, and this machine is Windows x64."


def test_an_index_page_fits_a_phone_and_leads_back(open_page, dist):
    add_wheel(dist, "diff_gaussian_rasterization", torch="2.11.0", cuda="13.0")
    page = open_page()
    page.set_viewport_size({"width": 320, "height": 640})

    page.get_by_role("link", name="cu130-torch2.11", exact=True).click()
    page.get_by_role("link", name="diff-gaussian-rasterization").click()
    assert page.inner_text("h1") == "cu130-torch2.11/diff-gaussian-rasterization"
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    page.get_by_role("link", name="Pick a wheel").click()

    page.wait_for_selector(".package")
    assert page.title() == "Prebuilt CUDA wheels"


def test_markup_in_a_wheel_stays_text(open_page, dist):
    add_wheel(dist, metadata={"Summary": HOSTILE, "License-Expression": HOSTILE})

    page = open_page()

    assert page.inner_text(".summary") == HOSTILE
    assert HOSTILE in page.inner_text(".about")
    assert page.locator("img, b").count() == 0


def test_nothing_overflows_a_phone(open_page, dist):
    add_wheel(dist, "diff_gaussian_rasterization", torch="2.11.0", cuda="13.0")
    page = open_page()

    page.set_viewport_size({"width": 320, "height": 640})
    page.click(".help summary")

    assert page.is_visible(".command")
    assert page.evaluate("document.documentElement.scrollWidth") == 320
