# A library for each table, which stands in for another MPI's, and the hook that makes the loader take it.

set(generated ${WEFT_GENERATED}/abi)
file(GLOB tables CONFIGURE_DEPENDS *.table)
list(TRANSFORM tables REPLACE ".*/(.*)[.]table" "\\1" OUTPUT_VARIABLE abis)
list(TRANSFORM abis REPLACE ".+" "${generated}/\\0.c" OUTPUT_VARIABLE facts)
list(TRANSFORM abis REPLACE ".+" "${generated}/\\0.ld" OUTPUT_VARIABLE names)
file(GLOB generators ${WEFT_GENERATORS}/*.py)

add_custom_command(
    OUTPUT ${generated}/stamp
    BYPRODUCTS ${generated}/hot_entries.c ${generated}/cold_entries.c ${generated}/c_functions.def
               ${generated}/fortran_functions.def ${generated}/callbacks.def ${generated}/libraries.def
               ${generated}/commons.c ${facts} ${names}
    COMMAND ${WEFT_PYTHON} ${WEFT_GENERATORS}/abi_entries.py ${PROJECT_SOURCE_DIR} ${generated}
    COMMAND ${WEFT_PYTHON} ${WEFT_GENERATORS}/abi_library.py ${PROJECT_SOURCE_DIR} ${generated}
    COMMAND ${CMAKE_COMMAND} -E touch ${generated}/stamp
    DEPENDS ${WEFT_TABLE} ${generators} ${tables} ${PROJECT_SOURCE_DIR}/include/mpi.h.in
    COMMENT "Generating the translation of other MPIs' ABIs")
add_custom_target(weft_abi_generated DEPENDS ${generated}/stamp)
add_dependencies(weft_generated weft_abi_generated)

add_library(weft_translation OBJECT call.c callbacks.c dialect.c extras.c ports.c weft.c ../base/log.c ../base/memory.c
                                    ../base/text.c ${generated}/hot_entries.c ${generated}/cold_entries.c)
target_link_libraries(weft_translation PUBLIC weft_internal)
set_target_properties(weft_translation PROPERTIES POSITION_INDEPENDENT_CODE ON)

# Some two thousand small functions, which full optimisation would make slow to compile and hardly faster to run.
set_source_files_properties(${generated}/cold_entries.c callbacks.c PROPERTIES
                            COMPILE_OPTIONS "-Og;-g0;-fno-inline;-fno-sanitize=all")
set_source_files_properties(${generated}/hot_entries.c PROPERTIES COMPILE_OPTIONS "-g0;-fno-sanitize=all")

add_library(weft_commons SHARED ${generated}/commons.c)
target_link_libraries(weft_commons PRIVATE weft_internal)
target_link_options(weft_commons PRIVATE LINKER:--as-needed)
target_compile_options(weft_commons PRIVATE -fno-sanitize=all)
install(TARGETS weft_commons)

foreach(abi ${abis})
    add_library(weft_${abi} SHARED ${generated}/${abi}.c)
    target_link_libraries(weft_${abi} PRIVATE weft_translation weft_commons mpi_abi ${generated}/${abi}.ld)
    target_link_options(weft_${abi} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                                            LINKER:--as-needed,-z,nodelete,-z,defs)
    set_source_files_properties(${generated}/${abi}.c PROPERTIES COMPILE_OPTIONS "-O0;-fno-sanitize=all")
    install(TARGETS weft_${abi})
endforeach()

add_library(weft_loader MODULE loader.c)
add_dependencies(weft_loader weft_generated)
target_include_directories(weft_loader PRIVATE ${PROJECT_SOURCE_DIR}/src ${WEFT_GENERATED})
target_compile_definitions(weft_loader PRIVATE _GNU_SOURCE)
target_compile_options(weft_loader PRIVATE -ffreestanding -fno-stack-protector -fno-sanitize=all)
target_link_options(weft_loader PRIVATE -nostartfiles -fno-sanitize=all LINKER:--as-needed)
install(TARGETS weft_loader DESTINATION ${CMAKE_INSTALL_LIBDIR})
