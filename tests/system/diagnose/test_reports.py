"""What diagnosis must find on every route, and across nodes."""

import os
import unittest

from stage import IMPATIENT, STRICT, SceneTest, place, together

HANGS, MISTAKES, TIMED = (f"system/diagnose/{program}" for program in ("hangs", "mistakes", "timed"))
RECEIVE = f"MPI_Recv at {place('hangs', 'receive')}"
ALL_ROUND = "each rank waits for the next: 0 -> 1 -> 2 -> 3 -> 0\n"

DEADLOCKS = {
    "long_sends": [
        ALL_ROUND,
        f"rank 3: MPI_Send at {place('hangs', 'long_send')}, waiting for rank 0 to receive tag 3 on MPI_COMM_WORLD",
    ],
    "wrong_tag": [
        "Rank 0 has left MPI, but rank 1 still waits for it.",
        "ranks 0, 2-3: MPI_Finalize",
        f"rank 1: {RECEIVE}, waiting for tag 8 from rank 0 on MPI_COMM_WORLD",
        "rank 1 waits for tag 8 from rank 0, and holds one from it with tag 7",
    ],
    "many_calls": [
        "next: 0 -> 1 -> 0\n",
        "rank 0: MPI_Sendrecv at…tag 2 from rank 1 on twin",
        "rank 1: MPI_Probe at…tag 1 from rank 0 on MPI_COMM_WORLD",
        "rank 2: MPI_Waitany at…any tag from any rank…\n…and for rank 3 to receive tag 4",
        "rank 3: MPI_Wait at…to take part on twin",
        "holds one from rank 0 with tag 1, but on twin",
    ],
    "collective": [
        "The cycle… 3 -> 0",
        f"rank…: MPI_Barrier at {place('hangs', 'barrier')}, waiting for…rank 3…on MPI_COMM_WORLD",
        f"rank 3: {RECEIVE}",
    ],
    "fence": [f"rank…: MPI_Win_fence at {place('hangs', 'fence')}, waiting for…rank 3…on halo", f"rank 3: {RECEIVE}"],
    "locks": [ALL_ROUND, "rank 2: MPI_…lock…from rank 3 on halo"],
    "exposure": [ALL_ROUND, f"rank 1: MPI_Win_wait at {place('hangs', 'wait')}…MPI_Win_complete from rank 2 on halo"],
    "all_threads": ["rank 2: MPI_Probe at…tag 5 from rank 3", f"rank 2: {RECEIVE}, waiting for tag 6 from rank 1"],
}

DISAGREEMENTS = {
    "other_call": ["the call of", "rank 2 calls MPI_Allreduce", "calls MPI_Barrier"],
    "other_root": ["the root of", f"MPI_Bcast at {place('mistakes', 'bcast')}", "rank 2…with root 1", "with root 0"],
    "other_operation": ["the operation of", "rank 2 calls MPI_Iallreduce…with MPI_MAX", "with MPI_SUM"],
    "other_size": ["the size of", "rank 2 calls MPI_Bcast…with 3 x MPI_INT", "with 2 x MPI_INT"],
    "other_type": ["the type signature of", "rank 0 calls MPI_Gatherv…1 x MPI_INT", "rank 2…with 1 x MPI_FLOAT"],
}

FINDINGS = [
    "rank 0 sent 2 x MPI_INT with tag 1 on MPI_COMM_WORLD, in MPI_Send at…\n"
    f"  rank 3 receives it as 2 x MPI_FLOAT, in MPI_Recv at {place('mistakes', 'floats')}",
    f"send buffer was changed in flight on rank 1\n…MPI_Isend at {place('mistakes', 'changed')}, and before MPI_Wait",
    f"overlap on rank 2\n…{place('mistakes', 'second')}…pending MPI_Irecv at {place('mistakes', 'first')}",
    f"relies on sends being buffered…\n…{ALL_ROUND}  rank 0: MPI_Send at {place('mistakes', 'unsafe')}",
    "ranks 0-3 leaked 2 datatypes from MPI_Type_contiguous",
    f"ranks 0-3 leaked 1 communicator from MPI_Comm_dup at {place('mistakes', 'dup')}",
    "ranks 1, 3 leaked 1 memory block from MPI_Alloc_mem",
    "rank 2 leaked 1 request from MPI_Irecv",
    "rank 3 never received the message with tag 7 (3 x MPI_INT) that rank 1 sent with MPI_Send",
]

