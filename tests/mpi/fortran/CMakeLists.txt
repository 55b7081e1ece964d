if(NOT TARGET mpi_fortran)
    return()
endif()

# flang warns of mpif.h beside a module, and of iso_fortran_env with 8-byte INTEGERs.
add_compile_options($<$<COMPILE_LANG_AND_ID:Fortran,LLVMFlang>:-w>)

function(fortran_harness name library)
    add_library(${name} STATIC harness.f90)
    target_link_libraries(${name} PUBLIC ${library})
    set_target_properties(${name} PROPERTIES Fortran_MODULE_DIRECTORY ${name}.modules)
    target_include_directories(${name} INTERFACE ${CMAKE_CURRENT_BINARY_DIR}/${name}.modules)
endfunction()

fortran_harness(fortran_harness mpi_fortran)

# A name that ends in _i8 is built with 8-byte INTEGERs.
function(fortran_program name)
    string(REGEX MATCH "_i8$" width ${name})
    add_executable(${name} ${ARGN})
    target_link_libraries(${name} PRIVATE fortran_harness${width})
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

if(TARGET mpi_fortran_i8)
    fortran_harness(fortran_harness_i8 mpi_fortran_i8)
    fortran_program(fortran_legacy_i8 legacy.f)
    fortran_program(fortran_mpi_i8 use_mpi.f90)
    fortran_program(fortran_f08_i8 use_mpi_f08.f90)
    fortran_program(fortran_languages_i8 languages.f90 languages.c)
    target_compile_definitions(fortran_languages_i8 PRIVATE INTEGER=int64_t)
    fortran_program(fortran_spawn_i8 spawn.f90)
    fortran_program(fortran_wide_i8 wide.f90)
    foreach(program legacy mpi f08 languages spawn wide)
        # They take long to optimise, and the bindings are the same.
        target_compile_options(fortran_${program}_i8 PRIVATE -O0)
        weft_mpi_test(fortran_${program}_i8 RANKS 2 ROUTES node)
    endforeach()
    add_test(NAME fortran.symbols_i8 COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-symbols $<TARGET_FILE:mpi_fortran_i8>
                                             ${WEFT_GENERATED}/fortran/i8)
    weft_scene_test(widths node)
endif()

if(NOT CMAKE_Fortran_COMPILER_ID MATCHES "^(GNU|LLVMFlang)$")
    return()
endif()

# gfortran warns of each change in a buffer's type, and has no option for that warning alone.
set_source_files_properties(legacy.f PROPERTIES COMPILE_OPTIONS -w)

fortran_program(fortran_sections sections.f90)
weft_mpi_test(fortran_sections RANKS 3)
if(TARGET mpi_fortran_i8)
    fortran_program(fortran_sections_i8 sections.f90)
    target_compile_options(fortran_sections_i8 PRIVATE -O0)
    weft_mpi_test(fortran_sections_i8 RANKS 2 ROUTES node)
endif()

if(NOT CMAKE_Fortran_COMPILER_ID STREQUAL GNU)
    return()
endif()

foreach(mangling no-underscoring second-underscore)
    fortran_program(fortran_${mangling} legacy.f)
    target_compile_options(fortran_${mangling} PRIVATE -f${mangling})
    weft_mpi_test(fortran_${mangling} RANKS 2 ROUTES node)
endforeach()

# The module as the user of another compiler builds it.
fortran_program(fortran_portable_f08 use_mpi_f08.f90 ${WEFT_GENERATED}/fortran/mpi_f08.f90)
target_include_directories(fortran_portable_f08 BEFORE PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/fortran_portable_f08.modules)
weft_mpi_test(fortran_portable_f08 RANKS 2 ROUTES node)
