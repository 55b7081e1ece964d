"""Correct programs raise no alarm, with every check on and the shortest wait."""

import unittest

from stage import STRICT, SceneTest, together

RANKS = {
    "mpi/coll/collectives intracommunicators intercommunicators graph_neighbours many_are_pending_at_once": 3,
    "mpi/files/file_access": 4,
    "mpi/fortran/fortran_sections": 3,
    "mpi/mpe/mpe_utilities": 5,
    "mpi/objects/communicators": 5,
    "mpi/objects/dynamic_processes": 3,
    "mpi/objects/sessions": 4,
    "mpi/objects/topologies": 6,
    "mpi/partitioned/partitions": 2,
    "mpi/pt2pt/messages": 4,
    "mpi/pt2pt/requests": 4,
    "mpi/pt2pt/threaded_messages": 2,
    "mpi/rma/rma_epochs": 4,
    "mpi/rma/rma_locks": 6,
    "mpi/rma/rma_operations": 3,
    "mpi/rma/rma_order": 3,
    "mpi/rma/rma_threads": 2,
}


class Silence(SceneTest):
    def test_correct_programs(self):
        for program, result in together(lambda name: self.play(*name.split(), ranks=RANKS[name], env=STRICT), RANKS):
            with self.subTest(program):
                self.assertEqual(result.stderr, "")
                self.assertIn("passed\n", result.stdout)


if __name__ == "__main__":
    unittest.main()
