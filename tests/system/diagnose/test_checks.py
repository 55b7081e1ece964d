import unittest

from stage import STRICT, SceneTest, place, together

MISUSES = "system/diagnose/misuses"
FORTRAN = "system/diagnose/fortran_misuses"
FATAL = STRICT | {"WEFT_CHECK": " Fatal "}


def at(word):
    return f"at {place('misuses', word)}"


def short(word, amount, room):
    return f"a buffer is too short\n  MPI_…{at(word)} takes {amount} at …buf\n…{room}"


def mistyped(word, detail):
    return f"not of the type that the call says\n  MPI_Recv {at(word)} takes…\n  The datatype has {detail}"


# With a sanitizer, it is that which tells the room of a block of the heap.
FINDINGS = {
    "wrong_buffers": [
        short("gather", "4 x MPI_INT", "16 bytes, but `few` has 12."),
        short("stack", "5 x MPI_INT", "20 bytes, but `local` has 16."),
        short("wrapped", "5 x MPI_INT", "`outer` has 16 from there."),
        short("static", "9 x MPI_INT", "`table` has 32."),
        short("heap", "10 x MPI_INT", " 36 "),
        short("large", "16779264 x MPI_INT", " 671"),
        mistyped("sign", "MPI_UNSIGNED at byte 0 of `table`, where the program has int."),
        mistyped("member", "MPI_LONG at byte 40 of `particles`, where the program has double."),
        mistyped("padding", "MPI_DOUBLE at byte 4 of what `one` points to, where the program has padding."),
        mistyped("pointer", "MPI_DOUBLE at byte 0 of what `reals` points to, where the program has float."),
        mistyped("global", "MPI_FLOAT at byte 0 of what `grid` points to, where the program has double."),
        f"a buffer overlaps itself\n  MPI_Recv {at('itself')}…\n…its byte 8 twice",
        f"MPI_Put {at('window')} takes the target's memory as MPI_FLOAT, where the program has int",
        f"MPI_Get {at('origin')} has 1 x MPI_FLOAT at the origin, and 1 x MPI_INT at the target",
    ],
    "right_buffers": [],
    "misused_requests": [
        f"receive buffer was written in flight on rank 0\n…MPI_Irecv {at('early')}",
        f"receive buffer was written in flight on rank 0\n…MPI_Irecv {at('late')}",
        f"send buffer was changed in flight on rank 0\n…MPI_Ibcast {at('root')}",
        f"receive buffer was written in flight on rank 0\n…MPI_Iallreduce {at('result')}",
        f"an active request is freed\n…the request of MPI_Ibarrier {at('barrier')}",
        f"rank 0 freed the active request of MPI_Irecv {at('forsaken')}",
    ],
    "tags_out_of_order": [f"relies on sends being buffered…\n…\n  rank 0: MPI_Send {at('order')}"],
    "no_receive": [f"rank 1 never received the message with tag 7…MPI_Send {at('lost')}"],
    "revoke_unreceived": [],
    "funneled": [f"which MPI_THREAD_FUNNELED forbids\n  It calls MPI_Comm_rank {at('thread')}"],
    "in_turn": [],
    "at_once": [f"MPI_Comm_rank {at('thread')} is called while another thread is in MPI_Reduce_local"],
}


class Checks(SceneTest):
    def play_all(self, scenes, env):
        return together(lambda scene: self.play(MISUSES, scene, ranks=2, env=env, status=None), scenes)

    def test_findings(self):
        for scene, result in self.play_all(FINDINGS, STRICT):
            with self.subTest(scene):
                self.assert_says(result.stderr, *FINDINGS[scene])
                self.assertEqual(result.stderr.count("weft: "), len(FINDINGS[scene]), result.stderr)
                self.assertEqual((result.returncode, result.stdout), (0, "finished\n"))

    def test_fortran(self):
        found = self.play(FORTRAN, ranks=1, env=STRICT).stderr
        self.assert_says(
            found,
            "MPI_Bcast at fortran_misuses.f90:…\n  That takes 20 bytes, but `few` has 16.",
            "MPI_INTEGER at byte 0 of `long`, where the program has integer(kind=8)",
            "MPI_REAL at byte 0 of an element of `field`, where the program has real(kind=8)",
        )
        self.assertEqual(found.count("weft: "), 3, found)

    def test_any_finding_but_a_leak_is_fatal(self):
        outcomes = {
            "wrong_buffers": (1, "a buffer is too short"),
            "no_receive": (1, "never received"),
            "leak_only": (0, "leaked 1 communicator"),
        }
        for scene, result in self.play_all(outcomes, FATAL):
            with self.subTest(scene):
                self.assertEqual(result.returncode, outcomes[scene][0], result.stderr)
                self.assert_says(result.stderr, outcomes[scene][1])

    def test_a_wrong_tag_is_not_blamed_on_buffering(self):
        result = self.play(MISUSES, "wrong_tag", ranks=2, env=FATAL, status=1)
        self.assert_says(result.stderr, "deadlock", "waits for tag 8 from rank 0, and holds one from it with tag 7")
        self.assertNotIn("buffered", result.stderr)


if __name__ == "__main__":
    unittest.main()
