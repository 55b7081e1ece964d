# libmpi_abi: the rooms of src, and the header and entry points that are generated from the table of procedures.

set(rooms base runtime runtime/* object datatype shm ofi core coll comm rma io diagnose diagnose/* recovery api)
list(TRANSFORM rooms REPLACE ".+" "${PROJECT_SOURCE_DIR}/src/\\0/*.c" OUTPUT_VARIABLE patterns)
file(GLOB library_sources CONFIGURE_DEPENDS ${patterns})
file(GLOB api_sources ${PROJECT_SOURCE_DIR}/src/api/*.c)

set(WEFT_GENERATORS ${PROJECT_SOURCE_DIR}/scripts/generate)
set(WEFT_TABLE ${PROJECT_SOURCE_DIR}/src/api/procedures.txt ${WEFT_GENERATORS}/table.py)
set(WEFT_PYTHON ${Python3_EXECUTABLE} -B)

add_custom_command(
    OUTPUT ${WEFT_GENERATED}/c.stamp
    BYPRODUCTS ${PROJECT_BINARY_DIR}/include/mpi.h ${WEFT_GENERATED}/api/entries.c ${WEFT_GENERATED}/api/bodies.h
               ${WEFT_GENERATED}/api/procedures.def
    COMMAND ${WEFT_PYTHON} ${WEFT_GENERATORS}/c_header.py ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/include/mpi.h
            ${PROJECT_VERSION}
    COMMAND ${WEFT_PYTHON} ${WEFT_GENERATORS}/c_entries.py ${PROJECT_SOURCE_DIR} ${WEFT_GENERATED}/api
    COMMAND ${CMAKE_COMMAND} -E touch ${WEFT_GENERATED}/c.stamp
    DEPENDS ${WEFT_TABLE} ${WEFT_GENERATORS}/c_header.py ${WEFT_GENERATORS}/c_entries.py ${WEFT_GENERATORS}/c_checks.py
            ${PROJECT_SOURCE_DIR}/include/mpi.h.in ${PROJECT_SOURCE_DIR}/CMakeLists.txt ${api_sources}
    COMMENT "Generating mpi.h and the C entry points")
add_custom_target(weft_generated DEPENDS ${WEFT_GENERATED}/c.stamp)

configure_file(include/mpi-ext.h include/mpi-ext.h COPYONLY)

# What any code that includes the library's own headers needs.
add_library(weft_internal INTERFACE)
add_dependencies(weft_internal weft_generated)
target_include_directories(weft_internal INTERFACE ${PROJECT_SOURCE_DIR}/src ${WEFT_GENERATED}
                                                   ${PROJECT_BINARY_DIR}/include)
target_include_directories(weft_internal SYSTEM INTERFACE ${FABRIC_INCLUDE_DIRS} ${VERBS_INCLUDE_DIRS}
                                                          ${DW_INCLUDE_DIRS})
target_compile_definitions(weft_internal INTERFACE _GNU_SOURCE)
target_link_libraries(weft_internal INTERFACE PkgConfig::PMIX PkgConfig::HWLOC Threads::Threads ${CMAKE_DL_LIBS} m)

include(CheckFunctionExists)
check_function_exists(close_range WEFT_HAS_NEW_GLIBC)
if(NOT WEFT_HAS_NEW_GLIBC)
    target_compile_options(weft_internal INTERFACE "$<$<COMPILE_LANGUAGE:C>:-include${PROJECT_SOURCE_DIR}/src/base/old_glibc.h>")
    add_compile_definitions(mallinfo2=mallinfo) # for the tests
    link_libraries(Threads::Threads ${CMAKE_DL_LIBS} rt) # later ones have all these in libc
endif()

add_library(weft_objects OBJECT ${library_sources} ${WEFT_GENERATED}/api/entries.c)
target_link_libraries(weft_objects PUBLIC weft_internal)
target_compile_options(weft_objects PRIVATE -fno-semantic-interposition -ftls-model=initial-exec)
set_target_properties(weft_objects PROPERTIES POSITION_INDEPENDENT_CODE ON)

# The same objects for the tools and the unit tests, which take only those that they use.
add_library(weft_static STATIC $<TARGET_OBJECTS:weft_objects>)
target_link_libraries(weft_static PUBLIC weft_internal)

add_library(mpi_abi SHARED $<TARGET_OBJECTS:weft_objects>)
target_link_libraries(mpi_abi PRIVATE weft_internal)
target_include_directories(mpi_abi INTERFACE $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>
                                             $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
# It is never unloaded, since PMIx's thread calls into it until the process ends.
target_link_options(mpi_abi PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map LINKER:-z,nodelete)
set_target_properties(mpi_abi PROPERTIES VERSION 1.0.0 SOVERSION 1 LINK_DEPENDS ${PROJECT_SOURCE_DIR}/cmake/exports.map
                                         INSTALL_RPATH_USE_LINK_PATH ON)

# What links it gets an RPATH, which comes before LD_LIBRARY_PATH, where another MPI's libmpi_abi may be.
target_link_options(mpi_abi INTERFACE LINKER:--disable-new-dtags)

# libfabric and libdw are loaded at run time, from where they were found unless LD_LIBRARY_PATH names others.
set_property(TARGET mpi_abi APPEND PROPERTY BUILD_RPATH ${FABRIC_LIBRARY_DIRS} ${DW_LIBRARY_DIRS})
set_property(TARGET mpi_abi APPEND PROPERTY INSTALL_RPATH ${FABRIC_LIBRARY_DIRS} ${DW_LIBRARY_DIRS})

# The fast paths cross files, and are short only when the linker inlines them.
set_target_properties(weft_objects weft_static mpi_abi PROPERTIES INTERPROCEDURAL_OPTIMIZATION_RELEASE ON)
target_compile_options(weft_objects PRIVATE $<$<AND:$<CONFIG:Release>,$<C_COMPILER_ID:GNU>>:-ffat-lto-objects>)
target_link_options(weft_static INTERFACE $<$<C_COMPILER_ID:GNU>:-fno-lto>)

# clang's objects have no machine code then, so whatever takes them must finish the job.
foreach(target weft_objects weft_static)
    target_link_options(${target} INTERFACE $<$<AND:$<CONFIG:Release>,$<C_COMPILER_ID:Clang>>:-flto=thin>)
endforeach()
