# The module file, and what cpack makes. Both packages keep to a folder of their own, so they clash with no other MPI.

set(module_file ${CMAKE_INSTALL_DATADIR}/modulefiles/weft/${PROJECT_VERSION})
cmake_path(GET module_file PARENT_PATH module_folder)
configure_file(modulefile.in ${PROJECT_BINARY_DIR}/${module_file} @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/${module_file} DESTINATION ${module_folder})

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_NAME weft)
set(CPACK_PACKAGE_FILE_NAME weft-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_VENDOR "The Weft authors")
set(CPACK_PACKAGE_CONTACT "The Weft authors" CACHE STRING "The maintainer that a package names")
set(CPACK_PACKAGE_DESCRIPTION "The library, its headers and Fortran modules, the compiler wrappers and mpiexec.")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_SOURCE_DIR}/cpack.cmake)
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_PACKAGE_FILE_NAME weft-${PROJECT_VERSION})
set(CPACK_SOURCE_IGNORE_FILES "/[.]git(/|$)" "^${PROJECT_SOURCE_DIR}/build" "^${PROJECT_BINARY_DIR}/")
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libfabric1 (>= 1.17), libibverbs1") # loaded at run time, so no file names them
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libdw1, ibverbs-providers, gcc, libc6-dev, g++, gfortran")

include(CPack)
