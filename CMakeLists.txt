cmake_minimum_required(VERSION 3.21)
project(Weft VERSION 0.2.0 DESCRIPTION "An RDMA-native MPI 5.0" LANGUAGES C)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The type of build" FORCE)
endif()
option(BUILD_TESTING "Build the tests" ON)
option(WEFT_WERROR "Treat warnings as errors" OFF)
set(WEFT_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")

include(CheckLanguage)
check_language(Fortran)
if(CMAKE_Fortran_COMPILER)
    enable_language(Fortran)
endif()
if(CMAKE_Fortran_COMPILER_ID STREQUAL GNU)
    set(WEFT_FORTRAN_FLAGS -fallow-argument-mismatch) # mpif.h has no interfaces, and buffers are of any type
elseif(CMAKE_Fortran_COMPILER_ID STREQUAL LLVMFlang AND NOT CMAKE_Fortran_LINKER_WRAPPER_FLAG)
    set(CMAKE_Fortran_LINKER_WRAPPER_FLAG -Wl,) # an old CMake does not know how flang passes options to the linker
    set(CMAKE_Fortran_LINKER_WRAPPER_FLAG_SEP ,)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/Folders.cmake)

add_compile_options("$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra;-Wshadow;-Wno-unused-parameter>")
if(WEFT_WERROR)
    add_compile_options(-Werror)
endif()
if(WEFT_SANITIZE)
    set(WEFT_SANITIZER_FLAGS -fsanitize=${WEFT_SANITIZE})
    add_compile_options(${WEFT_SANITIZER_FLAGS} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(${WEFT_SANITIZER_FLAGS})
endif()

find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(FABRIC REQUIRED libfabric>=1.17)
pkg_check_modules(VERBS REQUIRED libibverbs)
pkg_check_modules(DW REQUIRED libdw>=0.176)
pkg_check_modules(PMIX REQUIRED IMPORTED_TARGET pmix>=4.2)
pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET hwloc>=2)

include(cmake/Library.cmake)

foreach(part src/f77 src/f90 src/abi src/mpe src/tools examples bench packaging)
    add_subdirectory(${part})
endforeach()

include(cmake/Manual.cmake)
include(cmake/Install.cmake)

if(BUILD_TESTING)
    enable_testing()
    add_subdirectory(tests)
endif()
