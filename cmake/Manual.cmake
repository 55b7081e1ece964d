# The manual pages, which are generated from the tables.

file(GLOB manual_sources CONFIGURE_DEPENDS docs/man/*.in scripts/generate/fortran_*.py)
add_custom_command(
    OUTPUT ${WEFT_GENERATED}/manual.stamp
    COMMAND ${WEFT_PYTHON} ${WEFT_GENERATORS}/manual.py ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/share/man
            ${PROJECT_VERSION}
    COMMAND ${CMAKE_COMMAND} -E touch ${WEFT_GENERATED}/manual.stamp
    DEPENDS ${WEFT_TABLE} ${manual_sources} ${WEFT_GENERATORS}/manual.py ${WEFT_GENERATORS}/summaries.py
            src/api/summaries.txt src/base/settings.def src/tools/mpiexec/options.def
    COMMENT "Generating the manual pages")
add_custom_target(weft_manual ALL DEPENDS ${WEFT_GENERATED}/manual.stamp)
add_dependencies(weft_manual weft_generated)

install(DIRECTORY ${PROJECT_BINARY_DIR}/share/man/ DESTINATION ${CMAKE_INSTALL_MANDIR})
