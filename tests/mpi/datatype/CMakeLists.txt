# These calls are local. What the transports do with derived types is tested with them.
weft_mpi_test(datatypes RANKS 1 ROUTES node)
weft_mpi_test(local_reductions RANKS 1 ROUTES node)
