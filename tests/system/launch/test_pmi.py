"""Ranks under a launcher that gives no more than Flux's RFC 13 promises. tests/cluster has the real ones."""

import contextlib
import socket
import threading
import time
import unittest

from harness import ACTOR, LaunchTest, column


class Launcher:
    """It shows a value only after a barrier, takes each key once, and writes its answers in two parts."""

    def __init__(self, size, mapping):
        self.size, self.offered, self.shown = size, {}, {"PMI_process_mapping": mapping}
        self.waiting, self.aborts, self.gets_at_barriers = [], [], 0
        self.lock = threading.Lock()

    def serve(self, line):
        with line, contextlib.suppress(ConnectionError):
            while request := line.recv(1024).decode():  # as Slurm, it takes what one read brings for one request
                fields = dict(pair.split("=", 1) for pair in request.split())
                with self.lock:
                    self.reply(line, self.answer(line, **fields))
                time.sleep(0.001)

    def reply(self, line, answer):
        if answer:
            line.sendall(f"extra=1  cmd={answer}".encode())
            line.sendall(b"\n")

    def answer(self, line, cmd, key=None, value=None, exitcode=None, **others):
        if cmd == "put":
            is_sound = key not in self.offered and len(key) < 64
            self.offered[key] = value
            return f"put_result rc={int(not is_sound)}"
        if cmd == "get":
            self.gets_at_barriers += line in self.waiting
            return f"get_result value={self.shown[key]}" if key in self.shown else "get_result rc=-1 msg=not found"
        if cmd == "barrier_in":
            self.waiting.append(line)
            if len(self.waiting) == self.size:
                self.shown |= self.offered
                while self.waiting:
                    self.reply(self.waiting.pop(), "barrier_out")
        if cmd == "abort":
            self.aborts.append(exitcode)
        return {
            "init": "response_to_init rc=0",
            "get_my_kvsname": f"my_kvsname kvsname=job{id(self)}",
            "get_appnum": "appnum appnum=2",
            "get_universe_size": "universe_size size=-1",
            "finalize": "finalize_ack",
        }.get(cmd)


class Pmi(LaunchTest):
    def start_job(self, size, *arguments, mapping="", env=None):
        self.launcher, self.lines, ranks = Launcher(size, mapping), [], []
        for rank in range(size):
            ours, theirs = socket.socketpair()
            self.lines.append(ours)
            threading.Thread(target=self.launcher.serve, args=[ours], daemon=True).start()
            place = {"PMI_FD": str(theirs.fileno()), "PMI_RANK": str(rank), "PMI_SIZE": str(size), "FI_PROVIDER": "tcp"}
            with theirs:
                ranks.append(self.start(ACTOR, *arguments, env=place | (env or {}), pass_fds=[theirs.fileno()]))
        return ranks

    def run_job(self, *arguments, status=0, **options):
        return "".join(self.finish(rank, status).stdout for rank in self.start_job(*arguments, **options))

    def test_hosts_are_found_with_a_map_or_without(self):
        for mapping, sizes in (("", "3 3 3"), ("(vector,(0,2,1))", "2 1 2")):
            with self.subTest(mapping):
                out = self.run_job(3, "describe", mapping=mapping)
                self.assertEqual([column(out, "node_size"), column(out, "app")], [sizes, "2 2 2"])
                self.assertEqual(column(out, "universe"), "-1 -1 -1")

    def test_an_address_can_be_fetched_while_a_barrier_holds(self):
        ranks = self.start_job(3, "late-send", mapping="(vector,(0,3,1))")
        self.assertEqual(ranks[0].stdout.readline(), "finalising\n")
        self.wait_until(lambda: self.lines[0] in self.launcher.waiting, "rank 0 was at the barrier")
        for rank in reversed(ranks):
            self.finish(rank, 0)
        self.assertGreater(self.launcher.gets_at_barriers, 0)

    def test_the_variables_of_an_outer_pmix_launcher_are_ignored(self):
        self.assertEqual(self.run_job(2, "count", env={"PMIX_NAMESPACE": "outer", "PMIX_RANK": "0"}), "size=2\n" * 2)

    def test_a_job_of_one_can_spawn(self):
        self.assertEqual(column(self.run_job(1, "spawn"), "size"), "2 2")

    def test_an_abort_carries_its_code(self):
        self.run_job(2, "all-abort", status=5)
        self.assertEqual(self.launcher.aborts, ["5", "5"])


if __name__ == "__main__":
    unittest.main()
