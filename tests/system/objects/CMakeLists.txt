add_executable(fatal_errors fatal_errors.c)
target_link_libraries(fatal_errors PRIVATE mpi_abi)
add_test(NAME system.fatal_errors COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/fatal-errors ${PROJECT_BINARY_DIR}/bin/mpiexec
                                          $<TARGET_FILE:fatal_errors>)
set_tests_properties(system.fatal_errors PROPERTIES TIMEOUT 120 LABELS system)
