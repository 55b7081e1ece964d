foreach(name fatal_errors two_jobs)
    string(REPLACE _ - script ${name})
    add_executable(${name} ${name}.c)
    target_link_libraries(${name} PRIVATE test_support)
    add_test(NAME system.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${PROJECT_BINARY_DIR}/bin/mpiexec
                                         $<TARGET_FILE:${name}>)
    set_tests_properties(system.${name} PROPERTIES TIMEOUT 120 LABELS system)
endforeach()
