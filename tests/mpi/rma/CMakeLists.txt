weft_mpi_test(rma_operations RANKS 3)
weft_mpi_test(rma_operations RANKS 1 ROUTES node)
weft_mpi_test(rma_operations RANKS 2 ROUTES node VARIANT no_single_copy ENVIRONMENT WEFT_SINGLE_COPY=0)
weft_mpi_test(rma_operations RANKS 2 ROUTES tcp VARIANT small_packets ENVIRONMENT WEFT_EAGER_LIMIT=512
              ARGUMENTS random_operations_match_a_model)
weft_mpi_test(rma_epochs RANKS 4)
weft_mpi_test(rma_windows RANKS 2)
weft_mpi_test(rma_stress RANKS 8)
weft_mpi_test(rma_threads RANKS 2 ENVIRONMENT WEFT_PROGRESS_THREAD=1 LABELS threads)
