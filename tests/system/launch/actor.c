/* actor ROLE [RANK]: the MPI program that the tests of the launchers start. RANK is the one that misbehaves. */
#include <fcntl.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LARGE = 1 << 20, SMALL = 8, SLOW_TO_FREE = 256 << 20, MOST_DESCRIPTORS = 256 };

static int rank, size, chosen, inherited;

static int attribute(int key)
{
    int *value, found;

    MPI_Comm_get_attr(MPI_COMM_WORLD, key, &value, &found);
    return found ? *value : -1;
}

static void pass_round(int bytes)
{
    static char out[LARGE], in[LARGE];
    int before = (rank + size - 1) % size;

    out[bytes - 1] = (char)rank;
    MPI_Sendrecv(out, bytes, MPI_BYTE, (rank + 1) % size, 0, in, bytes, MPI_BYTE, before, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    if (in[bytes - 1] != (char)before) MPI_Abort(MPI_COMM_WORLD, 99);
}

static void describe(void)
{
    char host[MPI_MAX_PROCESSOR_NAME];
    int length, neighbours;
    MPI_Comm node;

    MPI_Get_processor_name(host, &length);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &neighbours);
    MPI_Comm_free(&node);
    pass_round(LARGE);
    printf("rank=%d size=%d host=%s node_size=%d app=%d universe=%d inherited=%d\n", rank, size, host, neighbours,
           attribute(MPI_APPNUM), attribute(MPI_UNIVERSE_SIZE), inherited);
}

static void describe_sets(void)
{
    MPI_Session session;
    int count;

    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Session_get_num_psets(session, MPI_INFO_NULL, &count);
    for (int i = 0; i < count && rank == 0; i++) {
        char name[MPI_MAX_PSET_NAME_LEN];
        int length = sizeof name, members;
        MPI_Group group;
        MPI_Session_get_nth_pset(session, MPI_INFO_NULL, i, &length, name);
        MPI_Group_from_session_pset(session, name, &group);
        MPI_Group_size(group, &members);
        MPI_Group_free(&group);
        printf("%s has %d\n", name, members);
    }
    MPI_Session_finalize(&session);
}

/* In place of the world, the first `members` ranks make a communicator. With fewer than none, the session stays open.
 */
