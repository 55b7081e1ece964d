# libmpe. It reaches MPI by the PMPI_ names, and has its own copy of the timeline's writer and of src/base.

add_library(mpe SHARED debugger.c decomposition.c fortran.c log.c process.c sequence.c states.c tags.c)
target_link_libraries(mpe PUBLIC mpi_abi PRIVATE weft_static)
target_link_options(mpe PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:--as-needed)
set_target_properties(mpe PROPERTIES VERSION 1.0.0 SOVERSION 1)

foreach(source ../../include/mpe.h ../../include/mpe_log.h mpe_logf.h.in)
    cmake_path(GET source STEM name)
    configure_file(${source} ${PROJECT_BINARY_DIR}/include/${name}.h COPYONLY)
    install(FILES ${PROJECT_BINARY_DIR}/include/${name}.h TYPE INCLUDE)
endforeach()
install(TARGETS mpe EXPORT Weft)
