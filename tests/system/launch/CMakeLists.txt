add_executable(actor actor.c)
target_compile_definitions(actor PRIVATE _GNU_SOURCE)
target_link_libraries(actor PRIVATE mpi_abi)

add_executable(attaching_tool attaching_tool.c)
target_compile_definitions(attaching_tool PRIVATE _GNU_SOURCE)
target_link_libraries(attaching_tool PRIVATE PkgConfig::PMIX)

if(TARGET mpi_fortran)
    add_executable(fortran_abort fortran_abort.f90)
    target_link_libraries(fortran_abort PRIVATE mpi_fortran)
endif()

foreach(suite command_line placing debuggers processes output failure pmi kills tools site)
    add_test(NAME launch.${suite} COMMAND ${WEFT_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/test_${suite}.py)
    set_tests_properties(launch.${suite} PROPERTIES TIMEOUT 300 LABELS system ENVIRONMENT BUILD=${PROJECT_BINARY_DIR})
endforeach()

add_test(NAME launch.first_program COMMAND ${WEFT_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/test_first_program.py OneHost)
set_tests_properties(launch.first_program PROPERTIES TIMEOUT 300 LABELS system ENVIRONMENT BUILD=${PROJECT_BINARY_DIR})

weft_mpi_test(heat RANKS 6 ARGUMENTS 67 40)
weft_mpi_test(heat RANKS 1 ROUTES node ARGUMENTS 16 40)