# Calls and bytes, of all ranks together.
TOUR = {
    "MPI_Sendrecv": (12, 12 * (8 + 8)),
    "MPI_Send": (4, 4 << 20),
    "MPI_Wait": (4, 0),
    "MPI_Bcast": (4, 4 * 20),
    "MPI_Reduce_scatter": (4, 4 * 40),
    "MPI_Neighbor_alltoall": (4, 6 * 8),
}


class Reports(SceneTest):
    def assert_each_ends_the_job(self, program, scenes, heading, env, speakers=1):
        for scene, result in together(lambda scene: self.play(program, scene, env=env, status=None), scenes):
            with self.subTest(scene):
                self.assert_few_messages(result, heading, speakers)
                self.assert_says(result.stderr, *scenes[scene])
                self.assertNotIn(result.returncode, (0, 124))

    def test_each_kind_of_deadlock(self):
        self.assert_each_ends_the_job(HANGS, DEADLOCKS, "deadlock: every rank is blocked", IMPATIENT)

    def test_collectives_that_disagree(self):
        speakers = 2 if os.environ.get("TEST_LAUNCHER") else 1  # the odd rank and its neighbour both find it
        self.assert_each_ends_the_job(MISTAKES, DISAGREEMENTS, "check: the ranks disagree", STRICT, speakers)

    def test_jobs_that_go_on(self):
        jobs = {
            (MISTAKES, "survivable"): FINDINGS,
            (HANGS, "computing"): [],
            (HANGS, "live_threads"): [],
        }
        for job, result in together(lambda job: self.play(*job, env=STRICT), jobs):
            with self.subTest(job):
                self.assert_says(result.stderr, *jobs[job])
                self.assertEqual(result.stderr.count("weft: "), len(jobs[job]), result.stderr)
                self.assertEqual(result.stdout, "finished\n")

    def test_a_notice_to_a_rank_that_has_ended_holds_nobody_up(self):
        self.assertNotIn("weft: ", self.play(HANGS, "staggered_end", env=IMPATIENT).stderr)

    def test_the_trace_and_the_profile(self):
        profile = self.play(TIMED, "tour", env={"WEFT_TRACE": "run.json", "WEFT_PROFILE": "1"}).stderr
        events = self.read_timeline("run.json")["traceEvents"]

        rows = {row[0]: row[1:] for row in map(str.split, profile.splitlines())}
        for name, (calls, size) in TOUR.items():
            slices = [event for event in events if event["name"] == name]
            self.assertCountEqual([event["pid"] for event in slices], [0, 1, 2, 3] * (calls // 4), name)
            self.assertEqual(sum(event["args"].get("bytes", 0) for event in slices), size, name)
            self.assertEqual(rows[name][:2], [str(calls), str(size)], name)
        self.assertEqual(rows["MPI_Irecv"][:2], ["4", str(4 << 20)])
        self.assert_says(profile, "profile of 4 ranks", "Outside MPI: …s on rank 2\n", "Imbalance: …% longer")

        arrows = self.arrows(events)
        ring = [(rank, (rank + 1) % 4, tag) for rank in range(4) for tag in (1, 1, 1, 2)]
        self.assertCountEqual([(tail["pid"], head["pid"], head["args"]["tag"]) for tail, head in arrows], ring)
        for tail, head in arrows:  # the clocks are 100 s apart
            self.assertLess(abs(head["ts"] - tail["ts"]), 20e6)


if __name__ == "__main__":
    unittest.main()
