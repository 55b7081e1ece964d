integer MPI_BOTTOM, MPI_IN_PLACE, MPI_BUFFER_AUTOMATIC
integer MPI_UNWEIGHTED(1), MPI_WEIGHTS_EMPTY(1)
integer MPI_ERRCODES_IGNORE(1)
character MPI_ARGV_NULL(1), MPI_ARGVS_NULL(1, 1)
common /weft_sentinels/ MPI_BOTTOM, MPI_IN_PLACE
common /weft_sentinels/ MPI_BUFFER_AUTOMATIC, MPI_ERRCODES_IGNORE
common /weft_sentinels/ MPI_UNWEIGHTED, MPI_WEIGHTS_EMPTY
common /weft_sentinels/ MPI_STATUS_IGNORE, MPI_STATUSES_IGNORE
common /weft_sentinels/ MPI_ARGV_NULL, MPI_ARGVS_NULL
bind(c, name='PMPI_Fortran_@WIDE@sentinels') :: /weft_sentinels/
