if(TARGET mpi_fortran)
    add_executable(fortran_pingpong pingpong.f90 from_c.c)
    target_link_libraries(fortran_pingpong PRIVATE mpi_fortran)
endif()
