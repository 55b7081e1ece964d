add_executable(mpe_utilities utilities.c)
target_link_libraries(mpe_utilities PRIVATE mpe test_support)
weft_mpi_test(mpe_utilities RANKS 1 5 ROUTES node)
weft_mpi_test(mpe_utilities RANKS 4 ROUTES mixed)

add_executable(mpe_own_decomposition own_decomposition.c)
target_link_libraries(mpe_own_decomposition PRIVATE mpe test_support)
weft_mpi_test(mpe_own_decomposition RANKS 1 ROUTES node)
