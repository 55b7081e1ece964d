"""Sessions are local, and a process that finalises loses nothing that another still needs."""

import unittest

from stage import SceneTest, together

SESSIONS = [
    "two_finish_before_the_third_begins",
    "the_third_never_uses_mpi",
    "one_begins_late",
    "each_has_sessions_at_other_times",
    "all_talk_before_during_and_after_the_world",
    "exits_at_once_after_finalising",
    "a_freed_send_outlives_its_session",
    "threads_are_refused_beside_a_call",
    "threads_are_granted_to_the_one_caller",
]
CONNECTED = {"child_finalises_first": 2, "parent_finalises_first": 2, "freed_receive_is_filled": 2, "farm": 11}


class Lives(SceneTest):
    def assert_all_finish(self, program, ranks, processes_by_scene):
        def play(scene):
            return self.play(f"system/processes/{program}", scene, ranks=ranks, status=None)

        for scene, result in together(play, list(processes_by_scene)):
            with self.subTest(scene):
                expected = (0, "finished\n" * processes_by_scene[scene], "")
                self.assertEqual((result.returncode, result.stdout, result.stderr), expected)

    def test_ranks_enter_and_leave_when_they_like(self):
        self.assert_all_finish("lives", 3, dict.fromkeys(SESSIONS, 3))

    def test_connected_jobs_end_in_any_order(self):
        self.assert_all_finish("connected_jobs", 1, CONNECTED)


if __name__ == "__main__":
    unittest.main()
