# The installation names no path of its own, so that it can be moved.

include(CMakePackageConfigHelpers)

install(TARGETS mpi_abi EXPORT Weft DESTINATION lib)
install(FILES ${PROJECT_BINARY_DIR}/include/mpi.h ${PROJECT_BINARY_DIR}/include/mpi-ext.h DESTINATION include)

install(EXPORT Weft NAMESPACE Weft:: FILE WeftConfig.cmake DESTINATION lib/cmake/Weft)
write_basic_package_version_file(WeftConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/WeftConfigVersion.cmake DESTINATION lib/cmake/Weft)

function(weft_pkg_config name flags libraries)
    configure_file(${PROJECT_SOURCE_DIR}/cmake/weft.pc.in lib/pkgconfig/${name}.pc @ONLY)
    install(FILES ${PROJECT_BINARY_DIR}/lib/pkgconfig/${name}.pc DESTINATION lib/pkgconfig)
endfunction()

weft_pkg_config(weft "" -lmpi_abi)
if(TARGET mpi_fortran)
    weft_pkg_config(weft-fortran "${WEFT_FORTRAN_FLAGS}" "-lmpi_fortran -lmpi_abi")
endif()
