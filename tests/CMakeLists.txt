# Each folder of unit, mpi and system registers its own tests with the functions below and in MpiTests.cmake.

pkg_check_modules(CUNIT REQUIRED IMPORTED_TARGET cunit)

include(support/MpiTests.cmake)

add_library(test_support STATIC support/expect.c)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(test_support PUBLIC _GNU_SOURCE)
target_link_libraries(test_support PUBLIC mpi_abi Threads::Threads m)

# weft_unit_test(NAME): NAME.c is a CUnit program over the library's internals.
function(weft_unit_test name)
    add_executable(unit_${name} ${name}.c ${WEFT_TEST_SUPPORT}/unit.c)
    target_include_directories(unit_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
    target_link_libraries(unit_${name} PRIVATE weft_static PkgConfig::CUNIT)
    add_test(NAME unit.${name} COMMAND unit_${name})
    set_tests_properties(unit.${name} PROPERTIES TIMEOUT 120 LABELS unit)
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
