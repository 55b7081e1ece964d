# Takes out of tests/mpi what no other MPI's header or modules allow, and what holds only in the standard ABI.

# Error classes have gaps, and longer keys than the ABI's limit do no harm.
s/error_class <= MPI_ERR_ABI;/error_class <= MPI_ERR_INFO;/
/memset\(key, 'k', MPI_MAX_INFO_KEY\)/d

# What Fortran's modules lack.
/subroutine (abi|sessions)\(\)/,/end subroutine/d
/call (abi|sessions)\(\)/d
/call MPI_Comm_attach_buffer/,/'MPI_BUFFER_AUTOMATIC'/d
s/MPI_COMM_IDUP_FN/MPI_COMM_DUP_FN/

# A profiler in C does not see calls from Fortran.
/call expect_calls\(1, 0,/d

# MPI_T's events hold Weft's own values.
s/(expect_one\(registration, .*)MPI_ANY_SOURCE/\1-1/
