"""Reads src/api/summaries.txt, which says in a line what each procedure does."""

import re
from pathlib import Path

NOUNS = {
    "Comm": "a communicator",
    "Errhandler": "an error handler",
    "File": "a file",
    "Group": "a group",
    "Info": "an info object",
    "Message": "a message",
    "Op": "an operation",
    "Request": "a request",
    "Session": "a session",
    "Type": "a datatype",
    "Win": "a window",
    "category": "a category",
    "cvar": "a control variable",
    "cvars": "control variables",
    "enum": "an enumeration",
    "event": "an event type",
    "events": "event types",
    "pvar": "a performance variable",
    "pvars": "performance variables",
}

# A name that matches is a form of the one that its groups spell.
FORMS = {
    r"()I(\w+)": "is the nonblocking form of {}, which {}",
    r"(\w+?_)i(\w+)": "is the nonblocking form of {}, which {}",
    r"(\w+)()_init": "prepares a persistent request for {}, which {}",
    r"(\w+)()_begin": "begins a split {}, which {}",
    r"(\w+)()_end": "ends a split {}, which {}",
    r"(\w+)()_x": "is an old form, for large counts, of {}, which {}",
}


def read_summaries(root: Path) -> dict[str, str]:
    summaries = {}
    for line in (root / "src/api/summaries.txt").read_text().splitlines():
        if match := re.fullmatch(r"(\w*)(?:\{([\w,]+)\})?(\w*): (.+)", line):
            before, choices, after, text = match.groups("")
            nouns = NOUNS | ({"source": "a source of events"} if before == "T_" else {})
            for choice in choices.split(","):
                summaries[before + choice + after] = text.replace("@", nouns.get(choice, choice))
    return summaries


def summary_of(name: str, prefix: str, summaries: dict[str, str]) -> str:
    if name in summaries:
        return summaries[name]
    for pattern, text in FORMS.items():
        plain = "".join(match.groups()) if (match := re.fullmatch(pattern, name)) else ""
        plain = plain[:1].upper() + plain[1:]
        if plain in summaries:
            return text.format(prefix + plain, summaries[plain])
    raise SystemExit(f"src/api/summaries.txt does not say what {prefix}{name} does. Add a line for it.")
