weft_unit_test(schedules)
target_sources(unit_schedules PRIVATE world.c)
weft_unit_test(algorithms)

# Nothing refers to the constructor that defines the predefined datatypes.
target_link_options(unit_schedules PRIVATE LINKER:--whole-archive $<TARGET_FILE:weft_static> LINKER:--no-whole-archive)
