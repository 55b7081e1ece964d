# Programs for memory that an adapter has pinned. ../fabric/over-verbs runs them on a device.
weft_mpi_test(forking RANKS 2 ROUTES node tcp)

add_executable(pinning pinning.c)
target_link_libraries(pinning PRIVATE test_support ${CMAKE_DL_LIBS})
set_target_properties(pinning PROPERTIES ENABLE_EXPORTS ON)

# With few enough ranks for an emulated machine.
weft_mpi_test(collectives RANKS 3 ROUTES tcp)