static int use_only_a_session(int members)
{
    MPI_Session session;
    MPI_Group all, some;
    MPI_Comm comm;

    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    if (members > 0) {
        MPI_Group_from_session_pset(session, "mpi://WORLD", &all);
        MPI_Group_range_incl(all, 1, (int[][3]){{0, members - 1, 1}}, &some);
        MPI_Comm_create_from_group(some, "some", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
        MPI_Comm_disconnect(&comm);
        MPI_Group_free(&some);
        MPI_Group_free(&all);
    }
    return members < 0 ? 0 : MPI_Session_finalize(&session);
}

static void measure_ring(void)
{
    FILE *status = fopen("/proc/self/status", "r");
    char line[256];
    long kibibytes = -1;

    for (int lap = 0; lap < 10; lap++) pass_round(SMALL);
    while (status && fgets(line, sizeof line, status))
        if (!strncmp(line, "RssAnon:", 8)) kibibytes = strtol(line + 8, NULL, 10);
    if (status) fclose(status);
    MPI_Allreduce(MPI_IN_PLACE, &kibibytes, 1, MPI_LONG, MPI_MAX, MPI_COMM_WORLD);
    if (rank == 0) printf("size=%d private_kib=%ld\n", size, kibibytes);
}

/* Rank 0 has to answer the last rank for the first time from inside MPI_Finalize, once that one's input ends. */
static void send_late(void)
{
    MPI_Request request;

    if (rank == 0) {
        MPI_Irecv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &request);
        MPI_Request_free(&request);
        puts("finalising");
    } else if (rank == size - 1) {
        while (getchar() != EOF) continue;
        usleep(300000);
        MPI_Ssend(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    }
}

static void churn(void)
{
    for (int turn = 0;; turn++) {
        pass_round(turn % 2 ? LARGE : SMALL);
        MPI_Barrier(MPI_COMM_WORLD);
        if (turn == 0) puts("churning");
    }
}

static void survive(void)
{
    int error_class, value;

    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    if (rank == chosen) {
        for (int i = 1; i < size; i++)
            MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        raise(SIGKILL);
    }
    MPI_Send(&rank, 1, MPI_INT, chosen, 0, MPI_COMM_WORLD);
    MPI_Error_class(MPI_Recv(&value, 1, MPI_INT, chosen, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE), &error_class);
    printf("rank %d %s\n", rank, error_class == MPI_ERR_PROC_ABORTED ? "survived" : "got the wrong error");
}

static void spawn(const char *program, const char *host)
{
    MPI_Comm children;
    MPI_Info info;
    char text[MPI_MAX_ERROR_STRING];
    int length, error_class;

    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Info_create(&info);
    if (host) MPI_Info_set(info, "host", host);
    int code = MPI_Comm_spawn(program, (char *[]){"describe", NULL}, 2, info, 0, MPI_COMM_WORLD, &children,
                              MPI_ERRCODES_IGNORE);
    MPI_Info_free(&info);
    MPI_Error_class(code, &error_class);
    MPI_Error_string(code, text, &length);
    if (rank == 0 && error_class == MPI_ERR_SPAWN) printf("MPI_ERR_SPAWN: %s\n", text);
    if (code == MPI_SUCCESS) MPI_Comm_disconnect(&children);
}

/* Spawns a batch of workers, one at a time, for each line of input. */
static void farm(const char *program, int batch)
{
    for (MPI_Comm worker; getchar() != EOF; puts("done")) {
        for (int i = 0; i < batch; i++) {
            MPI_Comm_spawn(program, MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_SELF, &worker, MPI_ERRCODES_IGNORE);
            MPI_Comm_disconnect(&worker);
        }
    }
}

/* Rank 1 is killed, and rank 0 gives up, in the given way, while the kernel still frees its memory. */
static void react_to_slow_death(const char *way)
{
    int pid = getpid();
    char path[32];

    if (rank == 1) (void)mmap(NULL, SLOW_TO_FREE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    MPI_Bcast(&pid, 1, MPI_INT, 1, MPI_COMM_WORLD);
    while (rank) pause();
    kill(pid, SIGKILL);
    sprintf(path, "/proc/%d/fd/1", pid);
    while (!access(path, F_OK)) continue;
    while (!strcmp(way, "abort-after-burial") && !kill(pid, 0)) usleep(1000);
    if (strstr(way, "abort")) MPI_Abort(MPI_COMM_WORLD, 7);
    _exit(3);
}

static void misbehave(const char *role)
{
    MPI_Barrier(MPI_COMM_WORLD);
    if (!strcmp(role, "all-abort")) MPI_Abort(MPI_COMM_WORLD, 5);
    if (rank == chosen) {
        printf("last words\n");
        if (!strcmp(role, "abort-writing") && fputs("kept\n", fopen("stream.txt", "w")) > 0)
            MPI_Abort(MPI_COMM_WORLD, 7);
        if (!strcmp(role, "abort")) MPI_Abort(MPI_COMM_WORLD, 7);
        if (!strcmp(role, "abort-256")) MPI_Abort(MPI_COMM_WORLD, 256);
        if (!strcmp(role, "kill") || !strcmp(role, "banner")) raise(SIGKILL);
        if (!strcmp(role, "exit-0")) exit(0);
        if (!strcmp(role, "exit-3")) exit(3);
    }
    for (;;) pause();
}

int main(int argc, char **argv)
{
    const char *role = argc > 1 ? argv[1] : "nothing";
    MPI_Comm parent;

    chosen = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
    for (int descriptor = 3; descriptor < MOST_DESCRIPTORS; descriptor++) inherited += fcntl(descriptor, F_GETFD) >= 0;
    if (strstr(role, "banner")) puts("banner");
    if (!strcmp(role, "banner-only")) raise(SIGKILL);
    if (!strcmp(role, "session")) return use_only_a_session(chosen);
    if (!strcmp(role, "session-then-pause")) return use_only_a_session(0) || usleep(500000);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_get_parent(&parent);
    if (parent != MPI_COMM_NULL) MPI_Comm_disconnect(&parent);

    if (!strcmp(role, "describe"))
        describe();
    else if (!strcmp(role, "count"))
        printf("size=%d\n", size);
    else if (!strcmp(role, "system"))
        (void)!system(argv[2]); /* NOLINT(cert-env33-c): this is what is tested */
    else if (!strcmp(role, "farm"))
        farm(argv[0], chosen);
    else if (!strcmp(role, "slow-death"))
        react_to_slow_death(argv[2]);
    else if (!strcmp(role, "sets"))
        describe_sets();
    else if (!strcmp(role, "ring"))
        measure_ring();
    else if (!strcmp(role, "late-send"))
        send_late();
    else if (!strcmp(role, "churn"))
        churn();
    else if (!strcmp(role, "survive"))
        survive();
    else if (!strcmp(role, "spawn"))
        spawn(argc > 2 ? argv[2] : argv[0], argc > 3 ? argv[3] : NULL);
    else if (!strcmp(role, "deadlock"))
        MPI_Recv(NULL, 0, MPI_INT, (rank + 1) % size, 42, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    else if (strcmp(role, "nothing") != 0 && strcmp(role, "fail-late") != 0)
        misbehave(role);
    MPI_Finalize();

    if (strcmp(role, "fail-late") != 0) return 0;
    if (rank == chosen) _exit(4);
    usleep(100000);
    puts("results written");
    return 0;
}
