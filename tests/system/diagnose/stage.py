"""Plays scenes on the route $ROUTE, and reads the timelines that they leave."""

import json
import os
import re
import signal
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

from harness import BUILD, SOURCE, LaunchTest

ROUTE = os.environ["ROUTE"]
IMPATIENT = {"WEFT_DEADLOCK_TIMEOUT": "0"}
STRICT = IMPATIENT | {"WEFT_CHECK": "1"}
JOBS_AT_ONCE = 5  # a job spends most of its time waiting for libfabric to load


def place(program, word, suffix="c"):
    """Where the comment `@word` is in a program of this folder, as a report names it."""
    lines = (SOURCE / f"tests/system/diagnose/{program}.{suffix}").read_text().splitlines()
    [number] = [number for number, line in enumerate(lines, 1) if f"@{word} " in line]
    return f"{program}.{suffix}:{number}"


def pattern_of(phrase):
    """In a phrase, `…` stands for any part of a line."""
    return ".*".join(map(re.escape, phrase.split("…")))


def together(function, items):
    with ThreadPoolExecutor(JOBS_AT_ONCE) as pool:
        return zip(items, list(pool.map(function, items)), strict=True)


class SceneTest(LaunchTest):
    def begin(self, program, *arguments, ranks=4, options=(), **more):
        """`program` is a path in the tests' build tree."""
        launcher = [SOURCE / "tests/support/on-route", BUILD / "bin", ROUTE, ranks, *options]
        return self.start(*launcher, BUILD / "tests" / program, *arguments, **more)

    def play(self, *arguments, status=0, **more):
        return self.finish(self.begin(*arguments, **more), status, stdin="")

    def read_until(self, process, phrase):
        """What a job has said up to the line that has the phrase."""
        text = ""
        while phrase not in text:
            line = process.stderr.readline()
            self.assertTrue(line, text)
            text += line
        return text

    def interrupt_after(self, process, phrase):
        """The same, of a job that is then still alive."""
        text = self.read_until(process, phrase)
        process.terminate()
        self.finish(process, 128 + signal.SIGTERM)
        return text

    def signal_until(self, process, *phrases):
        """Asks for reports until they have said all: in the first, a rank may not have got to its place, or be late."""
        done = threading.Event()

        def ask():
            process.send_signal(signal.SIGUSR1)
            while not done.wait(2):
                process.send_signal(signal.SIGUSR1)

        asker = threading.Thread(target=ask)
        asker.start()
        try:
            text = ""
            while not all(re.search(pattern_of(phrase), text) for phrase in phrases):
                line = process.stderr.readline()
                self.assertTrue(line, text)
                text += line
        finally:
            done.set()
            asker.join()

    def assert_says(self, text, *phrases):
        for phrase in phrases:
            self.assertRegex(text, pattern_of(phrase))

    def read_timeline(self, name):
        return json.loads((self.scratch / name).read_text(encoding="utf-8"))

    def arrows(self, events):
        """The pairs of tail and head. A viewer draws an arrow only if both lie in slices, and its id is a number."""
        ends = defaultdict(dict)
        for end in (event for event in events if event["ph"] in "sf"):
            self.assertRegex(end["id"], r"\A0x[0-9a-f]{1,16}\Z")
            self.assertNotIn(end["ph"], ends[end["id"]])
            ends[end["id"]][end["ph"]] = end
            track = [e for e in events if e["ph"] == "X" and (e["pid"], e["tid"]) == (end["pid"], end["tid"])]
            self.assertTrue(any(e["ts"] <= end["ts"] <= e["ts"] + e["dur"] + 1e-6 for e in track), end)
        return [(pair["s"], pair["f"]) for pair in ends.values()]
