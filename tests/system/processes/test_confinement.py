"""Ranks in containers of their own, ranks that cannot share memory, and ranks at a limit."""

import unittest

from harness import BUILD, LaunchTest

CONFINED = BUILD / "tests/system/processes/confined"
VERBOSE = {"WEFT_VERBOSE": "1", "FI_PROVIDER": "tcp"}
SANITIZED = "WEFT_SANITIZE:STRING=address" in (BUILD / "CMakeCache.txt").read_text()


class Confinement(LaunchTest):
    def play(self, scene, *wrapper, ranks=3, **options):
        return self.mpiexec("--timeout", 100, "-n", ranks, *wrapper, CONFINED, scene, **options)

    def assert_finished_without_libfabric(self, result):
        self.assertEqual(result.stdout, "finished\n" * 3)
        self.assertEqual(result.stderr.count("shared memory; "), 3, result.stderr)
        self.assertNotIn("libfabric", result.stderr)

    def test_ranks_with_namespaces_of_their_own_share_memory(self):
        # LeakSanitizer traces its own process by the number that /proc has for it.
        env = VERBOSE | {"ASAN_OPTIONS": "detect_leaks=0"}
        for namespaces in ("-Uc", "-Ucpf", "-Ucpf --mount-proc --ipc --uts"):
            with self.subTest(namespaces):
                wrapper = ["unshare", *namespaces.split(), "setarch", "--addr-no-randomize"]
                self.assert_finished_without_libfabric(self.play("sharing", *wrapper, env=env))

    def test_ranks_that_cannot_be_traced_share_memory(self):
        env = VERBOSE | {"ASAN_OPTIONS": "detect_leaks=0"}
        self.assert_finished_without_libfabric(self.play("not_dumpable", "unshare", "-Uc", env=env))

    def test_a_rank_that_cannot_share_memory_is_reached_by_libfabric(self):
        result = self.play("one_cannot_share", env=VERBOSE)
        self.assertEqual(result.stdout, "finished\n" * 3)
        self.assertRegex(result.stderr, "rank 1 .*will share no memory")
        self.assertEqual(result.stderr.count("shared memory and libfabric"), 2, result.stderr)

    def test_a_limit_on_files_of_one_mebibyte_changes_nothing(self):
        self.assert_finished_without_libfabric(self.play("small_files", env=VERBOSE))

    def test_a_limit_that_is_reached_is_named(self):
        scenes = {
            "window_beyond_the_file_limit": "ulimit -f",
            "sender_without_descriptors": "ulimit -n",
            "receiver_without_descriptors": "ulimit -n",
        }
        if not SANITIZED:  # its allocator would be the first to fail
            scenes |= {"sender_without_address_space": "ulimit -v", "receiver_without_address_space": "ulimit -v"}
        for scene, cure in scenes.items():
            with self.subTest(scene):
                (self.scratch / "starved").unlink(missing_ok=True)
                result = self.play(scene, ranks=2, status=None)
                self.assertNotEqual(result.returncode, 0)
                self.assert_one_message(result, cure)


if __name__ == "__main__":
    unittest.main()
