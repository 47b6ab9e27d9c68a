"""The same text as different editors and shells save it."""

SAVINGS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "utf-16-unmarked": lambda text: text.encode("utf-16-le"),
    "utf-32": lambda text: text.encode("utf-32"),
    "no-last-newline": lambda text: text.rstrip("\n").encode(),
    "spaces-at-line-ends": lambda text: text.replace("\n", "  \n").encode(),
    "comments-and-blank-lines": lambda text: ("# café\n\n" + text.replace("\n", "\n\n# note\n")).encode(),
}
