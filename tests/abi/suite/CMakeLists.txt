# Builds the programs of tests/mpi with another MPI's compilers, and runs each once on Weft. tests/abi/run configures it.
cmake_minimum_required(VERSION 3.21)
project(WeftTestsForAnotherMPI C Fortran)
enable_testing()

set(ABI "" CACHE STRING "The name of a table in src/abi")
set(WEFT_BUILD "" CACHE PATH "Weft's build tree")

cmake_path(SET PROJECT_SOURCE_DIR NORMALIZE ${CMAKE_CURRENT_SOURCE_DIR}/../../..)
set(WEFT_TEST_SUPPORT ${PROJECT_SOURCE_DIR}/tests/support)
set(WEFT_GENERATED ${WEFT_BUILD}/generated)

# These test Weft's own libraries and modules, or spell names as the other MPIs' modules do not.
set(LEFT_OUT mpe fortran_portable_f08 fortran_no-underscoring fortran_second-underscore)
if(ABI STREQUAL openmpi)
    list(APPEND LEFT_OUT fortran_sections) # its mpi_f08 takes no array sections
endif()

execute_process(COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/supplement.py ${ABI} ${CMAKE_C_COMPILER}
                OUTPUT_FILE ${PROJECT_BINARY_DIR}/supplement.h COMMAND_ERROR_IS_FATAL ANY)
add_compile_definitions($<$<COMPILE_LANGUAGE:C>:_GNU_SOURCE>)
add_compile_options(-O0 -w "$<$<COMPILE_LANGUAGE:C>:SHELL:-include ${PROJECT_BINARY_DIR}/supplement.h>"
                    $<$<COMPILE_LANGUAGE:Fortran>:-fallow-argument-mismatch>)
add_link_options(LINKER:-z,dynamic-undefined-weak)

# The compilers bring these themselves.
add_library(mpi_abi INTERFACE)
file(CONFIGURE OUTPUT empty.c CONTENT "")
add_library(mpi_fortran STATIC empty.c)

add_library(test_support STATIC ${WEFT_TEST_SUPPORT}/expect.c)
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(test_support PUBLIC pthread m)
add_custom_target(programs)

# Stands in for the function of tests/CMakeLists.txt. Routes, variants and size do not bear on the translation.
function(weft_mpi_test name)
    cmake_parse_arguments(PARSE_ARGV 1 test "" VARIANT "RANKS;ROUTES;ENVIRONMENT;ARGUMENTS;LABELS")
    if(NOT TARGET ${name})
        add_executable(${name} ${name}.c)
        target_link_libraries(${name} PRIVATE test_support)
    endif()
    if(TEST ${name} OR test_VARIANT OR heavy IN_LIST test_LABELS OR name IN_LIST LEFT_OUT)
        return()
    endif()
    list(APPEND test_ROUTES node)
    list(GET test_ROUTES 0 route)
    list(GET test_RANKS 0 ranks)
    if(ranks GREATER 6)
        set(ranks 6)
    endif()
    add_dependencies(programs ${name})
    add_test(NAME ${name} COMMAND ${WEFT_TEST_SUPPORT}/run-mpi ${WEFT_BUILD}/bin ${route} ${ranks} $<TARGET_FILE:${name}>
                                  ${test_ARGUMENTS})
    set_tests_properties(${name} PROPERTIES TIMEOUT 250 LABELS translated
                                            ENVIRONMENT "TEST_SECONDS=240;${test_ENVIRONMENT}")
endfunction()

file(GLOB_RECURSE sources RELATIVE ${PROJECT_SOURCE_DIR}/tests/mpi ${PROJECT_SOURCE_DIR}/tests/mpi/*)
foreach(source ${sources})
    execute_process(COMMAND sed -E -f ${CMAKE_CURRENT_SOURCE_DIR}/left-out.sed -f ${CMAKE_CURRENT_SOURCE_DIR}/${ABI}.sed
                            ${PROJECT_SOURCE_DIR}/tests/mpi/${source}
                    OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
    file(WRITE ${PROJECT_BINARY_DIR}/edited "${text}")
    cmake_path(GET source PARENT_PATH topic)
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/sources/${topic})
    file(COPY_FILE ${PROJECT_BINARY_DIR}/edited ${PROJECT_BINARY_DIR}/sources/${source} ONLY_IF_DIFFERENT)
endforeach()

file(GLOB topics RELATIVE ${PROJECT_SOURCE_DIR}/tests/mpi ${PROJECT_SOURCE_DIR}/tests/mpi/*)
list(REMOVE_ITEM topics ${LEFT_OUT})
foreach(topic ${topics})
    add_subdirectory(${PROJECT_BINARY_DIR}/sources/${topic} ${topic})
endforeach()
