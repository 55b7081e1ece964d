# libmpi_fortran, its twin for 8-byte INTEGERs, and mpif.h. src/f90 adds the modules.
if(NOT CMAKE_Fortran_COMPILER)
    return()
endif()

set(generated ${WEFT_GENERATED}/fortran)
set(cold_entries ${generated}/mpi_entries.c ${generated}/pmpi_entries.c)
set(entries ${generated}/hot_entries.c ${cold_entries})
set(modules weft_shared.f90 mpi.f90 mpi_flang.f90 mpi_f08.f90 mpi_f08_flang.f90 mpi_f08_gfortran.f90)
list(TRANSFORM modules PREPEND ${generated}/i8/ OUTPUT_VARIABLE wide_modules)
list(TRANSFORM modules PREPEND ${generated}/)
file(GLOB inputs ${WEFT_GENERATORS}/fortran_*.py *.in *.inc ../f90/*.in)

add_custom_command(
    OUTPUT ${generated}/stamp
    BYPRODUCTS ${entries} ${modules} ${PROJECT_BINARY_DIR}/include/mpif.h
               ${generated}/wide_entries.c ${wide_modules} ${PROJECT_BINARY_DIR}/include/weft_i8/mpif.h
    COMMAND ${WEFT_PYTHON} ${WEFT_GENERATORS}/fortran_wide.py ${PROJECT_SOURCE_DIR} ${generated}
    COMMAND ${WEFT_PYTHON} ${WEFT_GENERATORS}/fortran_entries.py ${PROJECT_SOURCE_DIR} ${generated}
    COMMAND ${WEFT_PYTHON} ${WEFT_GENERATORS}/fortran_modules.py ${PROJECT_SOURCE_DIR} ${generated}
    COMMAND ${CMAKE_COMMAND} -E copy_if_different ${generated}/mpif.h ${PROJECT_BINARY_DIR}/include/mpif.h
    COMMAND ${CMAKE_COMMAND} -E copy_if_different ${generated}/i8/mpif.h ${PROJECT_BINARY_DIR}/include/weft_i8/mpif.h
    COMMAND ${CMAKE_COMMAND} -E touch ${generated}/stamp
    DEPENDS ${WEFT_TABLE} ${inputs} special.h ${WEFT_GENERATORS}/c_entries.py ${PROJECT_SOURCE_DIR}/include/mpi.h.in
    COMMENT "Generating the Fortran bindings")
add_custom_target(weft_fortran_generated DEPENDS ${generated}/stamp)

# The entry points for 4 bytes, which those for 8 bytes call too.
add_library(weft_fortran_entries OBJECT ${entries} callbacks.c convert.c removed.c spawn.c strings.c)
set_target_properties(weft_fortran_entries PROPERTIES POSITION_INDEPENDENT_CODE ON)

add_library(mpi_fortran SHARED $<TARGET_OBJECTS:weft_fortran_entries> narrow_library.c)
set(libraries mpi_fortran)

if(CMAKE_Fortran_COMPILER_ID MATCHES "^(GNU|LLVMFlang)$")
    # Both sets of entry points have the same weak names. The first wins, and an archive comes after the objects.
    add_library(weft_fortran_archive STATIC $<TARGET_OBJECTS:weft_fortran_entries>)
    set_target_properties(weft_fortran_archive PROPERTIES LINKER_LANGUAGE C)
    add_library(mpi_fortran_i8 SHARED ${generated}/wide_entries.c wide.c wide_library.c)
    target_link_libraries(mpi_fortran_i8 PRIVATE weft_fortran_archive ${CMAKE_DL_LIBS})
    target_compile_options(mpi_fortran_i8 PUBLIC $<$<COMPILE_LANGUAGE:Fortran>:-fdefault-integer-8>)
    target_include_directories(mpi_fortran_i8 PUBLIC $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include/weft_i8>
                                                     $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/weft_i8>)
    list(APPEND libraries mpi_fortran_i8)

    install(FILES ${PROJECT_BINARY_DIR}/include/weft_i8/mpif.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/weft_i8)
    install(FILES ${wide_modules} DESTINATION ${CMAKE_INSTALL_DATADIR}/weft/fortran/i8)
endif()

foreach(target weft_fortran_entries ${libraries})
    add_dependencies(${target} weft_fortran_generated)
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
    target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:C>:-fno-plt>)
    target_link_libraries(${target} PUBLIC mpi_abi)
endforeach()

foreach(library ${libraries})
    set_target_properties(${library} PROPERTIES VERSION 1.0.0 SOVERSION 1 INSTALL_RPATH $ORIGIN)
    target_link_options(${library} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
    target_compile_options(${library} INTERFACE $<$<COMPILE_LANGUAGE:Fortran>:${WEFT_FORTRAN_FLAGS}>)
endforeach()

# Nearly two thousand small functions, which full optimisation would make slow to compile and hardly faster to run.
set_source_files_properties(${cold_entries} PROPERTIES COMPILE_OPTIONS "-O1;-fno-inline;-fno-sanitize=undefined")
# As many again, that only hand their arguments on.
set_source_files_properties(${generated}/wide_entries.c PROPERTIES COMPILE_OPTIONS "-O0;-g0;-fno-sanitize=all")

install(TARGETS ${libraries} EXPORT Weft)
configure_file(${PROJECT_SOURCE_DIR}/include/mpif-ext.h ${PROJECT_BINARY_DIR}/include/mpif-ext.h COPYONLY)
install(FILES ${PROJECT_BINARY_DIR}/include/mpif.h ${PROJECT_BINARY_DIR}/include/mpif-ext.h TYPE INCLUDE)
install(FILES ${modules} DESTINATION ${CMAKE_INSTALL_DATADIR}/weft/fortran)
