"""What the tests of the launchers share. $BUILD is the build tree."""

import contextlib
import os
import signal
import subprocess
import tempfile
import time
import unittest
import uuid
from pathlib import Path

BUILD = Path(os.environ["BUILD"]).resolve()
SOURCE = Path(__file__).resolve().parents[3]
MPIEXEC = str(BUILD / "bin/mpiexec")
ACTOR = str(BUILD / "tests/system/launch/actor")
PATIENCE = 120  # seconds after which something counts as a hang; on-route's limit comes first, and says where


def records(text):
    """The actor's lines of name=value pairs, in order of rank."""
    lines = [dict(pair.split("=") for pair in line.split()) for line in text.splitlines() if "size=" in line]
    return sorted(lines, key=lambda record: int(record.get("rank", 0)))


def column(text, name):
    return " ".join(record[name] for record in records(text))


class LaunchTest(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.scratch = Path(scratch.name).resolve()
        self.mark = uuid.uuid4().hex
        self.addCleanup(self.end_own_processes)

    def start(self, *command, env=None, **options):
        outside = (
            "SLURM_JOB",
            "SLURM_CPUS",
            "PBS_",
            "LSB_",
            "PE_",
            "HYDRA_",
            "OMP_",
            "PYTHONUNBUFFERED",
            "MPIEXEC_",
            "WEFT_",
        )
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(outside)}
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        environment = inherited | {"TEST_MARK": self.mark} | (env or {})
        return subprocess.Popen(list(map(str, command)), env=environment, cwd=self.scratch, **streams | options)

    def finish(self, process, status, stdin=None):
        out, err = process.communicate(stdin, timeout=PATIENCE)
        if status is not None:
            self.assertEqual(process.returncode, status, f"{process.args}\n{out}\n{err}")
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    def command(self, *command, status=0, stdin="", **options):
        return self.finish(self.start(*command, **options), status, stdin)

    def mpiexec(self, *arguments, **options):
        return self.command(MPIEXEC, "--bind-to", "none", *arguments, **options)

    def write(self, name, content, mode=0o644):
        path = self.scratch / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        path.chmod(mode)
        return path

    def path_with_prterun(self):
        """For --show, which would otherwise take Hydra on a machine that has only that."""
        return f"{self.write('launchers/prterun', '', 0o755).parent}:{os.environ['PATH']}"

    def own_processes(self):
        """The living processes that descend from this test, with their environments."""
        found = {}
        for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
            with contextlib.suppress(OSError), open(f"/proc/{pid}/environ", "rb") as file:
                variables = file.read().decode(errors="replace").split("\0")
                if f"TEST_MARK={self.mark}" in variables:
                    found[pid] = variables
        return found

    def end_own_processes(self):
        for pid in self.own_processes():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def wait_until(self, condition, what):
        deadline = time.monotonic() + PATIENCE
        while not (result := condition()):
            self.assertLess(time.monotonic(), deadline, f"waited in vain until {what}")
            time.sleep(0.02)
        return result

    def assert_nothing_left(self):
        self.wait_until(lambda: not self.own_processes(), "all processes had ended")

    def assert_one_message(self, result, pattern):
        self.assertEqual(result.stderr.count("weft: "), 1, result.stderr)
        self.assertRegex(result.stderr, pattern)
        self.assertNotRegex(result.stderr, r"\[warn\]|Error handler invoked")

    def assert_few_messages(self, result, pattern, most):
        """For ranks that fail together under srun or prterun, where a second may speak before it is killed."""
        messages = result.stderr.split("weft: ")[1:]
        self.assertIn(len(messages), range(1, most + 1), result.stderr)
        for message in messages:
            self.assertRegex(message, pattern)
