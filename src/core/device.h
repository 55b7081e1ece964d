/* The device: all that the rooms above see of communication.
 *
 * The engine has one instance, a lane, or for threads several. A communicator's messages keep to its lane.
 *
 * When there is a lock, callers hold the part of the lane or communicator that they name, and otherwise the whole. The
 * functions that poll or wait let go of it now and then, so other threads may have run by the time they return. */
#pragma once

#include "base/packet.h"
#include "core/request.h"

#include <stdint.h>

/* ---- Life ---- */

/* Opens the transports and publishes their addresses. It waits for no other process. The runtime is open by then. */
int device_open(bool has_threads);

/* It carries what belongs to no communicator, and all that goes to other jobs. */
struct lane *device_first_lane(void);
int lane_number(const struct lane *lane);

/* Such as "shared memory and libfabric tcp (eth0)". The caller frees it. */
char *device_describe_transports(void);

/* Every rank of the job calls these once. Meeting finds out whether they can reach each other, and with `serves` makes
 * progress meanwhile. Parting serves the others until all are here, and with `leaves` includes device_leave. */
int device_meet_job(bool serves);
int device_part_from_job(bool leaves);

/* Waits until no other process needs anything of this one, which may then end, or go on to use the device again. */
void device_leave(void);

/* After leaving: tells the processes of other jobs that it is for good. */
void device_leave_strangers(void);

/* After leaving, as the process ends. With `tells_job`, ranks that still wait for this one get an error. */
void device_close(bool tells_job);

/* Waits until the data that is under way on the communicator's lane has moved. */
void device_drain(const struct comm *comm);

/* Once all have drained and passed a barrier: lets go of the processes that only `comm` connects to this one. */
void device_part_from(const struct comm *comm);

/* Ends every pending and future transfer with `process` in `error`. */
void device_lose(int process, int error);

/* What device_lose was given for `process`, or MPI_SUCCESS. */
int device_lost(const struct lane *lane, int process);

/* Parting then waits for the job through `await`, in place of the launcher's fence. */
void device_await_job_with(int (*await)(void));

/* ---- Deaths. With --keep-going, a loss without a farewell is reported to the runtime as one. ---- */

bool device_expects_deaths(void);

/* Whether the program uses ULFM. For one that does not, a death fails only the wildcard receives that are posted. */
bool device_expects_acknowledgements(void);

/* Loses a process as dead. Its number stays its own. */
void device_mourn(int process);
bool device_is_dead(int process);

/* Called ten times a second, it loses a process that is gone. It returns false if its whole node is. */
bool device_check_on(int process);

/* Ends every pending and future operation on these channels, given as bits, in `error`. A send whose receiver knows of
 * it ends once that has answered. */
void device_cut(struct comm *comm, unsigned channels, int error);

/* Drops what has arrived on the channels that are cut. */
void device_drop_stale_messages(const struct comm *comm);

/* ---- Processes ---- */

/* All that another job needs to reach a process. It has no pointers, and can be sent as bytes. */
struct device_card {
    uint64_t words[24];
};

int device_card_of(int process, struct device_card *card);

/* Enters a process in the peer table, unless it is there already. Messages from it may arrive before this. */
int device_introduce(const struct device_card *card, int *process);

/* Counts a reference to a process, or with -1 the end of one. One of another job may be forgotten in any poll while it
 * has none. Groups count theirs. */
void device_hold(int process, int change);
bool device_knows_strangers(void);

/* A rank opens the device when it likes, unless the job has met. Until then the first packet to it would block. */
bool device_has_opened(int process);
void device_await(int process);

/* As device_wait, for a request with a process that may exit without ever hearing of this one. */
int device_wait_for(struct request *request, int process);

bool device_starts_with_fabric(void);

/* Opens libfabric, which a job on one node starts without, so that this process's card works from other nodes. */
int device_open_fabric(void);

/* A number for a process that is the same everywhere. */
uint64_t device_identity_of(int process);
int device_process_of(uint64_t identity); /* or -1, if none can have it */

/* Whether the way to it is open already, and whether it can be opened without waiting for its card. */
bool device_is_connected(int process);
bool device_can_address(int process);

/* Equal for the processes of one node, whatever the route between them. Only equality is the same everywhere. */
int device_node_of(int process);

/* Equal for the processes of one node that can share memory. */
uint64_t device_realm(void);

/* Whether messages to `process` go through shared memory. */
bool device_is_near(struct lane *lane, int process);

/* ---- Messages ---- */

int device_send(const struct partner *to, const struct buffer *data, enum send_mode mode);
int device_receive(const struct partner *from, const struct buffer *data, MPI_Status *status);

