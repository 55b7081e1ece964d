# Unoptimised, so that each call keeps its own line.
foreach(program crashes hangs mistakes races misuses timed)
    add_executable(${program} ${program}.c)
    target_compile_options(${program} PRIVATE -g -O0)
    target_link_libraries(${program} PRIVATE mpi_abi Threads::Threads)
endforeach()

if(TARGET mpi_fortran)
    add_executable(fortran_crashes fortran_crashes.f90)
    target_compile_options(fortran_crashes PRIVATE -g -O0 $<$<Fortran_COMPILER_ID:GNU>:-fno-sanitize=all>)
    target_link_libraries(fortran_crashes PRIVATE mpi_fortran)
    add_executable(fortran_misuses fortran_misuses.f90)
    target_compile_options(fortran_misuses PRIVATE -g -O0 $<$<Fortran_COMPILER_ID:GNU>:-fno-sanitize=all>)
    target_link_libraries(fortran_misuses PRIVATE mpi_fortran)
endif()
target_compile_options(crashes PRIVATE -fno-sanitize=all -fno-stack-protector)

# Its variables must lie where its debug information says, which a sanitizer's checks of the stack would change.
target_compile_options(misuses PRIVATE -fno-sanitize=address)

weft_scene_test(backtraces node)
weft_scene_test(checks node)
weft_scene_test(hangs node)
weft_scene_test(reports ${WEFT_ROUTES})
weft_scene_test(races node mixed)
weft_scene_test(settings node)
weft_scene_test(silence node)
