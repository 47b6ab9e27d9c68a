"""Read the examples out of the manual's pages."""

import re
import shlex
from pathlib import Path

from markdown_it import MarkdownIt

DOCS = Path(__file__).parents[2] / "docs"


def blocks_in(text):
    tokens = MarkdownIt().parse(text.replace("\\\n", " "))
    return [(token.info, token.content) for token in tokens if token.type in ("fence", "code_block")]


def shell_lines(language, block):
    """Behind `$ ` where a block shows output, and behind RUN or CMD in a Dockerfile."""
    prompt = {"console": r"\$ ", "dockerfile": r"(?:RUN|CMD) (?:--\S+ )?"}.get(language, "")
    prompt = r"\$ " if re.search(r"^ *\$ ", block, re.MULTILINE) else prompt
    is_shell = language in ("", "sh", "console", "dockerfile")
    return re.findall(rf"^ *{prompt}(.+)", block, re.MULTILINE) if is_shell else []


def commands_in(text):
    for line in (line for block in blocks_in(text) for line in shell_lines(*block)):
        for command in re.split(r" (?:[>|]|&&) ", line):
            if match := re.fullmatch(r"(?:srun \S+ |\w+=\S+ )?cuwheel (.*)", command):
                yield shlex.split(match[1], comments=True)


def tutorial_files():
    """The files that the tutorial has its reader write, by name."""
    languages = {
        "cuda": "twice.cu",
        "python": "setup.py",
        "text": "requirements.txt",
        "yaml": "my_kernels.yaml",
    }
    blocks = blocks_in((DOCS / "tutorial.md").read_text())
    files = {languages[language]: block for language, block in blocks if language != "console"}
    return files | {"LICENSE": "Anyone may use this.\n"}
