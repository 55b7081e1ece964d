#include "ofi/verbs.h"

#include "base/memory.h"
#include "ofi/choice.h"

#include <dlfcn.h>
#include <glob.h>
#include <ifaddrs.h>
#include <infiniband/verbs.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define SYSFS "/sys/class/infiniband"
#define ENOUGH_LOCKED_MEMORY ((rlim_t)1 << 30)

/* libibverbs is loaded like libfabric, so that a job on one node starts without it. */
#define VERBS(function) ((__typeof__(function) *)dlsym(library, #function))

static struct rdma_port *ports;
static int port_count;

/* An InfiniBand port lists its IPoIB interfaces, and an Ethernet port names the interface that it runs on. */
static bool serves_port(const char *interface, const struct rdma_port *port)
{
    char *ipoib = memory_format(SYSFS "/%s/device/net/%s", port->device, interface);
    char *ethernet = memory_format(SYSFS "/%s/ports/%d/gid_attrs/ndevs/*", port->device, port->number);
    bool serves = !access(ipoib, F_OK);
    glob_t files = {0};

    glob(ethernet, 0, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc && !serves; i++) {
        char name[64];
        FILE *file = fopen(files.gl_pathv[i], "re");
        if (!file) continue;
        serves = fscanf(file, "%63s", name) == 1 && !strcmp(name, interface);
        fclose(file);
    }
    globfree(&files);
    free(ethernet);
    free(ipoib);
    return serves;
}

static bool has_address(const struct rdma_port *port)
{
    struct ifaddrs *all;
    bool found = false;

    if (getifaddrs(&all)) return false;
    for (const struct ifaddrs *one = all; one && !found; one = one->ifa_next)
        found = one->ifa_addr && address_is_routable(one->ifa_addr) && serves_port(one->ifa_name, port);
    freeifaddrs(all);
    return found;
}

static void add_ports(void *library, struct ibv_device *device)
{
    static const char *const states[] = {"off", "down", "initialising", "armed", "active"};
    struct ibv_context *context = VERBS(ibv_open_device)(device);
    struct ibv_device_attr limits = {0};

    if (!context) return;
    VERBS(ibv_query_device)(context, &limits);
    for (int number = 1; number <= limits.phys_port_cnt; number++) {
        struct ibv_port_attr now = {0};
        VERBS(ibv_query_port)(context, number, (struct _compat_ibv_port_attr *)&now);
        ports = memory_resize(ports, port_count + 1, sizeof *ports);

        struct rdma_port *port = &ports[port_count++];
        *port = (struct rdma_port){.number = number,
                                   .state = states[MIN(now.state, IBV_PORT_ACTIVE)],
                                   .active = now.state >= IBV_PORT_ACTIVE,
                                   .can_share_receives = limits.max_srq > 0,
                                   .completion_limit = limits.max_cqe};
        snprintf(port->device, sizeof port->device, "%s", device->name);
        port->has_address = has_address(port);
    }
    VERBS(ibv_close_device)(context);
}

static void find_ports(void)
{
    void *library = dlopen("libibverbs.so.1", RTLD_LAZY | RTLD_NODELETE);
    struct ibv_device **devices = library ? VERBS(ibv_get_device_list)(NULL) : NULL;

    for (int i = 0; devices && devices[i]; i++) add_ports(library, devices[i]);
    if (devices) VERBS(ibv_free_device_list)(devices);
}

const struct rdma_port *verbs_ports(int *count)
{
    static pthread_once_t found = PTHREAD_ONCE_INIT;

    pthread_once(&found, find_ports);
    *count = port_count;
    return ports;
}

/* A privileged process may exceed its limit. The kernel judges that as it does for mlock, which is asked without
 * touching a page. */
size_t verbs_lockable_bytes(void)
{
    struct rlimit locked;
    int count;

    verbs_ports(&count);
    getrlimit(RLIMIT_MEMLOCK, &locked);
    if (!count || locked.rlim_cur >= ENOUGH_LOCKED_MEMORY) return SIZE_MAX;

    size_t beyond = locked.rlim_cur + getpagesize();
    void *pages = mmap(NULL, beyond, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) return locked.rlim_cur;

    bool is_privileged = !mlock2(pages, beyond, MLOCK_ONFAULT);
    munmap(pages, beyond);
    return is_privileged ? SIZE_MAX : locked.rlim_cur;
}

static int readiness(const struct rdma_port *port)
{
    return port->active + (port->active && port->has_address);
}

const char *verbs_diagnosis(void)
{
    static _Thread_local char text[256];
    struct rlimit locked;
    int count;
    const struct rdma_port *best = verbs_ports(&count);

    if (!count) return NULL;
    for (int i = 1; i < count; i++)
        if (readiness(&ports[i]) > readiness(best)) best = &ports[i];
    getrlimit(RLIMIT_MEMLOCK, &locked);

    if (!best->active)
        snprintf(text, sizeof text,
                 "Port %d of %s is %s. Check its cable and link, and that a subnet manager is running.", best->number,
                 best->device, best->state);
    else if (!best->has_address)
        snprintf(text, sizeof text, "Port %d of %s has no IP address. Give one to its IPoIB or Ethernet interface.",
                 best->number, best->device);
    else if (locked.rlim_cur < ENOUGH_LOCKED_MEMORY)
        snprintf(text, sizeof text,
                 "The locked-memory limit is %llu KiB. Raise it with `ulimit -l unlimited`, under Slurm in slurmd's "
                 "service file.",
                 (unsigned long long)locked.rlim_cur >> 10);
    else
        return NULL;
    return text;
}
