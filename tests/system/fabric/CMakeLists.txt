list(GET FABRIC_LINK_LIBRARIES 0 real_libfabric)
add_library(enforcer MODULE enforcer.c)
target_include_directories(enforcer PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_include_directories(enforcer SYSTEM PRIVATE ${FABRIC_INCLUDE_DIRS})
target_compile_definitions(enforcer PRIVATE REAL_LIBFABRIC="${real_libfabric}")
target_link_libraries(enforcer PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(enforcer PROPERTIES OUTPUT_NAME fabric SUFFIX .so.1
                                          LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/enforcer)
