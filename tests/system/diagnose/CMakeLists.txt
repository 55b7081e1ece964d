# Unoptimised, so that each call keeps its own line.
foreach(program hangs mistakes timed)
    add_executable(${program} ${program}.c)
    target_compile_options(${program} PRIVATE -g -O0)
    target_link_libraries(${program} PRIVATE mpi_abi Threads::Threads)
endforeach()

weft_scene_test(reports ${WEFT_ROUTES})
weft_scene_test(settings node)
weft_scene_test(silence node)
