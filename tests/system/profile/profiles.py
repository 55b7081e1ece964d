"""Reads the profiles that jobs print."""

import re
from pathlib import Path

from stage import SceneTest

SLOW = "system/profile/slow"
ON = {"WEFT_PROFILE": "1"}
SITE = re.compile(r"^ +(\d+) +(-|[\d.]+ \w+) +([\d.]+) +([\d.]+)  (-|\w+ ?\w*) +MPI_\w+ at (\S+)$", re.MULTILINE)


def line_of(word, source="slow.c"):
    lines = (Path(__file__).parent / source).read_text().splitlines()
    [number] = [number for number, line in enumerate(lines, 1) if f"@{word} " in line]
    return f"{source}:{number}"


class ProfileTest(SceneTest):
    def site(self, text, *where):
        rows = {row[-1]: row for row in SITE.findall(text)}
        self.assertIn(line_of(*where), rows, text)
        calls, each, time, waiting, late, _ = rows[line_of(*where)]
        return {"calls": int(calls), "each": each, "time": float(time), "waiting": float(waiting), "late": late}

    def function(self, text, name):
        """Its calls and bytes."""
        [row] = [row for row in map(str.split, text.splitlines()) if row[0] == name]
        return int(row[1]), int(row[2])
