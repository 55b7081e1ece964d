/* What the machine can do without any MPI, in microseconds. Each argument names a limit:
 *
 *     cache_line   one cache line goes from one core to another, and the same line comes back
 *     two_lines    each core writes a line of its own, as with a queue for each direction
 *     memcpy       one core copies 4 MiB
 *     libfabric    8 tagged bytes go one way over loopback, with the provider that FI_PROVIDER names
 */
#define _GNU_SOURCE
#include <rdma/fi_cm.h>
#include <rdma/fi_tagged.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { BATCHES = 101, COPIED_BYTES = 4 << 20 };

/* The two sides are processes on a core each. Neighbouring lines are fetched together, hence twice a line. */
static struct shared {
    alignas(128) atomic_long baton;
    struct {
        alignas(128) atomic_long turn;
        alignas(128) char address[256];
    } sides[2];
} * shared;
static int side;

static void insist(long result, const char *what)
{
    if (result >= 0) return;
    fprintf(stderr, "limits: %s: %s\n", what, fi_strerror(result == -1 ? errno : (int)-result));
    exit(1);
}

#define INSIST(call) insist(call, #call)

static double microseconds_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static double median_time(void (*step)(void), int steps)
{
    double sorted[BATCHES];

    for (int batch = 0; batch < BATCHES; batch++) {
        double start = microseconds_now();
        for (int i = 0; i < steps; i++) step();

        double time = (microseconds_now() - start) / steps;
        int at = batch;
        for (; at && sorted[at - 1] > time; at--) sorted[at] = sorted[at - 1];
        sorted[at] = time;
    }
    return sorted[BATCHES / 2];
}

static void pass_baton(void)
{
    static long turn;

    while (atomic_load_explicit(&shared->baton, memory_order_acquire) != turn + side) continue;
    atomic_store_explicit(&shared->baton, turn + side + 1, memory_order_release);
    turn += 2;
}

static double time_cache_line(void)
{
    return median_time(pass_baton, 1000) / 2;
}

static void pass_lines(void)
{
    static long turn;

    turn++;
    if (side == 0) atomic_store_explicit(&shared->sides[0].turn, turn, memory_order_release);
    while (atomic_load_explicit(&shared->sides[!side].turn, memory_order_acquire) != turn) continue;
    if (side == 1) atomic_store_explicit(&shared->sides[1].turn, turn, memory_order_release);
}

static double time_two_lines(void)
{
    return median_time(pass_lines, 1000) / 2;
}

static char source[COPIED_BYTES], destination[COPIED_BYTES];

static void copy_once(void)
{
    memcpy(destination, source, sizeof source);
    __asm__ volatile("" : : "r"(destination) : "memory");
}

static double time_memcpy(void)
{
    memset(source, 1, sizeof source);
    return side == 0 ? median_time(copy_once, 2) : 0;
}

static struct fid_ep *endpoint;
static struct fid_cq *queue;
static fi_addr_t partner;

static void open_endpoint(void)
{
    struct fi_info *hints = fi_allocinfo(), *info;
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    struct fid_av *addresses;

    hints->caps = FI_TAGGED;
    hints->ep_attr->type = FI_EP_RDM;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
    INSIST(fi_getinfo(FI_VERSION(1, 17), "127.0.0.1", NULL, FI_SOURCE, hints, &info));
    INSIST(fi_fabric(info->fabric_attr, &fabric, NULL));
    INSIST(fi_domain(fabric, info, &domain, NULL));
    INSIST(fi_cq_open(domain, &(struct fi_cq_attr){.format = FI_CQ_FORMAT_CONTEXT}, &queue, NULL));
    INSIST(fi_av_open(domain, &(struct fi_av_attr){0}, &addresses, NULL));
    INSIST(fi_endpoint(domain, info, &endpoint, NULL));
    INSIST(fi_ep_bind(endpoint, &queue->fid, FI_TRANSMIT | FI_RECV));
    INSIST(fi_ep_bind(endpoint, &addresses->fid, 0));
    INSIST(fi_enable(endpoint));
    INSIST(fi_getname(&endpoint->fid, shared->sides[side].address, &(size_t){sizeof shared->sides[side].address}));
    pass_lines();
    INSIST(fi_av_insert(addresses, shared->sides[!side].address, 1, &partner, 0, NULL));
}

static void send_word(void)
{
    static const uint64_t word;
    ssize_t result;

    while ((result = fi_tinject(endpoint, &word, sizeof word, partner, 0)) == -FI_EAGAIN) fi_cq_read(queue, NULL, 0);
    insist(result, "fi_tinject");
}

static void bounce_word(void)
{
    static uint64_t word;
    struct fi_cq_entry entry;
    ssize_t result;

    if (side == 0) send_word();
    INSIST(fi_trecv(endpoint, &word, sizeof word, NULL, FI_ADDR_UNSPEC, 0, 0, NULL));
    while ((result = fi_cq_read(queue, &entry, 1)) == -FI_EAGAIN) continue;
    insist(result, "fi_cq_read");
    if (side == 1) send_word();
}

static double time_libfabric(void)
{
    open_endpoint();
    return median_time(bounce_word, 50) / 2;
}

static double measure(const char *limit)
{
    if (!strcmp(limit, "cache_line")) return time_cache_line();
    if (!strcmp(limit, "two_lines")) return time_two_lines();
    if (!strcmp(limit, "memcpy")) return time_memcpy();
    if (!strcmp(limit, "libfabric")) return time_libfabric();
    fprintf(stderr, "limits: %s is none of cache_line, two_lines, memcpy and libfabric\n", limit);
    exit(2);
}

static void pin_to_own_processor(void)
{
    cpu_set_t set;
    int cpu = -1;

    INSIST(sched_getaffinity(0, sizeof set, &set));
    if (CPU_COUNT(&set) < 2) insist(-FI_ENODEV, "a second processor");
    for (int seen = 0; seen <= side;) {
        cpu++;
        seen += CPU_ISSET(cpu, &set) != 0;
    }
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    INSIST(sched_setaffinity(0, sizeof set, &set));
}

static void leave_if_partner_failed(int signal_number)
{
    int status;

    if (wait(&status) > 0 && status) _exit(1);
}

int main(int argc, char **argv)
{
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    insist(shared == MAP_FAILED ? -1 : 0, "mmap");
    signal(SIGCHLD, leave_if_partner_failed);

    pid_t child = fork();
    insist(child, "fork");
    side = child == 0;
    if (side == 1) INSIST(prctl(PR_SET_PDEATHSIG, SIGKILL));
    pin_to_own_processor();
    for (int i = 1; i < argc; i++) {
        double time = measure(argv[i]);

        if (side == 0) printf("%s %.5g\n", argv[i], time);
        pass_lines();
    }
    return 0;
}
