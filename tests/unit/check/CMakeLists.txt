weft_unit_test(large_checks)
set(sources roster.c findings.c report.c)
list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/src/tools/check/)
target_sources(unit_large_checks PRIVATE ${sources})