/* Their failures come through the request, which may be complete on return. */
struct request *device_isend(const struct partner *to, const struct buffer *data, enum send_mode mode);
struct request *device_ireceive(const struct partner *from, const struct buffer *data);

/* Sends a standard message only if that can be done at once. */
bool device_try_send(const struct partner *to, const struct buffer *data);

/* A message that has arrived and is not received yet. */
struct message {
    struct object object;
    struct match_entry match;
    struct list by_age;
    struct alias *aliases;
    int process;
    uint32_t number; /* which of that process's messages it is */
    MPI_Count bytes;
    struct comm *comm; /* once claimed */
};

/* The message that a receive would get now, or NULL. Makes no progress. */
struct message *device_probe(const struct partner *from);

/* Why a probe that has found nothing need not go on, or MPI_SUCCESS. */
int device_probe_failure(const struct partner *from);

/* Takes a probed message out of matching, until device_ireceive_claimed consumes it. */
void device_claim(struct message *message, struct comm *comm);
struct request *device_ireceive_claimed(struct message *message, const struct buffer *data);

/* Drops the unreceived messages of a context id that is about to be reused. */
void device_forget_context(uint32_t context);

/* ---- Progress ---- */

/* One turn of the progress loop. Says whether anything happened. Any part of the lock will do, for this and for waits.
 */
bool device_poll(void);

/* The poll of a call that the program makes in a loop: with more ranks than cores, it yields when nothing happened. */
void device_test(void);

/* Whether other ranks want this core, so that spinning would hold them up. */
bool device_shares_core(void);

/* The state of one wait, and what it is for, which the deadlock report shows. Start it with the rest zero:
 *
 *     struct waiter waiter = {.purpose = "the lock", .comm = comm, .rank = target};
 *     while (!granted(lock)) device_block(&waiter);
 *
 * One with a purpose alone waits for something outside the job, and is never taken for a deadlock. A waiter serves one
 * condition: after a store that another rank may be waiting for, start a new one. */
struct waiter {
    const char *purpose;
    struct comm *comm; /* if not NULL, the wait is for `rank` in it, which may be MPI_ANY_SOURCE */
    int rank;
    bool is_collective;              /* the purpose is that rank's part in the same call */
    struct request *const *requests; /* or for these, among which NULL and predefined handles count for nothing */
    int request_count;
    unsigned polls;              /* 0 in a wait; otherwise how many this thread has made since the observer saw one */
    const struct partner *probe; /* in a probe, what it looks for */

    unsigned idle_turns;
    int64_t idle_since, last_observed;
    struct {
        int64_t since;
        uint32_t round_seen, round_signed;
    } watch; /* the observer's */
};

/* Polls once. The longer nothing has happened the more it gives way: it spins, then yields, then naps. */
void device_block(struct waiter *waiter);

/* device_test, for a call that asks whether something has come. The arguments say what, as members of a waiter. */
#define DEVICE_TEST_FOR(...) \
    (device_test(), unlikely(--device_polls_until_look < 0) ? device_show_poll(&(struct waiter){__VA_ARGS__}) : (void)0)
extern _Thread_local int device_polls_until_look;
void device_show_poll(struct waiter *waiter);

/* Blocks until the request is complete, and returns its error. The caller still frees it. */
int device_wait(struct request *request);

/* The same, but a request that is interrupted stays pending, where device_wait makes it fail. */
void device_wait_unless_interrupted(struct request *request);

/* `observer` runs, with the whole lock, in the turns of a wait that has been idle for a millisecond or more, and in
 * some of the polls of DEVICE_TEST_FOR. */
void device_observe_waits(void (*observer)(struct waiter *));

/* `observer` runs now and then in a wait that has been idle for some turns, and around each yield or nap. Unless
 * `is_first`, nothing has happened since it last ran. */
void device_observe_idleness(void (*observer)(const struct waiter *, bool is_first));

/* Ends a nap of a process on this node, after a store to shared memory that it may be waiting for. It costs one load
 * when the process is awake. Without it, the store is seen when the nap ends. */
void device_wake(struct lane *lane, int process);

/* Work that the progress loop does between polls. It may call anything that does not wait, and may let go of the lock.
 * It says whether it achieved something; to be run again in the next turn, it defers itself. */
struct task {
    bool (*run)(struct task *);
    struct lane
        *lane;        /* the one that it keeps to, or NULL: then it is the first lane's, and runs with the whole lock */
    struct list link; /* zero when the task is not queued */
};

/* Both do nothing when there is nothing to do. */
void device_defer(struct task *task);
void device_undefer(struct task *task);

/* ---- Notices: short messages that a handler takes on arrival, with no matching ---- */

enum service {
    SERVICE_WINDOWS,
    SERVICE_DIAGNOSIS,
    SERVICE_RACES,
    SERVICE_MUSTER,
    SERVICE_FILES,
    SERVICE_PORTS,
    SERVICE_COLLECTIVES,
    SERVICE_RECOVERY,
    SERVICES
};

