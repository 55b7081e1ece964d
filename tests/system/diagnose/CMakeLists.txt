# Unoptimised, so that each call keeps its own line.
foreach(program hangs mistakes)
    add_executable(${program} ${program}.c)
    target_compile_options(${program} PRIVATE -g -O0)
    target_link_libraries(${program} PRIVATE mpi_abi Threads::Threads)
endforeach()
