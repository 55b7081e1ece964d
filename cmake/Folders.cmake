# The folders of an installation. Its parts find each other from where they are, so each folder is relative to the prefix.

include(GNUInstallDirs)

foreach(folder BINDIR LIBDIR INCLUDEDIR DATADIR)
    file(RELATIVE_PATH CMAKE_INSTALL_${folder} ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_${folder}})
    string(REGEX REPLACE "/$" "" CMAKE_INSTALL_${folder} "${CMAKE_INSTALL_${folder}}")
    if(CMAKE_INSTALL_${folder} MATCHES "^([.][.](/|$)|$)")
        message(FATAL_ERROR "CMAKE_INSTALL_${folder} is ${CMAKE_INSTALL_FULL_${folder}}, but must lie within "
                            "CMAKE_INSTALL_PREFIX, which is ${CMAKE_INSTALL_PREFIX}. Give it as a relative path.")
    endif()
endforeach()

# The build tree works as an installation. It has the usual names, and another one, such as lib64, is a link to them.
set(usual_folders bin lib include share)
set(chosen_folders ${CMAKE_INSTALL_BINDIR} ${CMAKE_INSTALL_LIBDIR} ${CMAKE_INSTALL_INCLUDEDIR} ${CMAKE_INSTALL_DATADIR})
foreach(usual chosen IN ZIP_LISTS usual_folders chosen_folders)
    cmake_path(GET chosen PARENT_PATH parent)
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${usual} ${PROJECT_BINARY_DIR}/${parent})
    if(NOT chosen STREQUAL usual)
        file(CREATE_LINK ${PROJECT_BINARY_DIR}/${usual} ${PROJECT_BINARY_DIR}/${chosen} SYMBOLIC)
    endif()
endforeach()

set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_INSTALL_RPATH $ORIGIN)
set(WEFT_GENERATED ${PROJECT_BINARY_DIR}/generated)

file(CONFIGURE OUTPUT ${WEFT_GENERATED}/base/folders.h @ONLY CONTENT [[
#define FOLDER_BIN "@CMAKE_INSTALL_BINDIR@"
#define FOLDER_LIB "@CMAKE_INSTALL_LIBDIR@"
#define FOLDER_INCLUDE "@CMAKE_INSTALL_INCLUDEDIR@"
#define FOLDER_DATA "@CMAKE_INSTALL_DATADIR@/weft"
]])
