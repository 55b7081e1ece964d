/* This process as a client of a launcher that speaks PMI. That moves values only at a barrier of the whole job. */
#include "base/error.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "runtime/launcher.h"
#include "runtime/pmi/wire.h"
#include "runtime/streams.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define KEY_HOST "weft.host"

/* A value travels in hexadecimal, in pieces of which each fits a line. */
enum { PIECE = 256, HOST_BYTES = HOST_NAME_MAX + 1 };

static char space[WIRE_LINE]; /* of the job's keys */
static bool has_lost_an_offer;

/* ---- Values and the fence ---- */

static void offer(const char *key, const void *value, size_t size)
{
    const unsigned char *bytes = value;
    char digits[2 * PIECE + 1];

    for (size_t start = 0; start < size; start += PIECE) {
        for (size_t i = 0; i < MIN(size - start, PIECE); i++) sprintf(&digits[2 * i], "%02x", bytes[start + i]);
        if (!wire_ask(NULL, NULL, "cmd=put kvsname=%s key=%s.%d.%zu value=%s", space, key, job.rank, start, digits))
            has_lost_an_offer = true;
    }
}

static int fetch(int rank, const char *key, void *value, size_t size, int64_t patience)
{
    unsigned char *bytes = value;
    char digits[WIRE_LINE];

    for (size_t start = 0; start < size; start += PIECE) {
        size_t length = MIN(size - start, PIECE);
        if (!wire_ask("value", digits, "cmd=get kvsname=%s key=%s.%d.%zu", space, key, rank, start))
            return error_new(MPI_ERR_OTHER, "cannot fetch rank %d's %s from the launcher", rank, key);
        if (strlen(digits) != 2 * length) return launcher_refuse_size(rank, key, size);
        for (size_t i = 0; i < length; i++)
            bytes[start + i] = strtoul((char[]){digits[2 * i], digits[2 * i + 1], '\0'}, NULL, 16);
    }
    return MPI_SUCCESS;
}

static int fence(bool (*meanwhile)(void *), void *argument)
{
    enum barrier state;

    wire_enter_barrier();
    while ((state = wire_test_barrier(!meanwhile)) == BARRIER_HOLDS)
        if (meanwhile && !meanwhile(argument)) return MPI_SUCCESS;
    if (state == BARRIER_PASSED) return MPI_SUCCESS;
    return error_new(MPI_ERR_PROC_ABORTED, "not every rank reached the launcher's barrier");
}

/* Others may ask for a first publication at any time, so that one waits for them all. */
static int publish(void)
{
    static bool has_published;
    bool is_first = !has_published;

    has_published = true;
    if (has_lost_an_offer) return error_new(MPI_ERR_OTHER, "cannot give this rank's address to the launcher");
    return is_first ? fence(NULL, NULL) : MPI_SUCCESS;
}

/* ---- Hosts ---- */

static char *host_of(int rank)
{
    char host[HOST_BYTES];

    return fetch(rank, KEY_HOST, host, sizeof host, FOR_EVER) ? NULL : memory_format("%.*s", HOST_NAME_MAX, host);
}

/* A launcher leaves out a map that is too long. For tasks that were placed one by one, Slurm's has a node for each. */
static bool read_map(struct layout *hosts)
{
    const char *distribution = getenv("SLURM_DISTRIBUTION");
    char map[WIRE_LINE];

    if (distribution && strstr(distribution, "arbitrary")) return false;
    return wire_ask("value", map, "cmd=get kvsname=%s key=PMI_process_mapping", space) &&
           layout_read(map, job.size, hosts);
}

static int compare_hosts(const void *a, const void *b)
{
    return memcmp(a, b, HOST_BYTES);
}

/* Without a map, every rank has to ask for every other's host. */
static int gather_hosts(struct layout *hosts)
{
    offer(KEY_HOST, job.host, HOST_BYTES);

    char *names = memory_zeroed(job.size, HOST_BYTES);
    int err = fence(NULL, NULL);
    for (int rank = 0; rank < job.size && !err; rank++)
        err = fetch(rank, KEY_HOST, names + (size_t)rank * HOST_BYTES, HOST_BYTES, FOR_EVER);

    char *sorted = memory_duplicate(names, (size_t)job.size * HOST_BYTES);
    int *numbers = NEW_ARRAY(int, job.size);
    qsort(sorted, job.size, HOST_BYTES, compare_hosts);
    for (int rank = 0; rank < job.size; rank++) {
        const char *found = bsearch(names + (size_t)rank * HOST_BYTES, sorted, job.size, HOST_BYTES, compare_hosts);
        numbers[rank] = (int)((found - sorted) / HOST_BYTES);
    }
    if (!err) *hosts = layout_of_hosts(numbers, job.size);
    free(numbers);
    free(sorted);
    free(names);
    return err;
}

static int find_hosts(void)
{
    struct layout hosts;
    bool has_map = read_map(&hosts) || launcher_read_node_map(&hosts);
    int err = has_map ? MPI_SUCCESS : gather_hosts(&hosts);

    if (err) return err;
    nodes_settle(hosts);
    if (has_map && runtime_node_of(job.rank) == job.rank) offer(KEY_HOST, job.host, HOST_BYTES);
    return MPI_SUCCESS;
}

/* ---- Joining and leaving ---- */

/* Without a number a launcher answers -1. */
static int ask_number(const char *field, const char *command)
{
    char text[WIRE_LINE];
    int number;

    return wire_ask(field, text, "cmd=%s", command) && text_parse_number(text, &number) ? number : 0;
}

static int join(void)
{
    job.rank = launcher_number("PMI_RANK", 0);
    job.size = launcher_number("PMI_SIZE", 0);
    wire_open();
    if (job.rank >= job.size || !wire_ask(NULL, NULL, "cmd=init pmi_version=1 pmi_subversion=1") ||
        !wire_ask("kvsname", space, "cmd=get_my_kvsname"))
        return error_new(MPI_ERR_OTHER,
                         "the launcher does not answer in PMI\n"
                         "A rank may run only one MPI program. If no launcher started it, unset PMI_FD.");
    membership.launcher = &launcher_of_pmi;
    job.id = (uint32_t)text_hash(space);
    job.app_number = ask_number("appnum", "get_appnum");
    job.universe_size = ask_number("size", "get_universe_size");
    return find_hosts();
}

static void leave(void)
{
    launcher_check_exit();
    if (!membership.is_open) wire_ask(NULL, NULL, "cmd=finalize");
}

static void abort_job(int status, const char *reason)
{
    if (reason) {
        launcher_await_turn_to_speak();
        log_message("%s", reason);
    }
    streams_await_reader(); /* Hydra drops what it has not read */
    wire_tell("cmd=abort exitcode=%d", status);
    sleep(KILL_PATIENCE);
}

const struct launcher launcher_of_pmi = {.join = join,
                                         .abort = abort_job,
                                         .leave = leave,
                                         .host_of = host_of,
                                         .offer = offer,
                                         .publish = publish,
                                         .fetch = fetch,
                                         .fence = fence,
                                         .description = "started through PMI"};
