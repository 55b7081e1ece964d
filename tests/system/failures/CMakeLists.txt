foreach(program dying_collectives random_deaths survivors task_farm)
    add_executable(${program} ${program}.c)
    target_link_libraries(${program} PRIVATE test_support)
endforeach()

set(bindings)
if(TARGET mpi_fortran)
    set(bindings 0 1 2)
    foreach(binding ${bindings})
        add_executable(recovering_${binding} recovering.F90)
        target_compile_definitions(recovering_${binding} PRIVATE BINDING=${binding})
        target_link_libraries(recovering_${binding} PRIVATE mpi_fortran)
    endforeach()
endif()

weft_scene_test(deaths node tcp mixed)

foreach(program dead_holder dead_updater dying_windows dying_files)
    add_executable(${program} ${program}.c)
    target_link_libraries(${program} PRIVATE test_support)
endforeach()

weft_scene_test(windows_and_files node tcp mixed)

weft_scene_test(recovery node)
list(JOIN bindings " " bindings)
set_property(TEST failures.recovery.node APPEND PROPERTY ENVIRONMENT "BINDINGS=${bindings}")
