/* What each provider's source says of it, at the version of libfabric that is named. */
#include "enforcer.h"

#define ATOMIC_ORDERS (FI_ORDER_ATOMIC_RAR | FI_ORDER_ATOMIC_RAW | FI_ORDER_ATOMIC_WAR | FI_ORDER_ATOMIC_WAW)
#define PINNED_REGIONS (FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY)

/* fi_opx_init.c, fi_opx_domain.c, fi_opx_ep.c and fi_opx_atomic.c */
#define OPX                                                                                                           \
    .provider = "opx", .address_format = FI_ADDR_OPX, .devices = "hfi1_0", .order = ATOMIC_ORDERS, .inject_size = 16, \
    .largest_message = SIZE_MAX, .queue_size = SIZE_MAX, .tag_bits = 64, .ignores_hints = true,                       \
    .atomic_items = UINT64_MAX / 8

static const struct personality personalities[] = {
    /* verbs_info.c, verbs_mr.c and rxm_init.c. Weft asks rxm for no atomics. */
    {"verbs", "verbs;ofi_rxm", FI_VERSION(1, 17), FI_SOCKADDR_IN, "mlx5_0,127.0.0.1,InfiniBand",
     .order = FI_ORDER_SAS | FI_ORDER_SAW | FI_ORDER_RAR | FI_ORDER_RAW | FI_ORDER_RAS | FI_ORDER_WAW | FI_ORDER_WAS,
     .region_mode = PINNED_REGIONS, .inject_size = 192, .largest_message = 1 << 30, .queue_size = 2048, .tag_bits = 64,
     .lists_xrc = true, .takes_local_regions = true, .registers_for_writing = true, .feigns_delivery = true},

    /* fi_opx.h, fi_opx_av.c and fi_opx_rma.c */
    {"opx-1.20", OPX, .version = FI_VERSION(1, 20), .domain_prefix = "ib", .mode = FI_CONTEXT2 | FI_ASYNC_IOV,
     .needs_completion_flag = true, .refuses_unspecified_table = true},
    {"opx-2.0", OPX, .version = FI_VERSION(2, 0), .domain_prefix = "ib", .mode = FI_ASYNC_IOV,
     .needs_completion_flag = true},
    {"opx-2.6", OPX, .version = FI_VERSION(2, 6), .mode = FI_ASYNC_IOV, .lists_pci = true},

    /* psmx2_attr.c, psmx2_av.c and psmx2_init.c. Its atomics fill one packet, and its tags have the narrower layout. */
    {"psm2", "psm2", FI_VERSION(1, 17), FI_ADDR_PSMX2, "hfi1_0", .mode = FI_CONTEXT,
     .order = FI_ORDER_SAS | FI_ORDER_RAR | FI_ORDER_RAW | FI_ORDER_WAR | FI_ORDER_WAW | ATOMIC_ORDERS,
     .inject_size = 64, .largest_message = UINT32_MAX - 4095, .queue_size = UINT64_MAX, .tag_bits = 60,
     .atomic_items = 512, .lists_pci = true, .connect_seconds = 5},

    /* cxip_info.c, cxip.h, cxip_atomic.c and cxip_evtq.c */
    {"cxi", "cxi", FI_VERSION(2, 6), FI_ADDR_CXI, "cxi0", .order = FI_ORDER_SAS | FI_ORDER_WAW | ATOMIC_ORDERS,
     .region_mode = FI_MR_PROV_KEY | FI_MR_ALLOCATED | FI_MR_ENDPOINT, .inject_size = 192,
     .largest_message = UINT32_MAX, .queue_size = 1024, .tag_bits = 48, .atomic_items = 1, .lacks_products = true,
     .lists_pci = true, .least_completions = 131072},

    /* efa_prov_info.c, efa_user_info.c, efa_domain.c and efa_rdm_util.c. Weft asks it for no atomics. */
    {"efa", "efa", FI_VERSION(2, 6), FI_ADDR_EFA, "rdmap0s6,-,Ethernet", "-rdm", .order = FI_ORDER_SAS | ATOMIC_ORDERS,
     .region_mode = PINNED_REGIONS, .inject_size = 4096, .largest_message = UINT64_MAX, .queue_size = 4096,
     .tag_bits = 64, .lists_pci = true, .takes_local_regions = true, .rdma_interface = FI_VERSION(1, 18)},
};

const struct personality *personality(void)
{
    static _Thread_local const struct personality *found;

    for (size_t i = 0; !found; i++) {
        DEMAND(getenv("ENFORCER") && i < sizeof personalities / sizeof *personalities);
        if (!strcmp(personalities[i].key, getenv("ENFORCER"))) found = &personalities[i];
    }
    return found;
}

size_t largest_message(void)
{
    static _Thread_local size_t bytes;

    if (!bytes) bytes = number_from("ENFORCER_LARGEST_MESSAGE", personality()->largest_message);
    return bytes;
}
