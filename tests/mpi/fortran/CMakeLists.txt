if(NOT TARGET mpi_fortran)
    return()
endif()

add_library(fortran_harness STATIC harness.f90)
target_link_libraries(fortran_harness PUBLIC mpi_fortran)
target_include_directories(fortran_harness INTERFACE ${CMAKE_CURRENT_BINARY_DIR})

function(fortran_program name)
    add_executable(${name} ${ARGN})
    target_link_libraries(${name} PRIVATE fortran_harness)
    set_target_properties(${name} PROPERTIES Fortran_MODULE_DIRECTORY ${name}.modules)
endfunction()

fortran_program(fortran_legacy legacy.f)
fortran_program(fortran_mpi use_mpi.f90)
fortran_program(fortran_f08 use_mpi_f08.f90)
fortran_program(fortran_languages languages.f90 languages.c)
fortran_program(fortran_spawn spawn.f90)
fortran_program(fortran_halo ${PROJECT_SOURCE_DIR}/examples/fortran/halo_pscw.f90)
foreach(program fortran_legacy fortran_mpi fortran_f08 fortran_halo)
    weft_mpi_test(${program} RANKS 4)
endforeach()
weft_mpi_test(fortran_languages RANKS 2 ROUTES node tcp)
weft_mpi_test(fortran_spawn RANKS 2 ROUTES node)

add_test(NAME fortran.symbols COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-symbols $<TARGET_FILE:mpi_fortran>
                                      ${WEFT_GENERATED}/fortran)

if(NOT CMAKE_Fortran_COMPILER_ID STREQUAL GNU)
    return()
endif()

# gfortran warns of each change in a buffer's type, and has no option for that warning alone.
set_source_files_properties(legacy.f PROPERTIES COMPILE_OPTIONS -w)

fortran_program(fortran_sections sections.f90)
weft_mpi_test(fortran_sections RANKS 3)

foreach(mangling no-underscoring second-underscore)
    fortran_program(fortran_${mangling} legacy.f)
    target_compile_options(fortran_${mangling} PRIVATE -f${mangling})
    weft_mpi_test(fortran_${mangling} RANKS 2 ROUTES node)
endforeach()

# The module as the user of another compiler builds it.
fortran_program(fortran_portable_f08 use_mpi_f08.f90 ${WEFT_GENERATED}/fortran/mpi_f08.f90)
target_include_directories(fortran_portable_f08 BEFORE PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/fortran_portable_f08.modules)
weft_mpi_test(fortran_portable_f08 RANKS 2 ROUTES node)
