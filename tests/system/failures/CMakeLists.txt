add_executable(dying_collectives dying_collectives.c)
target_link_libraries(dying_collectives PRIVATE test_support)

weft_scene_test(deaths node tcp mixed)
