# What Debian's Open MPI lacks, or has otherwise.
/MPI_Type_create_subarray\(.*, 0, MPI_INT, &made\), MPI_ERR_ARG/d
/^    length = 0$/,/'a length has no terminator'/d
/subroutine (add_large|large_counts)\(/,/end subroutine/d
/call large_counts\(\)/d
s/call MPI_Status_f082f\(statuses\(1\), as_array\)/as_array = transfer(statuses(1), as_array)/
s/call MPI_Status_f2f08\(as_array, converted\)/converted = transfer(as_array, converted)/
/if \(.not. MPI_SUBARRAYS_SUPPORTED\) return/,/'C completes a request on a section'/d
