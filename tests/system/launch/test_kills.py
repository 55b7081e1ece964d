"""Kills a rank or mpiexec at seeded random moments, $KILLS times, and looks for hangs and leftovers."""

import os
import random
import signal
import time
import unittest
from pathlib import Path

from harness import ACTOR, MPIEXEC, LaunchTest

RANKS = 3
ROUTES = [
    {},
    {"WEFT_SHM": "0", "FI_PROVIDER": "tcp"},
    {"WEFT_SHM": "0", "FI_PROVIDER": "shm"},
    {"WEFT_NODE_SIZE": "2", "FI_PROVIDER": "tcp"},
]


def shared_files(pids):
    return [file for pid in pids for file in Path("/dev/shm").glob(f"{pid}:*")]


class Kills(LaunchTest):
    def find_ranks(self, launcher):
        """mpiexec forks them in order."""
        children = Path(f"/proc/{launcher}/task/{launcher}/children").read_text().split()
        return len(children) == RANKS and dict(enumerate(map(int, children)))

    def kill_once(self, seed):
        """Returns how long the job took to end, and whether it had exchanged its first messages."""
        chance = random.Random(seed)
        env = ROUTES[seed % len(ROUTES)] | {"TMPDIR": str(self.scratch)}
        process = self.start(MPIEXEC, "--bind-to", "none", "--timeout", 60, "-n", RANKS, ACTOR, "churn", env=env)
        ranks = self.wait_until(lambda: self.find_ranks(process.pid), "the ranks had started")
        if is_late := chance.random() < 0.5:
            process.stdout.readline()
            time.sleep(chance.uniform(0, 0.05))
        else:
            time.sleep(chance.uniform(0, 0.4 if "FI_PROVIDER" in env else 0.01))

        victim = chance.choice([*range(RANKS), "mpiexec"])
        start = time.monotonic()
        os.kill(ranks.get(victim, process.pid), signal.SIGKILL)
        result = self.finish(process, None)
        self.assert_nothing_left()
        duration = time.monotonic() - start

        if victim != "mpiexec":
            self.assertEqual(result.returncode, 137, result.stderr)
            self.assert_one_message(result, f"rank {victim} on .*: killed by SIGKILL")
        files = shared_files(ranks.values())
        for file in files:
            file.unlink()
        self.assertEqual(files + list(self.scratch.iterdir()), [])
        return duration, is_late or bool(result.stdout)

    def test_a_kill_just_as_libfabric_makes_its_file(self):
        for victim in (0, "mpiexec"):
            process = self.start(MPIEXEC, "--timeout", 20, "-n", RANKS, ACTOR, "churn", env=ROUTES[2])
            ranks = self.wait_until(lambda pid=process.pid: self.find_ranks(pid), "the ranks had started")
            while process.poll() is None and not shared_files([ranks[0]]):
                pass
            os.kill(ranks.get(victim, process.pid), signal.SIGKILL)
            self.finish(process, None)
            self.assert_nothing_left()
            self.assertEqual(shared_files(ranks.values()), [])

    def test_kills(self):
        endings = []
        for seed in range(int(os.environ.get("KILLS", 8))):
            with self.subTest(seed=seed):
                endings.append(self.kill_once(seed))
        early = sum(not had_started for _, had_started in endings)
        slowest = max(duration for duration, _ in endings)
        print(f"{len(endings)} jobs ended cleanly, {early} of them during start-up, the slowest after {slowest:.2f} s")


if __name__ == "__main__":
    unittest.main()
