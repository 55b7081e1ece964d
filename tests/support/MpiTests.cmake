# How the programs of tests/mpi are run, here and in tests/abi/suite.

set(WEFT_TEST_SUPPORT ${CMAKE_CURRENT_LIST_DIR})
set(WEFT_ROUTES node tcp fishm mixed)
set(WEFT_TEST_SECONDS 240 CACHE STRING "The time limit of an MPI test")
math(EXPR last_resort "${WEFT_TEST_SECONDS} + 10") # mpiexec's own limit comes first, and says what the ranks wait for

# Builds only the programs that have the label `threads`.
add_custom_target(thread_tests)

# weft_mpi_test(NAME RANKS n... [ROUTES route...] [VARIANT word] [ENVIRONMENT A=b...] [ARGUMENTS a...] [LABELS l...])
# Runs the program NAME at each rank count on each route. Builds it from NAME.c unless that target exists already.
function(weft_mpi_test name)
    cmake_parse_arguments(PARSE_ARGV 1 test "" VARIANT "RANKS;ROUTES;ENVIRONMENT;ARGUMENTS;LABELS")
    if(NOT TARGET ${name})
        add_executable(${name} ${name}.c)
        target_link_libraries(${name} PRIVATE test_support)
    endif()
    if(threads IN_LIST test_LABELS)
        add_dependencies(thread_tests ${name})
    endif()
    if(NOT test_ROUTES)
        set(test_ROUTES ${WEFT_ROUTES})
    endif()
    cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME topic)
    foreach(route ${test_ROUTES})
        set(lanes)
        if(threads IN_LIST test_LABELS AND NOT route STREQUAL fishm)
            set(lanes WEFT_LANES=4) # however few cores there are
        endif()
        foreach(ranks ${test_RANKS})
            string(JOIN . test ${topic} ${name} ${test_VARIANT} ${route} ${ranks})
            add_test(NAME ${test} COMMAND ${WEFT_TEST_SUPPORT}/run-mpi ${PROJECT_BINARY_DIR}/bin ${route} ${ranks}
                                          $<TARGET_FILE:${name}> ${test_ARGUMENTS})
            set_tests_properties(${test} PROPERTIES TIMEOUT ${last_resort} LABELS "mpi;${route};${test_LABELS}"
                                                    ENVIRONMENT "TEST_SECONDS=${WEFT_TEST_SECONDS};${lanes};${test_ENVIRONMENT}")
        endforeach()
    endforeach()
endfunction()
