add_executable(heat heat.c)
target_link_libraries(heat PRIVATE mpi_abi m)

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/fortran)
    add_subdirectory(fortran)
endif()
