/* A parent and its children, which end in any order. Both play the same scene. */
#include "plays.h"

#include <dirent.h>
#include <errno.h>

static bool is_child;

static MPI_Comm spawn(const char *scene)
{
    MPI_Comm children;

    MPI_Comm_spawn(program_invocation_name, (char *[]){(char *)scene, NULL}, 1, MPI_INFO_NULL, 0, MPI_COMM_SELF,
                   &children, MPI_ERRCODES_IGNORE);
    return children;
}

static MPI_Comm meet(const char *scene)
{
    MPI_Comm parent;

    open_world(MPI_THREAD_SINGLE);
    MPI_Comm_get_parent(&parent);
    is_child = parent != MPI_COMM_NULL;
    return is_child ? parent : spawn(scene);
}

static void receive_pattern(MPI_Comm comm, int bytes)
{
    unsigned char *data = pattern_new(bytes, 0);

    MPI_Recv(data, bytes, MPI_BYTE, 0, bytes, comm, MPI_STATUS_IGNORE);
    expect_pattern(data, bytes, bytes);
    free(data);
}

static void send_and_finalise(const char *scene, bool child_sends)
{
    MPI_Comm other = meet(scene);
    unsigned char *word = pattern_new(4, 4), *data = pattern_new(LONG_MESSAGE, LONG_MESSAGE);
    MPI_Request request;

    if (is_child == child_sends) {
        MPI_Isend(data, LONG_MESSAGE, MPI_BYTE, 0, LONG_MESSAGE, other, &request);
        MPI_Request_free(&request);
        MPI_Send(word, 4, MPI_BYTE, 0, 4, other);
    } else {
        usleep(500000);
        receive_pattern(other, 4);
        receive_pattern(other, LONG_MESSAGE);
    }
    MPI_Finalize();
    free(word);
    free(data);
}

static void child_finalises_first(void)
{
    send_and_finalise(__func__, true);
}

static void parent_finalises_first(void)
{
    send_and_finalise(__func__, false);
}

static void freed_receive_is_filled(void)
{
    MPI_Comm other = meet(__func__);
    unsigned char *data = pattern_new(LONG_MESSAGE, is_child);
    MPI_Request request;

    if (is_child) {
        MPI_Irecv(data, LONG_MESSAGE, MPI_BYTE, 0, 0, other, &request);
        MPI_Request_free(&request);
    } else {
        usleep(500000);
        MPI_Send(data, LONG_MESSAGE, MPI_BYTE, 0, 0, other);
    }
    MPI_Finalize();
    expect_pattern(data, LONG_MESSAGE, 0);
    free(data);
}

/* ---- A task farm ---- */

static int count_holdings(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    DIR *descriptors = opendir("/proc/self/fd");
    char line[512];
    int count = 0;

    while (fgets(line, sizeof line, maps)) count += strstr(line, "memfd:weft") != NULL;
    while (readdir(descriptors)) count++;
    fclose(maps);
    closedir(descriptors);
    return count;
}

static void do_task(MPI_Comm other)
{
    unsigned char *data = pattern_new(LONG_MESSAGE, is_child);

    MPI_Sendrecv_replace(data, LONG_MESSAGE, MPI_BYTE, 0, 0, 0, 0, other, MPI_STATUS_IGNORE);
    expect_pattern(data, LONG_MESSAGE, !is_child);
    MPI_Comm_disconnect(&other);
    free(data);
}

/* The last few children may not have ended yet, so the parent waits to hold no more than it did. */
static void farm(void)
{
    enum { TASKS = 10 };

    do_task(meet(__func__));

    int holdings = count_holdings();
    for (int task = 1; task < TASKS && !is_child; task++) do_task(spawn(__func__));
    for (int found; !is_child && count_holdings() > holdings; usleep(1000))
        MPI_Iprobe(0, 0, MPI_COMM_SELF, &found, MPI_STATUS_IGNORE);
    MPI_Finalize();
}

PLAY_MAIN(CASE(child_finalises_first), CASE(parent_finalises_first), CASE(freed_receive_is_filled), CASE(farm))
