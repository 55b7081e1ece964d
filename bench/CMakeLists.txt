# bench/race compiles these itself, for each MPI. They are built here to be run by hand, and so that they keep compiling.
add_executable(mpibench cases/main.c cases/messages.c cases/collectives.c cases/windows.c cases/files.c
                        cases/applications.c)
target_link_libraries(mpibench PRIVATE mpi_abi)

add_executable(counted counted.c)
target_link_libraries(counted PRIVATE mpi_abi)

add_executable(limits limits.c)
target_include_directories(limits SYSTEM PRIVATE ${FABRIC_INCLUDE_DIRS})
target_link_libraries(limits PRIVATE ${FABRIC_LINK_LIBRARIES})
add_subdirectory(fortran)
add_subdirectory(scale EXCLUDE_FROM_ALL)
