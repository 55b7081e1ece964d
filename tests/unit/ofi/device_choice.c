#include "ofi/choice.h"
#include "support/unit.h"

#include <arpa/inet.h>
#include <limits.h>

#define SETS(cpus, nodes) \
    "cpuset='" cpus "' complete_cpuset='" cpus "' nodeset='" nodes "' complete_nodeset='" nodes "'"
#define PACKAGE(index, bit, device)                                                                  \
    "<object type='Package' os_index='" index                                                        \
    "' " SETS(bit, bit) ">"                                                                          \
                        "<object type='NUMANode' os_index='" index                                   \
                        "' " SETS(bit, bit) "/>"                                                     \
                                            "<object type='PU' os_index='" index                     \
                                            "' " SETS(bit, bit) "/>"                                 \
                                                                "<object type='OSDev' name='" device \
                                                                "' osdev_type='3'/></object>"

static void the_device_of_the_own_package_is_nearest(void)
{
    char xml[] =
        "<?xml version='1.0' encoding='UTF-8'?>\n<topology version='2.0'><object type='Machine' os_index='0' " SETS(
            "0x3", "0x3") " allowed_cpuset='0x3' allowed_nodeset='0x3'>" PACKAGE("0", "0x1", "mlx5_0")
            PACKAGE("1", "0x2", "mlx5_1") "</object></topology>\n";
    hwloc_topology_t topology;
    hwloc_cpuset_t binding = hwloc_bitmap_alloc();

    for (char *quote = xml; (quote = strchr(quote, '\''));) *quote = '"';
    hwloc_topology_init(&topology);
    hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_ALL);
    CU_ASSERT_FATAL(!hwloc_topology_set_xmlbuffer(topology, xml, sizeof xml) && !hwloc_topology_load(topology));

    hwloc_bitmap_only(binding, 1);
    CU_ASSERT_EQUAL(device_distance(topology, binding, "mlx5_1", NULL), 0);
    CU_ASSERT_EQUAL(device_distance(topology, binding, "mlx5_0", NULL), 1);
    CU_ASSERT_EQUAL(device_distance(topology, binding, "hfi1_0", NULL), INT_MAX);
    hwloc_bitmap_set(binding, 0);
    CU_ASSERT_EQUAL(device_distance(topology, binding, "mlx5_0", NULL), 0);
    hwloc_bitmap_free(binding);
    hwloc_topology_destroy(topology);
}

static void ranks_spread_over_equal_devices(void)
{
    const int distances[] = {1, 0, 2, 0}, unknown[] = {INT_MAX, INT_MAX};

    for (int rank = 0; rank < 6; rank++) {
        CU_ASSERT_EQUAL(nearest_in_turn(distances, 4, rank), rank % 2 ? 3 : 1);
        CU_ASSERT_EQUAL(nearest_in_turn(unknown, 2, rank), rank % 2);
    }
}

static void detours_and_link_local_addresses_are_known(void)
{
    struct sockaddr_in6 address = {.sin6_family = AF_INET6};

    CU_ASSERT(interface_is_a_detour("docker0") && interface_is_a_detour("br-5f2a") && interface_is_a_detour("wg0"));
    CU_ASSERT(!interface_is_a_detour("br0") && !interface_is_a_detour("ib0") && !interface_is_a_detour("enp3s0"));
    inet_pton(AF_INET6, "fe80::1", &address.sin6_addr);
    CU_ASSERT(!address_is_routable((struct sockaddr *)&address));
    inet_pton(AF_INET6, "fd00::1", &address.sin6_addr);
    CU_ASSERT(address_is_routable((struct sockaddr *)&address));
}

UNIT_TESTS(UNIT(the_device_of_the_own_package_is_nearest), UNIT(ranks_spread_over_equal_devices),
           UNIT(detours_and_link_local_addresses_are_known))
