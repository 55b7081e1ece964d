# cpack reads this once for each kind of package. A tarball is unpacked anywhere.
if(CPACK_GENERATOR STREQUAL DEB AND NOT CPACK_PACKAGING_INSTALL_PREFIX)
    set(CPACK_PACKAGING_INSTALL_PREFIX /opt/weft)
endif()
