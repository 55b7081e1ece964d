"""What WEFT_CHECK says of one-sided programs."""

import re
import unittest

from stage import STRICT, SceneTest, place

RACES = (
    "byte 24 of rank 0's\n…rank 1 writes it with MPI_Put at @comb\n…rank 2 reads it with MPI_Get at @tooth\n",
    "rank 1 updates it…@integer\n…rank 2 updates it…@real\n…same predefined type",
    "byte 12 of rank 0's\n…rank 1 writes it…@exposed\n…rank 2 writes it…@exposed\n…one exposure epoch",
    "rank 1 writes it…@shared_put\n…rank 2 reads it…@shared_get\n…exclusive locks",
    "rank 1 writes it…@unflushed\n…rank 2 reads it…@too_early\n",
    "conflict at byte 4 of rank 0's window\n…MPI_Put at @first is not complete when MPI_Get at @second begins",
    "share a buffer\n…MPI_Get at @second is not complete when MPI_Put at @third begins",
    "origin buffer of MPI_Put at @lent is written\n…before MPI_Win_flush_local at @returned",
    "origin buffer of MPI_Rget at @requested is written\n…before MPI_Wait at @awaited",
    "byte 16 of\n…rank 1 reads it…@fetch\n…rank 0 itself writes it…between…@opening and…@closing",
    "rank 2 writes it…@overwritten\n…rank 0 itself writes",
    "rank 1 locks a window inside an epoch of fences\n…MPI_Put at @locked is under a lock, between…@idle",
)


class Races(SceneTest):
    def check(self, scene, *phrases, status=0):
        """In a phrase, `@word` stands for that place, and a line may go on beyond what is given."""
        result = self.play("system/diagnose/races", scene, ranks=3, env=STRICT, status=status)
        self.assert_finds(result, *phrases)
        return result

    def assert_finds(self, result, *phrases):
        for phrase in phrases:
            placed = re.sub(r"@(\w+)", lambda word: place("races", word[1]), phrase)
            self.assert_says(result.stderr, placed.replace("\n", "…\n"))

    def test_races_name_both_sides(self):
        result = self.check("racing", *RACES)
        self.assertEqual(result.stderr.count("check: "), len(RACES), result.stderr)

    def test_loads_are_found_where_there_are_watchpoints(self):
        result = self.check("loading")
        loads = ("buffer of MPI_Get at @pending is read at @peek", "@landing\n…rank 0 itself reads it at @glance")
        expected = loads if "has watchpoints" in result.stdout else ()
        self.assert_finds(result, *expected)
        self.assertEqual(result.stderr.count("check: "), len(expected), result.stderr)

    def test_accesses_in_order_raise_no_alarm(self):
        self.assertEqual(self.check("ordering").stderr, "")

    def test_a_missing_fence_is_called_that(self):
        sides = "rank 0 calls MPI_Win_fence at @extra\n…rank 1 calls MPI_Win_free at @premature"
        self.check("lacking_a_fence", "an MPI_Win_fence is missing on rank 1", sides, status=1)

    def test_a_missing_unlock_is_called_that(self):
        self.check("lacking_an_unlock", "after MPI_Win_lock at @kept: an MPI_Win_unlock is missing", status=None)

    def test_memory_that_has_gone(self):
        returned = "on the stack of a function that has returned\n…MPI_Win_create at @local"
        freed = "has been freed\n…MPI_Win_create at @block…before MPI_Win_free at @late"
        self.check("losing_memory", returned, freed, "MPI_Win_create at @cached…before MPI_Win_fence at @exposing")


if __name__ == "__main__":
    unittest.main()
