# The modules mpi and mpi_f08, and the handling of array sections, as a part of libmpi_fortran.
if(NOT TARGET mpi_fortran)
    return()
endif()

set(generated ${WEFT_GENERATED}/fortran)
set(f08 $<IF:$<Fortran_COMPILER_ID:GNU>,mpi_f08_gfortran,mpi_f08>)
target_sources(mpi_fortran PRIVATE sections.c staging.c ${generated}/weft_shared.f90 ${generated}/mpi.f90
                                   ${generated}/${f08}.f90)
set_target_properties(mpi_fortran PROPERTIES Fortran_MODULE_DIRECTORY ${PROJECT_BINARY_DIR}/include)

install(DIRECTORY ${PROJECT_BINARY_DIR}/include/ TYPE INCLUDE FILES_MATCHING PATTERN *.mod)
