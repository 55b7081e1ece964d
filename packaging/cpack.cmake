# cpack reads this once for each kind of package. A tarball is unpacked anywhere.
if(CPACK_GENERATOR STREQUAL DEB AND CPACK_PACKAGING_INSTALL_PREFIX STREQUAL /usr)
    set(CPACK_PACKAGING_INSTALL_PREFIX /opt/weft)
endif()
