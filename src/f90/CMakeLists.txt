# The modules mpi and mpi_f08, and the handling of array sections, as a part of libmpi_fortran.
if(NOT TARGET mpi_fortran)
    return()
endif()

target_sources(weft_fortran_entries PRIVATE sections.c staging.c)

function(add_modules library sources destination)
    set(flang $<$<Fortran_COMPILER_ID:LLVMFlang>:_flang>)
    target_sources(${library} PRIVATE ${sources}/weft_shared.f90 ${sources}/mpi${flang}.f90
                                      ${sources}/mpi_f08${flang}$<$<Fortran_COMPILER_ID:GNU>:_gfortran>.f90)
    set_target_properties(${library} PROPERTIES Fortran_MODULE_DIRECTORY ${destination})
endfunction()

add_modules(mpi_fortran ${WEFT_GENERATED}/fortran ${PROJECT_BINARY_DIR}/include)
if(TARGET mpi_fortran_i8)
    add_modules(mpi_fortran_i8 ${WEFT_GENERATED}/fortran/i8 ${PROJECT_BINARY_DIR}/include/weft_i8)
endif()

install(DIRECTORY ${PROJECT_BINARY_DIR}/include/ TYPE INCLUDE FILES_MATCHING PATTERN *.mod)
