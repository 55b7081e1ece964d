list(GET FABRIC_LINK_LIBRARIES 0 real_libfabric)
add_library(enforcer MODULE enforcer.c)
target_include_directories(enforcer PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_include_directories(enforcer SYSTEM PRIVATE ${FABRIC_INCLUDE_DIRS})
target_compile_definitions(enforcer PRIVATE REAL_LIBFABRIC="${real_libfabric}")
target_link_libraries(enforcer PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(enforcer PROPERTIES OUTPUT_NAME fabric SUFFIX .so.1
                                          LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/enforcer)

weft_mpi_test(registration RANKS 2 ROUTES tcp fishm)

add_executable(cut_link cut_link.c)
target_link_libraries(cut_link PRIVATE mpi_abi)
add_test(NAME fabric.unreachable COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/unreachable ${PROJECT_BINARY_DIR}/bin
                                         $<TARGET_FILE:cut_link>)
add_test(NAME fabric.choosing COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/choosing ${PROJECT_BINARY_DIR}/bin
                                      $<TARGET_FILE:registration>)
set_tests_properties(fabric.unreachable fabric.choosing PROPERTIES TIMEOUT 200 LABELS system)
