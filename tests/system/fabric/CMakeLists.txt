add_subdirectory(enforcer)

# With a RUNPATH, so that a scene can run them on another build's library.
foreach(program costs crossed_lanes cut_link demands no_descriptors registration)
    add_executable(${program} ${program}.c)
    target_link_libraries(${program} PRIVATE test_support mpi_abi ${CMAKE_DL_LIBS} -Wl,--enable-new-dtags)
endforeach()

weft_mpi_test(registration RANKS 2 ROUTES tcp fishm)
weft_mpi_test(costs RANKS 3 ROUTES tcp)

# fabric_scenes(SCRIPT scene...): each scene is a function of the script, and a test.
function(fabric_scenes script)
    foreach(scene ${ARGN})
        add_test(NAME fabric.${script}.${scene}
                 COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${PROJECT_BINARY_DIR} ${PROJECT_BINARY_DIR} ${scene})
        set_tests_properties(fabric.${script}.${scene} PROPERTIES TIMEOUT 200 LABELS system)
    endforeach()
endfunction()

fabric_scenes(choosing interfaces few_ports one_network equal_devices mismatch by_pci opx_unit)
fabric_scenes(unreachable over_tcp over_rdma behind_a_firewall computing_on_psm2 descriptors)
fabric_scenes(providers opx_opens opx_completes omni_path_atomics constant_data little_locked_memory few_registrations
              efa_cache efa_rdma cxi_queue cxi_atomics few_endpoints psm2_lanes)
