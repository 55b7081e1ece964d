add_executable(collectives main.c trial.c movement.c reductions.c bits.c lifetimes.c errors.c)
target_link_libraries(collectives PRIVATE test_support)

# One job of 17 ranks has communicators of 1 to 9, 16 and 17.
weft_mpi_test(collectives RANKS 17)
weft_mpi_test(collectives RANKS 2 ROUTES node)
weft_mpi_test(collectives RANKS 8 ROUTES node VARIANT three_nodes ENVIRONMENT WEFT_NODE_SIZE=3 FI_PROVIDER=tcp)
weft_mpi_test(collectives RANKS 7 ROUTES mixed VARIANT reproducible ENVIRONMENT WEFT_REPRODUCIBLE=1
              ARGUMENTS sums_have_the_documented_bits)
weft_mpi_test(collectives RANKS 128 ROUTES node LABELS heavy ARGUMENTS a_large_world)
weft_mpi_test(collectives RANKS 36 ROUTES node VARIANT big_and_small_node ARGUMENTS a_large_world sums_have_the_documented_bits
              ENVIRONMENT WEFT_NODE_SIZE=34 FI_PROVIDER=tcp LABELS heavy)
weft_mpi_test(collectives RANKS 9 ROUTES node VARIANT bundles ARGUMENTS intracommunicators sums_have_the_documented_bits
              ENVIRONMENT WEFT_NODE_SIZE=3 FI_PROVIDER=tcp
                          WEFT_COLL_ALGORITHM=allreduce=rails,alltoall=nodes,gather=nodes,scatter=nodes)

# Between them these force every algorithm.
set(first barrier=dissemination bcast=binomial reduce=binomial allreduce=doubling reduce_scatter=allreduce allgather=bruck
          alltoall=bruck scan=doubling exscan=doubling gather=binomial scatter=binomial)
set(second bcast=scatter reduce=halving allreduce=halving reduce_scatter=halving allgather=ring alltoall=pairwise
           scan=chain exscan=chain gather=linear scatter=linear)
set(third reduce=pairwise allreduce=pairwise reduce_scatter=pairwise)
set(shared barrier bcast reduce allreduce reduce_scatter allgather alltoall)
list(TRANSFORM shared APPEND =shared)
foreach(variant first second third shared)
    string(JOIN , forced ${${variant}})
    weft_mpi_test(collectives RANKS 9 ROUTES node VARIANT ${variant} ENVIRONMENT WEFT_COLL_ALGORITHM=${forced}
                  ARGUMENTS intracommunicators intercommunicators sums_have_the_documented_bits)
endforeach()

weft_mpi_test(huge_collectives RANKS 2 ROUTES node LABELS heavy)
weft_mpi_test(threaded_collectives RANKS 3 ROUTES node mixed LABELS threads)
