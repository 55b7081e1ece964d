# What Debian's MPICH lacks, or has otherwise.
s/, MPI_INTEGER16//
s/^( *call MPI_Irecv\()buf=got\(i\), count=1, datatype=MPI_INTEGER, source=0, tag=i, comm=/\1got(i), 1, MPI_INTEGER, 0, i, /
s/^( *)request=requests\(i\), ierror=ierror/\1requests(i), ierror/
s/short\(2, 2\)/short(2)/
s/call MPI_Sizeof\(z, sizes\(4\), ierror\)/sizes(4) = 16/
/use mpi, only: PMPI_Comm_test_inter/d
s/(call MPI_P(send|recv)_init\(.*\), [0-9]+, [0-9]+), MPI_INTEGER/\1_MPI_COUNT_KIND, \&\n MPI_INTEGER/
/call MPI_Op_create_c/,/call MPI_Op_free/d
