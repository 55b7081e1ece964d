# The commands in bin. Each takes from the library only the objects that it uses.

function(weft_tool name)
    add_executable(${name} tool.c ${ARGN})
    target_link_libraries(${name} PRIVATE weft_static)
    target_link_options(${name} PRIVATE LINKER:--as-needed)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
                                             INSTALL_RPATH_USE_LINK_PATH ON)
    install(TARGETS ${name})
endfunction()

function(weft_aliases tool)
    foreach(alias ${ARGN})
        file(CREATE_LINK ${tool} ${PROJECT_BINARY_DIR}/bin/${alias} SYMBOLIC)
        install(FILES ${PROJECT_BINARY_DIR}/bin/${alias} TYPE BIN)
    endforeach()
endfunction()

file(GLOB mpiexec_sources CONFIGURE_DEPENDS mpiexec/*.c)
weft_tool(mpiexec ${mpiexec_sources})
weft_aliases(mpiexec mpirun)
add_dependencies(mpiexec weft_loader) # it names that hook to the ranks
configure_file(mpiexec/valgrind.supp ${PROJECT_BINARY_DIR}/share/weft/valgrind.supp COPYONLY)
install(FILES mpiexec/valgrind.supp DESTINATION ${CMAKE_INSTALL_DATADIR}/weft)

# The library starts this one, and looks for it in its own folder.
add_executable(weft-backtrace backtrace.c)
target_link_libraries(weft-backtrace PRIVATE weft_static)
target_link_options(weft-backtrace PRIVATE LINKER:--as-needed)
set_target_properties(weft-backtrace PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
                                                BUILD_RPATH "${DW_LIBRARY_DIRS}" INSTALL_RPATH "${DW_LIBRARY_DIRS}")
add_dependencies(mpi_abi weft-backtrace)
install(TARGETS weft-backtrace DESTINATION ${CMAKE_INSTALL_LIBDIR})

# A package manager's compilers may be gone when the wrappers run, so it can name others.
if(NOT WEFT_C_COMPILER)
    set(WEFT_C_COMPILER ${CMAKE_C_COMPILER})
endif()
if(NOT WEFT_FORTRAN_COMPILER)
    set(WEFT_FORTRAN_COMPILER ${CMAKE_Fortran_COMPILER})
endif()
find_program(WEFT_CXX_COMPILER NAMES $ENV{CXX} c++ DOC "The compiler that mpicxx runs")
weft_tool(mpicc wrapper.c)
weft_aliases(mpicc mpicxx mpic++ mpifort mpif90 mpif77)
target_compile_definitions(mpicc PRIVATE
    WEFT_C_COMPILER="${WEFT_C_COMPILER}"
    WEFT_CXX_COMPILER="$<IF:$<BOOL:${WEFT_CXX_COMPILER}>,${WEFT_CXX_COMPILER},c++>"
    WEFT_FORTRAN_COMPILER="$<IF:$<BOOL:${WEFT_FORTRAN_COMPILER}>,${WEFT_FORTRAN_COMPILER},gfortran>"
    WEFT_FORTRAN_FLAGS="${WEFT_FORTRAN_FLAGS}"
    WEFT_SANITIZER_FLAGS="${WEFT_SANITIZER_FLAGS}")

# Its check is an MPI program that also asks the rooms below MPI, so it has all of the library's objects.
file(GLOB check_sources CONFIGURE_DEPENDS check/*.c)
weft_tool(weft-info info.c ${check_sources} $<TARGET_OBJECTS:weft_objects>)
target_compile_definitions(weft-info PRIVATE WEFT_FABRIC_VERSION="${FABRIC_VERSION}"
    WEFT_BUILD="${CMAKE_C_COMPILER_ID} ${CMAKE_C_COMPILER_VERSION} as $<CONFIG>")
set_target_properties(weft-info PROPERTIES BUILD_RPATH "${FABRIC_LIBRARY_DIRS}" INSTALL_RPATH "${FABRIC_LIBRARY_DIRS}")
add_custom_target(settings-page COMMAND weft-info --markdown > ${PROJECT_SOURCE_DIR}/docs/settings.md)
