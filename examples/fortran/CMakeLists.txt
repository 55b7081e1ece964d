if(TARGET mpi_fortran)
    add_executable(halo_pscw halo_pscw.f90)
    target_link_libraries(halo_pscw PRIVATE mpi_fortran)
endif()
