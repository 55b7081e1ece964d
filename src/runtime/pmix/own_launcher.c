/* A process that had no launcher starts an mpiexec when it first spawns, and becomes that one's only first rank. */
#include "base/error.h"
#include "base/installation.h"
#include "runtime/pmix/client.h"

#include <errno.h>
#include <limits.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* The socket that is mpiexec's standard input. It brings the variables by which a rank finds the server, each ended by
 * a null, then an empty one, and at last the job's status. */
static int line = -1;

/* The one that was installed with this library, since the one in PATH may be another MPI's. */
static int find_mpiexec(char **file)
{
    *file = installation_path(FOLDER_BIN "/mpiexec");
    if (!access(*file, X_OK)) return MPI_SUCCESS;
    return error_new(MPI_ERR_SPAWN, "this process has no launcher, and there is no %s\nStart it with mpiexec -n 1.",
                     *file);
}

static int start(char *file)
{
    posix_spawn_file_actions_t actions;
    int ends[2];
    pid_t pid;

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return error_new(MPI_ERR_SPAWN, "cannot make a socket for %s: %m\nRaise `ulimit -n`.", file);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    int reason = posix_spawn(&pid, file, &actions, NULL, (char *[]){file, "--" OPTION_ADOPT, NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (reason) {
        close(ends[0]);
        return error_new(MPI_ERR_SPAWN, "cannot run %s: %s", file, strerror(reason));
    }
    while (waitpid(pid, NULL, 0) < 0 && errno == EINTR) continue; /* it goes on in a child that is none of ours */
    line = ends[0];
    return MPI_SUCCESS;
}

/* Returns false at the end. */
static bool receive(char *byte, int flags)
{
    ssize_t length;

    while ((length = recv(line, byte, 1, flags)) < 0 && errno == EINTR) continue;
    return length == 1;
}

static bool read_contact(struct words *contact)
{
    char variable[2 * PATH_MAX];

    for (size_t length = 0; length < sizeof variable && receive(&variable[length], 0);) {
        if (variable[length++]) continue;
        if (length == 1) return true;
        words_add(contact, variable);
        length = 0;
    }
    return false;
}

int own_launcher_start(void)
{
    struct words contact = {0};
    char *file;
    int err = find_mpiexec(&file);

    if (!err) err = start(file);
    if (!err && !read_contact(&contact)) err = error_new(MPI_ERR_SPAWN, "%s has ended before it served", file);
    if (!err) err = client_connect(&contact);
    if (err && line >= 0) close(line);
    client.under_mpiexec = client.has_own_launcher = !err;
    words_free(&contact);
    free(file);
    return err ? err : names_hand_over();
}

/* The status is left in the socket, since PMIx's thread may ask as well. */
int own_launcher_wait(void)
{
    char status;

    shutdown(line, SHUT_WR);
    return receive(&status, MSG_PEEK) ? (unsigned char)status : EXIT_FAILURE;
}
