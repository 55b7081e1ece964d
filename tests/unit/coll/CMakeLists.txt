weft_unit_test(schedules)
target_sources(unit_schedules PRIVATE world.c cluster.c)
weft_unit_test(algorithms)
weft_unit_test(branches)

add_executable(timetable timetable.c world.c cluster.c)
target_include_directories(timetable PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(timetable PRIVATE weft_static)

# Nothing refers to the constructor that defines the predefined datatypes.
foreach(program unit_schedules timetable)
    target_link_options(${program} PRIVATE LINKER:--whole-archive $<TARGET_FILE:weft_static> LINKER:--no-whole-archive)
endforeach()
