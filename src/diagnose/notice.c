#include "diagnose/notice.h"

#include "base/tree.h"
#include "runtime/runtime.h"

static struct {
    size_t length;
    void (*handler)(int rank, const void *content);
} kinds[NOTICE_KINDS];

static uint32_t sent, received;

static void take(int process, const void *bytes, size_t length)
{
    const uint64_t *kind = bytes;

    if (process >= job.size) return;
    received++;
    if (length >= sizeof *kind && *kind < NOTICE_KINDS && kinds[*kind].handler &&
        length == sizeof *kind + kinds[*kind].length)
        kinds[*kind].handler(process, kind + 1);
}

void notice_expect(enum notice_kind kind, size_t length, void (*handler)(int, const void *))
{
    kinds[kind].length = length;
    kinds[kind].handler = handler;
    device_serve(SERVICE_DIAGNOSIS, take);
}

void notice_send(int rank, enum notice_kind kind, const void *content)
{
    uint64_t head = kind;
    struct buffer data = buffer_of_bytes(content, (MPI_Count)kinds[kind].length);

    if (!device_has_opened(rank)) return;
    sent++;
    device_notify(device_first_lane(), rank, SERVICE_DIAGNOSIS, &head, sizeof head, &data, 0, kinds[kind].length);
}

void notice_send_to_children(enum notice_kind kind, const void *content)
{
    for (int i = 0; i < tree_children(job.rank, job.size); i++) notice_send(tree_child(job.rank, i), kind, content);
}

struct traffic notices_other_traffic(void)
{
    struct traffic traffic = inspect_traffic();

    traffic.sent -= sent;
    traffic.received -= received;
    return traffic;
}

void notices_reset(void)
{
    sent = received = 0;
}
