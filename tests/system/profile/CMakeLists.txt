# Unoptimised, so that each call keeps its own line.
add_executable(slow slow.c)
target_compile_options(slow PRIVATE -g -O0)
target_link_libraries(slow PRIVATE mpi_abi Threads::Threads)

weft_scene_test(causes node mixed)
weft_scene_test(endings node mixed fishm)

if(TARGET mpi_fortran)
    add_executable(two_sites two_sites.f90)
    target_compile_options(two_sites PRIVATE -g -O0)
    target_link_libraries(two_sites PRIVATE mpi_fortran)
    weft_scene_test(fortran node)
endif()
