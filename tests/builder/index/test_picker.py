"""The picker page, in Chromium."""

import itertools
import shlex

import pytest
from playwright.sync_api import sync_playwright

from cuwheel.fit.choose import choose
from cuwheel.machine.model import Machine
from cuwheel.manifest.load import load_manifest
from cuwheel.variants.arch import Arch
from scripts.ci_tools import BROWSERS
from tests.support.dists import LINUX_312, add_wheel
from tests.support.environments import make_env
from tests.support.programs import require
from tests.support.wheels import THIS_TAG

HOSTILE = "</script><img src=x onerror=alert(1)><b>bold</b> &amp; <!--"
SHOWN = """() => [...document.querySelectorAll(".wheel")].map((wheel) => ({
    file: wheel.querySelector(".file").textContent,
    level: wheel.dataset.level,
    first: wheel.parentElement.className === "best",
    reasons: [...wheel.querySelectorAll("li")].map((reason) => reason.textContent),
}))"""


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

    def open_():
        assert cli("index", dist, "--out", dist.with_name("site")).status == 0
        page.goto(f"{host}/site/")
        return page

    yield open_
    context.close()
    assert not errors


def pick(page, **choices):
    for name, value in choices.items():
        page.select_option(f"#{name}", value)


def test_the_page_gives_the_judges_answers(open_page, dist):
    add_wheel(dist, tag=LINUX_312, torch="2.7.0")
    add_wheel(dist, tag=LINUX_312, torch="2.11.0", cuda="13.0")
    add_wheel(dist, version="0.9", tag=LINUX_312, torch="2.7.0", cubin=["7.5", "12.0"], ptx=[])
    add_wheel(dist, tag="cp311-cp311-win_amd64")
    wheels = [entry.wheel for entry in load_manifest(dist).wheels]
    page, levels = open_page(), set()
    interpreters = [("linux_x86_64", "3.12"), ("linux_x86_64", "3.11"), ("win_amd64", "3.11")]
    torches = ["2.7.0+cu128", "2.11.0+cu128", "2.11.0+cu130", "2.11.0+cpu", "none"]

    for (system, python), torch, gpu in itertools.product(
        interpreters, torches, ["7.0", "7.5", "8.9", "12.0"]
    ):
        asked = {"system": system, "python": python, "torch": torch, "gpu": gpu}
        shown = page.evaluate(
            f"(asked) => {{ location.hash = new URLSearchParams(asked); restore(); return ({SHOWN})(); }}",
            asked,
        )

        choice = choose(wheels, Machine(platform=system, python=python, torch=torch, gpus=(Arch.parse(gpu),)))
        verdicts = {verdict.wheel.file: verdict for verdict in choice.ranked}
        assert len(shown) == len(wheels)
        for each in shown:
            verdict = verdicts[each["file"].rpartition("/")[2]]
            assert each["level"] == verdict.level, asked
            assert verdict.fits or each["reasons"][0] in [problem.message for problem in verdict.problems]
            assert not choice.best or each["first"] == (verdict is choice.best)
            levels.add(each["level"])
    assert levels == {"native", "jit", "no"}


def test_a_person_picks_a_machine_and_is_told_why_not(open_page, dist):
    add_wheel(dist, tag=LINUX_312, torch="2.7.0", commercial=False)
    page = open_page()
    assert page.inner_text(".package h2") == "demo runs natively"
    assert page.is_visible(".restricted")

    pick(page, gpu="7.5")
    page.reload()

    assert page.inner_text(".package h2") == "demo no wheel fits"
    assert "RTX 30 (8.6) or newer" in page.inner_text(".reasons")
    assert page.inner_text("#tally").endswith("0 of 1")
    assert not page.is_visible(".command")


@pytest.mark.parametrize("tool", ["cuwheel", "pip"])
def test_the_copied_command_installs_the_wheel(open_page, dist, cli, tmp_path, tool):
    add_wheel(dist, tag=THIS_TAG)
    page, env = open_page(), make_env(tmp_path / "env")

    page.get_by_label(f"Copy the {tool} command").click()
    page.get_by_text("Copied").wait_for()
    words = shlex.split(page.evaluate("navigator.clipboard.readText()"))

    if tool == "pip":
        env.pip(*words[3:], "--no-index")
    else:
        assert cli(*words[1:], "--python", env.python).status == 0
    assert env.installed() == {"demo": "1.0+cu128"}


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