/* Runs inside the progress loop of the lane that the notice was sent on, and keeps to that. It may send notices, start
 * messages and transfers, and complete requests; it may not wait, poll, or let go of the lock. The bytes are aligned to
 * 8, come from the wire, and last until it returns. */
typedef void notice_handler(int process, const void *bytes, size_t length);
void device_serve(enum service service, notice_handler *handler);

/* The longest notice to `process`: never less than NOTICE_MINIMUM. */
enum { NOTICE_MINIMUM = 256 };
size_t device_notice_limit(struct lane *lane, int process);

/* Sends `head` followed by `bytes` packed bytes of `data`, which may be NULL, from `offset`. Both are copied before it
 * returns. Notices and the envelopes of messages reach a process in the order in which they were sent. */
int device_notify(struct lane *lane, int process, enum service service, const void *head, size_t head_length,
                  const struct buffer *data, MPI_Count offset, size_t bytes);

/* Whether packets to `process` are waiting for room, or many transfers are. Whoever sends notices or starts transfers
 * without bound blocks while this holds. */
bool device_is_backlogged(struct lane *lane, int process);

/* ---- Memory shared on a node ---- */

/* Zeroed, page-aligned, anonymous memory. Its pages exist on return, or the result is MPI_ERR_NO_MEM. */
int device_segment_create(size_t bytes, void **base, struct segment_name *name);
int device_segment_attach(const struct segment_name *name, size_t bytes, void **base);

/* The same, but each process commits only its own part, whose pages thus lie on its NUMA node. */
struct segment_part {
    size_t offset, bytes;
};
int device_segment_create_part(size_t bytes, struct segment_part own, void **base, struct segment_name *name);
int device_segment_attach_part(const struct segment_name *name, size_t bytes, struct segment_part own, void **base);

/* The creator withdraws the name once all have attached, which frees its file descriptor. */
void device_segment_withdraw(const struct segment_name *name);
void device_segment_detach(void *base, size_t bytes);

/* Copies to or from the private memory of a process on this node. False where the kernel forbids it. */
bool device_peek(struct lane *lane, int process, uintptr_t address, void *local, size_t bytes);
bool device_poke(struct lane *lane, int process, uintptr_t address, const void *local, size_t bytes);

/* ---- Memory reached through the fabric ---- */

struct region;

/* Whether libfabric is open and can read and write remote memory. */
bool device_has_remote_memory(const struct lane *lane);

/* Whether those reads and writes complete while their target computes. */
bool device_works_unattended(const struct lane *lane);

/* Opens memory to the other processes' reads and writes; `start` is what they need to reach its first byte. */
int device_register(struct lane *lane, void *base, size_t bytes, struct region **region, struct remote_address *start);
void device_deregister(struct region *region);

/* One fi_write or fi_read, or several above the provider's largest message, with no copy. A write is counted off when
 * its data is in the target's memory, or under device_writes_need_a_read, when `local` may be reused.
 * Transfers wait in order while the provider is busy. */
void device_write(struct lane *lane, int process, const void *local, size_t bytes, struct remote_address remote,
                  struct tally *tally);
void device_read(struct lane *lane, int process, void *local, size_t bytes, struct remote_address remote,
                 struct tally *tally);

/* Whether the provider keeps a write ahead of all later packets, reads and writes to the same process. Then
 * device_write_ahead saves the acknowledgement: it is counted off as soon as `local` may be reused. */
bool device_orders_writes(const struct lane *lane);
void device_write_ahead(struct lane *lane, int process, const void *local, size_t bytes, struct remote_address remote,
                        struct tally *tally);

/* True on verbs and its like, where only a later read from the same process proves that writes have arrived. */
bool device_writes_need_a_read(const struct lane *lane);

/* Whether the provider does this predefined op atomically on one item of this predefined type. MPI_OP_NULL
 * stands for compare-and-swap. Returns the most items in one call, or 0. */
size_t device_atomic_limit(struct lane *lane, MPI_Op op, MPI_Datatype type);

/* Counted off when it has happened at the target. Atomics to one process happen in order. */
void device_atomic(struct lane *lane, int process, const struct atomic *atomic, struct remote_address remote,
                   struct tally *tally);

/* ---- Counters ---- */

struct device_counters {
    uint64_t posted_receives, unexpected_messages, unexpected_bytes, unexpected_bytes_peak, backlogged_packets;
    uint64_t shm_packets_sent, shm_bytes_sent, fabric_packets_sent, fabric_bytes_sent;
    uint64_t fabric_writes, fabric_reads, fabric_atomics;
};

struct device_counters device_counters(void);
