# Builds the programs of tests/mpi with another MPI's compilers, and runs each once on Weft. tests/abi/run configures it.
cmake_minimum_required(VERSION 3.21)
project(WeftTestsForAnotherMPI C Fortran)
enable_testing()

set(ABI "" CACHE STRING "The name of a table in src/abi")
set(WEFT_BUILD "" CACHE PATH "Weft's build tree")

cmake_path(SET PROJECT_SOURCE_DIR NORMALIZE ${CMAKE_CURRENT_SOURCE_DIR}/../../..)
include(${PROJECT_SOURCE_DIR}/tests/support/MpiTests.cmake)
file(CREATE_LINK ${WEFT_BUILD}/bin ${PROJECT_BINARY_DIR}/bin SYMBOLIC)
set(WEFT_GENERATED ${WEFT_BUILD}/generated)

# These test Weft's own libraries and modules, or use names that the other MPIs' headers and modules lack.
set(LEFT_OUT mpe recovery fortran_portable_f08 fortran_no-underscoring fortran_second-underscore)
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

# Routes, variants and size do not bear on the translation, so a program's first test will do. CMake keeps the function
# that this replaces under the name with an underscore.
function(weft_mpi_test name)
    cmake_parse_arguments(PARSE_ARGV 1 test "" VARIANT "RANKS;ROUTES;ENVIRONMENT;ARGUMENTS;LABELS")
    get_property(done GLOBAL PROPERTY tested)
    if(name IN_LIST done OR name IN_LIST LEFT_OUT OR test_VARIANT OR heavy IN_LIST test_LABELS)
        return()
    endif()
    set_property(GLOBAL APPEND PROPERTY tested ${name})
    list(APPEND test_ROUTES node)
    list(GET test_ROUTES 0 route)
    list(GET test_RANKS 0 ranks)
    if(ranks GREATER 6)
        set(ranks 6)
    endif()
    _weft_mpi_test(${name} RANKS ${ranks} ROUTES ${route} ENVIRONMENT ${test_ENVIRONMENT} ARGUMENTS ${test_ARGUMENTS}
                   LABELS translated ${test_LABELS})
    add_dependencies(programs ${name})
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
