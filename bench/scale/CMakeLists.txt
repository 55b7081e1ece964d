# The programs of bench/large-jobs, which builds them.

# Under this name it is what Weft finds when it loads libfabric. Linked first, it also takes the calls to PMIx.
add_library(stand_ins SHARED launcher.c fabric.c)
target_compile_definitions(stand_ins PUBLIC _GNU_SOURCE)
target_include_directories(stand_ins SYSTEM PRIVATE ${FABRIC_INCLUDE_DIRS})
target_link_libraries(stand_ins PRIVATE PkgConfig::PMIX)
set_target_properties(stand_ins PROPERTIES OUTPUT_NAME fabric SOVERSION 1
                                           LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/stand-ins)

# It comes after the library's own option, and undoes it: `--weft` needs LD_LIBRARY_PATH to come first.
set(swappable -Wl,--enable-new-dtags)

add_executable(simulated simulated.c steps.c memory.c)
target_link_libraries(simulated PRIVATE stand_ins mpi_abi ${swappable})

add_executable(crowded crowded.c memory.c)
target_compile_definitions(crowded PRIVATE _GNU_SOURCE)
target_link_libraries(crowded PRIVATE mpi_abi Threads::Threads ${swappable})
set_target_properties(crowded PROPERTIES ENABLE_EXPORTS ON)
