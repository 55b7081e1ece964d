/* Times the cases that its arguments name, and prints a line for each: the name and the microseconds per operation. */
#define _GNU_SOURCE
#include "cases.h"

#include <ctype.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char USAGE[] = "usage: mpibench [--seconds=S] [--threads] [--pin] [CASE[:SIZE]...]\n"
                            "  --seconds=S  the time for each case (0.05)\n"
                            "  --threads    asks for MPI_THREAD_MULTIPLE\n"
                            "  --pin        binds ranks 0 and 1 to a processor each\n"
                            "A SIZE is in bytes, or ends in k or m. With no case it is an empty job. The cases:\n"
                            "  memory          the most private MiB of any rank, after a message round a ring\n";

static const struct benchmark *const TABLES[] = {message_cases, collective_cases,  window_cases,
                                                 file_cases,    application_cases, NULL};

enum { FEWEST_BATCHES = 3, MOST_BATCHES = 64, BATCHES_WANTED = 10, PAGE = 4096 };

static int world_rank, world_size;
static double seconds_per_case = 0.05;

void give_up(const char *reason, const char *subject)
{
    fprintf(stderr, "mpibench: %s: %s\n", subject, reason);
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

bool came_from(int rank, const char *data, size_t bytes)
{
    return !bytes || (data[0] == pattern_of(rank) && !memcmp(data, data + 1, bytes - 1));
}

/* The slowest rank's time. */
static double time_batch(const struct benchmark *benchmark, struct trial *trial, long times)
{
    MPI_Barrier(trial->comm);

    double seconds = -MPI_Wtime();
    benchmark->repeat(trial, times);
    seconds += MPI_Wtime();
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, trial->comm);
    return seconds;
}

