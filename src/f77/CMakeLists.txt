# libmpi_fortran and mpif.h. src/f90 adds the modules.
if(NOT CMAKE_Fortran_COMPILER)
    return()
endif()

set(generated ${WEFT_GENERATED}/fortran)
set(cold_entries ${generated}/mpi_entries.c ${generated}/pmpi_entries.c)
set(entries ${generated}/hot_entries.c ${cold_entries})
set(modules weft_shared.f90 mpi.f90 mpi_f08.f90 mpi_f08_gfortran.f90)
list(TRANSFORM modules PREPEND ${generated}/)
file(GLOB inputs ${WEFT_GENERATORS}/fortran_*.py *.in *.inc ../f90/*.in)

add_custom_command(
    OUTPUT ${generated}/stamp
    BYPRODUCTS ${entries} ${modules} ${PROJECT_BINARY_DIR}/include/mpif.h
    COMMAND ${WEFT_PYTHON} ${WEFT_GENERATORS}/fortran_entries.py ${PROJECT_SOURCE_DIR} ${generated}
    COMMAND ${WEFT_PYTHON} ${WEFT_GENERATORS}/fortran_modules.py ${PROJECT_SOURCE_DIR} ${generated}
    COMMAND ${CMAKE_COMMAND} -E copy_if_different ${generated}/mpif.h ${PROJECT_BINARY_DIR}/include/mpif.h
    COMMAND ${CMAKE_COMMAND} -E touch ${generated}/stamp
    DEPENDS ${WEFT_TABLE} ${inputs} special.h ${WEFT_GENERATORS}/c_entries.py ${PROJECT_SOURCE_DIR}/include/mpi.h.in
    COMMENT "Generating the Fortran bindings")
add_custom_target(weft_fortran_generated DEPENDS ${generated}/stamp)

add_library(mpi_fortran SHARED ${entries} callbacks.c convert.c removed.c spawn.c strings.c)
add_dependencies(mpi_fortran weft_fortran_generated)
target_include_directories(mpi_fortran PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(mpi_fortran PRIVATE _GNU_SOURCE)
target_link_libraries(mpi_fortran PUBLIC mpi_abi)
set_target_properties(mpi_fortran PROPERTIES VERSION 1.0.0 SOVERSION 1 INSTALL_RPATH $ORIGIN)
target_link_options(mpi_fortran PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

# Nearly two thousand small functions, which full optimisation would make slow to compile and hardly faster to run.
set_source_files_properties(${cold_entries} PROPERTIES COMPILE_OPTIONS "-O1;-fno-inline;-fno-sanitize=undefined")

target_compile_options(mpi_fortran PRIVATE $<$<COMPILE_LANGUAGE:C>:-fno-plt>)
target_compile_options(mpi_fortran INTERFACE $<$<COMPILE_LANGUAGE:Fortran>:${WEFT_FORTRAN_FLAGS}>)

install(TARGETS mpi_fortran EXPORT Weft)
configure_file(${PROJECT_SOURCE_DIR}/include/mpif-ext.h ${PROJECT_BINARY_DIR}/include/mpif-ext.h COPYONLY)
install(FILES ${PROJECT_BINARY_DIR}/include/mpif.h ${PROJECT_BINARY_DIR}/include/mpif-ext.h TYPE INCLUDE)
install(FILES ${modules} DESTINATION ${CMAKE_INSTALL_DATADIR}/weft/fortran)
