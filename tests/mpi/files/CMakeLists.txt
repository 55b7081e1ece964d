add_library(file_test_support STATIC support.c)
target_link_libraries(file_test_support PUBLIC test_support)

weft_mpi_test(file_access RANKS 4)
weft_mpi_test(file_access RANKS 1 ROUTES node)
weft_mpi_test(file_model RANKS 5)
weft_mpi_test(file_model RANKS 1 2 ROUTES node)
weft_mpi_test(file_errors RANKS 3)
weft_mpi_test(file_representations RANKS 2 ROUTES node tcp)
weft_mpi_test(file_threads RANKS 3 ROUTES node mixed LABELS threads)

foreach(program file_access file_model file_errors file_representations file_threads)
    target_link_libraries(${program} PRIVATE file_test_support)
endforeach()
