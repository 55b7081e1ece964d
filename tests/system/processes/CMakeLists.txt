foreach(program confined connected_jobs lives)
    add_executable(${program} ${program}.c)
    target_link_libraries(${program} PRIVATE test_support)
endforeach()

weft_scene_test(confinement node)
weft_scene_test(lives node tcp)
