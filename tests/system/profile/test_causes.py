"""What the profile says of programs whose slowness has a known cause."""

import unittest

from profiles import ON, SLOW, ProfileTest, line_of
from stage import ROUTE

LONG, SHORT_MESSAGES = 1 << 20, 5000


class Causes(ProfileTest):
    def test_the_late_rank_is_named(self):
        text = self.play(SLOW, "lateness", ranks=10, env=ON).stderr
        page = (self.scratch / "weft-profile.html").read_text()
        late = {"allreduce": 9, "ibarrier": 5, "pipeline": 0, "wildcard": 1, "long": 3, "persistent": 5}
        for word, rank in (late | {"probe": 7, "exchange": 9}).items():
            with self.subTest(word):
                self.assertRegex(page, rf"{line_of(word)} <small>.*<td>rank {rank}\n")
        self.assertEqual(self.site(text, "allreduce")["late"], "rank 9")
        self.assert_says(text, f"of the time is waiting in MPI_Allreduce at {line_of('allreduce')}. Rank 9 is late.")

    def test_every_message_is_counted(self):
        for more in ({}, {"WEFT_TRACE": "run.json"}):
            text = self.play(SLOW, "traffic", env=ON | more).stderr
            for name in ("MPI_Send", "MPI_Recv"):
                self.assertEqual(self.function(text, name), (4 * SHORT_MESSAGES, 32 * SHORT_MESSAGES))
            for name in ("MPI_Irecv", "MPI_Start"):
                self.assertEqual(self.function(text, name), (4, LONG + 3000))
            self.assert_says(
                text,
                "Messages: 20000 x 8 B, 3 x 1000 B, 1 x 512 KiB, 1 x 1 MiB\n",
                "Collectives: 4 x 100 B\n",
                "sends to 1 at least, and to 2 at most (rank 1)",
                "Heaviest: 0 -> 1 with 1.04 MiB, 1 -> 3 with 512 KiB",
            )
        page = (self.scratch / "weft-profile.html").read_text()
        self.assert_says(page, "&#60;script&#62;&#34;halo&#34; &#38; co", "<title>1 to 3: 512 KiB in 1</title>")
        self.assertNotRegex(page, "<script|src=|href=|url[(]")

    def test_threads_add_up(self):
        text = self.play(SLOW, "threads", ranks=2, env=ON | {"WEFT_LANES": "2"}).stderr
        self.assertEqual(self.function(text, "MPI_Recv"), (6 * SHORT_MESSAGES, 48 * SHORT_MESSAGES))
        self.assertEqual(self.site(text, "short")["calls"], 6 * SHORT_MESSAGES)

    def test_samples_stand_for_quick_calls(self):
        result = self.play(SLOW, "quick_calls", ranks=1, env=ON | {"WEFT_PROFILE_PAGE": "nowhere/page.html"})
        site, took = self.site(result.stderr, "pack"), float(result.stdout.split()[0])
        self.assertEqual((site["calls"], site["waiting"]), (200000, 0))
        self.assertTrue(200000 * 10e-9 < site["time"] <= took + 1e-5, result.stderr)  # 4 KiB take over 10 ns
        self.assert_says(result.stderr, "cannot write the profile's page to nowhere/page.html", "WEFT_PROFILE_PAGE")


if __name__ == "__main__":
    unittest.main(defaultTest=None if ROUTE == "node" else "Causes.test_the_late_rank_is_named")
