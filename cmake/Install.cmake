# The installation names no path of its own, so that it can be moved.

include(CMakePackageConfigHelpers)

install(TARGETS mpi_abi EXPORT Weft)
install(FILES ${PROJECT_BINARY_DIR}/include/mpi.h ${PROJECT_BINARY_DIR}/include/mpi-ext.h TYPE INCLUDE)
install(FILES LICENSE README.md DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/weft)
install(DIRECTORY docs examples DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/weft
        PATTERN CMakeLists.txt EXCLUDE PATTERN man EXCLUDE)

# For -lmpi. A program still records libmpi_abi.so.1, and other MPIs' programs ask for a libmpi.so with a version.
file(CREATE_LINK libmpi_abi.so.1 ${PROJECT_BINARY_DIR}/lib/libmpi.so SYMBOLIC)
install(FILES ${PROJECT_BINARY_DIR}/lib/libmpi.so TYPE LIB)

install(EXPORT Weft NAMESPACE Weft:: FILE WeftConfig.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/Weft)
write_basic_package_version_file(WeftConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/WeftConfigVersion.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/Weft)

function(weft_pkg_config flags libraries)
    string(REGEX REPLACE "[^/]+" ".." way_to_prefix ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
    foreach(name ${ARGN})
        configure_file(${PROJECT_SOURCE_DIR}/cmake/weft.pc.in lib/pkgconfig/${name}.pc @ONLY)
        install(FILES ${PROJECT_BINARY_DIR}/lib/pkgconfig/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
    endforeach()
endfunction()

weft_pkg_config("" -lmpi_abi weft mpi mpi-c mpi-cxx)
if(TARGET mpi_fortran)
    weft_pkg_config("${WEFT_FORTRAN_FLAGS}" "-lmpi_fortran -lmpi_abi" weft-fortran mpi-fort)
endif()
if(TARGET mpi_fortran_i8)
    set(first_includes "-I\${includedir}/weft_i8 ")
    weft_pkg_config("${WEFT_FORTRAN_FLAGS} -fdefault-integer-8" "-lmpi_fortran_i8 -lmpi_abi" weft-fortran-i8)
endif()
