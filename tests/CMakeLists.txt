# Each folder of unit, mpi and system registers its own tests with the functions below.

pkg_check_modules(CUNIT REQUIRED IMPORTED_TARGET cunit)

set(WEFT_TEST_SUPPORT ${CMAKE_CURRENT_SOURCE_DIR}/support)
set(WEFT_ROUTES node tcp fishm mixed)
set(WEFT_TEST_SECONDS 240 CACHE STRING "The time limit of an MPI test")
math(EXPR last_resort "${WEFT_TEST_SECONDS} + 10") # mpiexec's own limit comes first, and says what the ranks wait for

add_library(test_support STATIC support/expect.c)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(test_support PUBLIC _GNU_SOURCE)
target_link_libraries(test_support PUBLIC mpi_abi Threads::Threads m)

# Builds only the programs that have the label `threads`.
add_custom_target(thread_tests)

# weft_unit_test(NAME): NAME.c is a CUnit program over the library's internals.
function(weft_unit_test name)
    add_executable(unit_${name} ${name}.c ${WEFT_TEST_SUPPORT}/unit.c)
    target_include_directories(unit_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
    target_link_libraries(unit_${name} PRIVATE weft_static PkgConfig::CUNIT)
    add_test(NAME unit.${name} COMMAND unit_${name})
    set_tests_properties(unit.${name} PROPERTIES TIMEOUT 120 LABELS unit)
endfunction()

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

# weft_scene_test(NAME route...): runs test_NAME.py on each route. It starts its own jobs, and reads what they say.
function(weft_scene_test name)
    cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME topic)
    set(modules ${PROJECT_SOURCE_DIR}/tests/system/launch:${PROJECT_SOURCE_DIR}/tests/system/diagnose)
    foreach(route ${ARGN})
        add_test(NAME ${topic}.${name}.${route} COMMAND ${WEFT_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
        set_tests_properties(${topic}.${name}.${route} PROPERTIES TIMEOUT 300 LABELS "system;${route}"
                             ENVIRONMENT "BUILD=${PROJECT_BINARY_DIR};ROUTE=${route};PYTHONPATH=${modules}")
    endforeach()
endfunction()

file(GLOB topics CONFIGURE_DEPENDS unit/*/CMakeLists.txt mpi/*/CMakeLists.txt system/*/CMakeLists.txt)
foreach(topic ${topics})
    cmake_path(GET topic PARENT_PATH folder)
    add_subdirectory(${folder})
endforeach()
