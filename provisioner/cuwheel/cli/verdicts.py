"""Print verdicts."""

from cuwheel.cli.output import say
from cuwheel.fit.verdict import Verdict
from cuwheel.fit.words import details, headline

_COLOURS = {"native": "green", "jit": "green", "ok": "green", "partial": "yellow", "no": "red"}


def show_verdict(verdict: Verdict) -> None:
    say(headline(verdict), _COLOURS[verdict.level])
    if text := details(verdict):
        say(text)
