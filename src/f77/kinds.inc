@INTEGER_KIND@
integer, parameter :: MPI_ADDRESS_KIND=selected_int_kind(18)
integer, parameter :: MPI_COUNT_KIND=selected_int_kind(18)
integer, parameter :: MPI_OFFSET_KIND=selected_int_kind(18)