static int compare_times(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The median over batches, in seconds per repetition. Finding the batch's length also warms everything up. */
static double measure(const struct benchmark *benchmark, struct trial *trial)
{
    double batches[MOST_BATCHES], spent = 0;
    long times = 1;
    int count = 0;

    time_batch(benchmark, trial, 1);

    /* Twice, since one slow batch may only have met something that a library does once. */
    for (int long_enough = 0; long_enough < 2;) {
        long_enough = time_batch(benchmark, trial, times) < seconds_per_case / BATCHES_WANTED / 2 ? 0 : long_enough + 1;
        if (!long_enough) times *= 2;
    }
    while (count < FEWEST_BATCHES || (count < MOST_BATCHES && spent < seconds_per_case)) {
        batches[count] = time_batch(benchmark, trial, times);
        spent += batches[count++];
    }
    qsort(batches, count, sizeof *batches, compare_times);
    return batches[count / 2] / (double)times;
}

static char *filled(size_t bytes, char value)
{
    size_t rounded = (bytes / PAGE + 1) * PAGE;
    char *memory = aligned_alloc(PAGE, rounded);

    if (!memory) give_up("out of memory", "the buffers");
    return memset(memory, value, rounded);
}

static void clear_trial(struct trial *trial)
{
    if (trial->file != MPI_FILE_NULL) MPI_File_close(&trial->file);
    if (trial->window != MPI_WIN_NULL) MPI_Win_free(&trial->window);
    if (trial->partner != MPI_GROUP_NULL) MPI_Group_free(&trial->partner);
    if (trial->type != MPI_DATATYPE_NULL) MPI_Type_free(&trial->type);
    free(trial->out);
    free(trial->in);
}

static void run_trial(const struct benchmark *benchmark, MPI_Comm comm, int bytes, const char *label)
{
    struct trial trial = {.comm = comm,
                          .bytes = bytes,
                          .type = MPI_DATATYPE_NULL,
                          .window = MPI_WIN_NULL,
                          .partner = MPI_GROUP_NULL,
                          .file = MPI_FILE_NULL};

    MPI_Comm_rank(comm, &trial.rank);
    MPI_Comm_size(comm, &trial.ranks);

    size_t room = benchmark->room == ROOM_PER_RANK ? trial.ranks : benchmark->room ? benchmark->room : 1;
    trial.out = filled(room * bytes, pattern_of(trial.rank));
    trial.in = filled(room * bytes, 0);
    if (benchmark->prepare) benchmark->prepare(&trial);

    double seconds = measure(benchmark, &trial) / (benchmark->operations ? benchmark->operations : 1);
    if (benchmark->verify && !benchmark->verify(&trial)) give_up("the data is wrong", label);
    clear_trial(&trial);
    if (!world_rank) printf("%s %.5g\n", label, seconds * 1e6);
}

/* The other ranks have spoken to both of the pair, and sleep until it is done. */
static void run_among_idle(const struct benchmark *benchmark, int bytes, const char *label)
{
    MPI_Comm pair;

    MPI_Comm_split(MPI_COMM_WORLD, world_rank < 2 ? 0 : MPI_UNDEFINED, 0, &pair);
    if (world_rank < 2) {
        for (int idle = 2; idle < world_size; idle++)
            MPI_Sendrecv(NULL, 0, MPI_BYTE, idle, 0, NULL, 0, MPI_BYTE, idle, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        run_trial(benchmark, pair, bytes, label);
        for (int idle = 2; !world_rank && idle < world_size; idle++)
            MPI_Send(NULL, 0, MPI_BYTE, idle, 1, MPI_COMM_WORLD);
        MPI_Comm_free(&pair);
        return;
    }

    MPI_Request requests[5];
    for (int busy = 0; busy < 2; busy++) {
        MPI_Isend(NULL, 0, MPI_BYTE, busy, 0, MPI_COMM_WORLD, &requests[busy]);
        MPI_Irecv(NULL, 0, MPI_BYTE, busy, 0, MPI_COMM_WORLD, &requests[2 + busy]);
    }
    MPI_Irecv(NULL, 0, MPI_BYTE, 0, 1, MPI_COMM_WORLD, &requests[4]);
    for (int done = 0; !done; usleep(10000)) MPI_Testall(5, requests, &done, (MPI_Status[5]){{0}});
}

static void report_memory(void)
{
    char line[256];
    long kib = 0;

    MPI_Sendrecv_replace(&kib, 1, MPI_LONG, (world_rank + 1) % world_size, 0,
                         (world_rank + world_size - 1) % world_size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);

    FILE *summary = fopen("/proc/self/smaps_rollup", "r");
    if (!summary) give_up("cannot be read", "/proc/self/smaps_rollup");
    while (fgets(line, sizeof line, summary))
        if (!strncmp(line, "Private_", strlen("Private_"))) kib += strtol(strchr(line, ':') + 1, NULL, 10);
    fclose(summary);
    MPI_Allreduce(MPI_IN_PLACE, &kib, 1, MPI_LONG, MPI_MAX, MPI_COMM_WORLD);
    if (!world_rank) printf("memory %.2f\n", (double)kib / 1024);
}

static int size_in(const char *label)
{
    const char *colon = strchr(label, ':');
    char *unit;

    if (!colon) return 0;

    long number = strtol(colon + 1, &unit, 10);
    int shift = tolower(*unit) == 'm' ? 20 : tolower(*unit) == 'k' ? 10 : 0;
    if (unit == colon + 1 || unit[shift > 0] || number < 0 || number > INT_MAX >> shift)
        give_up("the size must be like 8, 64k or 4m, and under 2 GiB", label);
    return (int)(number << shift);
}

static const struct benchmark *find_case(const char *label)
{
    size_t length = strcspn(label, ":");

    for (const struct benchmark *const *table = TABLES; *table; table++)
        for (const struct benchmark *benchmark = *table; benchmark->name; benchmark++)
            if (strlen(benchmark->name) == length && !strncasecmp(benchmark->name, label, length)) return benchmark;
    give_up("there is no such case; --help lists them", label);
}

static void run_case(const char *label)
{
    const struct benchmark *benchmark = find_case(label);

    if (!benchmark->whole_job && world_size < 2) give_up("it needs 2 ranks", label);
    if (benchmark->whole_job || world_size == 2)
        run_trial(benchmark, MPI_COMM_WORLD, size_in(label), label);
    else
        run_among_idle(benchmark, size_in(label), label);
}

static void pin_to_nth_processor(int n)
{
    cpu_set_t allowed, chosen;

    CPU_ZERO(&chosen);
    sched_getaffinity(0, sizeof allowed, &allowed);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed) && !n--) CPU_SET(cpu, &chosen);
    if (sched_setaffinity(0, sizeof chosen, &chosen)) give_up("it needs unbound ranks and 2 processors", "--pin");
}

static int print_usage(FILE *stream)
{
    fputs(USAGE, stream);
    for (const struct benchmark *const *table = TABLES; *table; table++)
        for (const struct benchmark *benchmark = *table; benchmark->name; benchmark++)
            fprintf(stream, "  %-15s %s\n", benchmark->name, benchmark->description);
    return stream == stdout ? 0 : 2;
}

int main(int argc, char **argv)
{
    int level = MPI_THREAD_SINGLE, provided, first = 1;
    bool pin = false;

    for (; first < argc && argv[first][0] == '-'; first++) {
        if (!strcmp(argv[first], "--threads"))
            level = MPI_THREAD_MULTIPLE;
        else if (!strcmp(argv[first], "--pin"))
            pin = true;
        else if (sscanf(argv[first], "--seconds=%lf", &seconds_per_case) != 1)
            return print_usage(strcmp(argv[first], "--help") ? stderr : stdout);
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    MPI_Init_thread(&argc, &argv, level, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    if (provided < level) give_up("this MPI does not provide it", "MPI_THREAD_MULTIPLE");
    if (pin && world_rank < 2) pin_to_nth_processor(world_rank);
    for (int i = first; i < argc; i++) {
        if (strcasecmp(argv[i], "memory") == 0)
            report_memory();
        else
            run_case(argv[i]);
    }
    return MPI_Finalize();
}
