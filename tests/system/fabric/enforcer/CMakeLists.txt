list(GET FABRIC_LINK_LIBRARIES 0 real_libfabric)
add_library(enforcer MODULE completions.c library.c objects.c offers.c personalities.c regions.c transfers.c)
target_include_directories(enforcer PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_include_directories(enforcer SYSTEM PRIVATE ${FABRIC_INCLUDE_DIRS})
target_compile_definitions(enforcer PRIVATE _GNU_SOURCE REAL_LIBFABRIC="${real_libfabric}")
target_link_libraries(enforcer PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(enforcer PROPERTIES OUTPUT_NAME fabric SUFFIX .so.1 C_VISIBILITY_PRESET hidden
                                          LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/enforcer)
