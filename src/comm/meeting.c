#include "comm/meeting.h"

#include "base/error.h"
#include "base/memory.h"
#include "core/device.h"
#include "runtime/runtime.h"

#include <limits.h>

/* SplitMix64's finaliser. */
static uint64_t mix(uint64_t label, uint64_t word)
{
    uint64_t value = (label ^ word) + 0x9e3779b97f4a7c15;

    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
    value = (value ^ value >> 27) * 0x94d049bb133111eb;
    return value ^ value >> 31;
}

uint64_t label_add(uint64_t label, const void *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++) label = mix(label, ((const unsigned char *)bytes)[i]);
    return label;
}

uint64_t label_add_group(uint64_t label, const struct group *group)
{
    for (int rank = 0; rank < group->size; rank++) label = mix(label, device_identity_of(group_process(group, rank)));
    return label;
}

static struct partner meeting_of(struct group *group, uint64_t label)
{
    uint64_t hash = label_add_group(label, group);
    struct comm *comm = comm_new(CONTEXT_MEETINGS + hash % CONTEXT_MEETINGS, group, group);

    return (struct partner){.comm = comm, .tag = (int)(hash >> 32 & INT_MAX), .channel = CHANNEL_INTERNAL};
}

struct partner meeting_with(int process, uint64_t label)
{
    bool first = device_identity_of(job.rank) < device_identity_of(process);
    struct group *pair = group_of_processes(first ? (int[]){job.rank, process} : (int[]){process, job.rank}, 2);
    struct partner line = meeting_of(pair, label);

    line.rank = first;
    object_release(pair);
    return line;
}

int exchange_bytes(const struct partner *to, const void *outgoing, size_t outgoing_bytes, const struct partner *from,
                   void *incoming, size_t incoming_bytes)
{
    struct buffer out = buffer_of_bytes(outgoing, outgoing_bytes), in = buffer_of_bytes(incoming, incoming_bytes);
    struct request *receive = device_ireceive(from, &in), *send = device_isend(to, &out, SEND_STANDARD);
    int send_err = device_wait(send), err = device_wait(receive);

    if (!err && receive->bytes != in.count)
        err = error_new(MPI_ERR_NOT_SAME, "another process is making a different communicator\nCheck the arguments.");
    request_free(send);
    request_free(receive);
    return send_err ? send_err : err;
}

/* Bruck's algorithm: `known` holds the values from this rank's onwards, and doubles in each round. */
int meeting_allgather(struct group *group, uint64_t label, uint32_t own, uint32_t *all)
{
    struct partner to = meeting_of(group, label), from = to;
    int size = group->size, rank = group->rank, err = MPI_SUCCESS;
    uint32_t *known = NEW_ARRAY(uint32_t, size);

    known[0] = own;
    for (int distance = 1; distance < size && !err; distance *= 2) {
        size_t bytes = MIN(distance, size - distance) * sizeof *known;
        to.rank = (rank + size - distance) % size;
        from.rank = (rank + distance) % size;
        err = exchange_bytes(&to, known, bytes, &from, known + distance, bytes);
    }
    for (int i = 0; i < size; i++) all[(rank + i) % size] = known[i];
    free(known);
    object_release(to.comm);
    return err;
}
