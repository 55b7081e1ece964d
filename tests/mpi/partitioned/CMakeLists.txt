weft_mpi_test(partitions RANKS 2 ROUTES node tcp fishm LABELS threads)
weft_mpi_test(partitions RANKS 4 ROUTES mixed LABELS threads)
