"""What MPE's Fortran forms leave behind."""

import unittest

from stage import STRICT, SceneTest


class Fortran(SceneTest):
    def test_utilities_and_the_log(self):
        result = self.play("system/mpe/mpe_fortran", env=STRICT)
        self.assertEqual([result.stdout, result.stderr], ["passed\n", ""])
        self.assertEqual((self.scratch / "order").read_text().split(), ["3", "2", "1", "0"])

        events = self.read_timeline("fortran.json")["traceEvents"]
        self.assertEqual(len(self.arrows(events)), 4)
        self.assertEqual(
            [(event["name"], event["args"]) for event in events if event["pid"] == 2 and event["ph"] in "Xi"],
            [
                ("solve", {"text": "first", "data": 7}),
                ("send", {"data": 16}),
                ("receive", {"data": 16}),
                ("mark", {"data": 2}),
                ("mark", {"data": 4}),
            ],
        )


if __name__ == "__main__":
    unittest.main()
