weft_mpi_test(revoking RANKS 10 ROUTES node)
weft_mpi_test(revoking RANKS 4 ROUTES tcp mixed)
