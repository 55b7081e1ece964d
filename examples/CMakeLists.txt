add_executable(heat heat.c)
target_link_libraries(heat PRIVATE mpi_abi m)

add_subdirectory(fortran)
