#include "comm/dynamic.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/settings.h"
#include "comm/ports.h"
#include "core/device.h"
#include "runtime/runtime.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>

struct comm *parent_comm;

static bool leads(const struct comm *comm, const struct leadership *leader)
{
    return comm->rank == leader->rank && !leader->error;
}

static int conclude(struct comm *comm, const struct leadership *leader, struct comm **inter)
{
    int err = intercomm_create(comm, leader, inter);

    object_release(leader->line.comm);
    return err;
}

int comm_accept(struct comm *comm, struct leadership leader, const char *port, struct comm **inter)
{
    if (leads(comm, &leader)) leader.error = port_accept(port, comm, 0, &leader.line);
    return conclude(comm, &leader, inter);
}

int comm_connect(struct comm *comm, struct leadership leader, const char *port, int64_t patience, struct comm **inter)
{
    if (leads(comm, &leader)) leader.error = port_connect(port, comm, patience, &leader.line);
    return conclude(comm, &leader, inter);
}

/* The children inherit the name of a port, and connect to it in MPI_Init. */
static int start_children(const struct comm *comm, const struct spawn_command *commands, int count,
                          struct partner *line)
{
    char port[MPI_MAX_PORT_NAME];
    int err = comm->collective_failure ? comm->collective_failure : port_open(!runtime_spawns_on_this_host(), port);

    if (err) return err;
    err = runtime_spawn(commands, count, port);
    if (!err && (err = port_accept(port, comm, settings.connect_timeout, line)) && !comm->collective_failure)
        err = error_new(MPI_ERR_SPAWN,
                        "%s was started, but did not call MPI_Init within %g s\n"
                        "Is it an MPI program, and is it still running? WEFT_CONNECT_TIMEOUT sets the wait.",
                        commands[0].program, (double)settings.connect_timeout / SECOND);
    port_close(port);
    return err;
}

int comm_spawn(struct comm *comm, struct leadership leader, const struct spawn_command *commands, int count,
               struct comm **inter)
{
    if (leads(comm, &leader)) leader.error = start_children(comm, commands, count, &leader.line);
    return conclude(comm, &leader, inter);
}

/* A fatal error would end the parents too, who have asked to outlive such a failure. */
static void leave_as_orphan(int err)
{
    log_message("this spawned process could not meet its parents, and ends: %s",
                error_story(err) ? error_story(err) : "one has died");
    exit(EXIT_FAILURE);
}

int comm_connect_to_parents(struct comm *world)
{
    if (!runtime_inheritance()) return MPI_SUCCESS;

    int err = comm_connect(world, (struct leadership){.rank = 0}, runtime_inheritance(), 0, &parent_comm);
    if (err && settings.keep_going && !job.initial_errhandler) leave_as_orphan(err);
    if (!err) name_assign(parent_comm->holder.name, "MPI_COMM_PARENT");
    return err;
}

/* Keeps MPI's own traffic moving while it waits for the socket. */
static int move_port_name(int socket, char *name, bool outgoing)
{
    struct waiter waiter = {.purpose = "the other end of the socket"};

    for (size_t done = 0; done < MPI_MAX_PORT_NAME; device_block(&waiter)) {
        size_t left = MPI_MAX_PORT_NAME - done;
        ssize_t moved = outgoing ? send(socket, name + done, left, MSG_DONTWAIT | MSG_NOSIGNAL)
                                 : recv(socket, name + done, left, MSG_DONTWAIT);
        if (!moved) return error_new(MPI_ERR_OTHER, "the other end closed socket %d", socket);
        if (moved < 0 && errno != EAGAIN && errno != EINTR)
            return error_new(MPI_ERR_ARG, "fd is %d: %m\nPass a connected stream socket.", socket);
        done += MAX(moved, 0);
    }
    name[MPI_MAX_PORT_NAME - 1] = '\0';
    return MPI_SUCCESS;
}

/* Both ends open a port, and the one with the lower name accepts. */
int comm_join(struct comm *self, int socket, struct comm **inter)
{
    char own[MPI_MAX_PORT_NAME] = "", theirs[MPI_MAX_PORT_NAME];
    struct leadership leader = {.error = port_open(true, own)};

    if (!leader.error) leader.error = move_port_name(socket, own, true);
    if (!leader.error) leader.error = move_port_name(socket, theirs, false);

    int err = leader.error || strcmp(own, theirs) < 0 ? comm_accept(self, leader, own, inter)
                                                      : comm_connect(self, leader, theirs, 0, inter);
    if (own[0]) port_close(own);
    return err;
}
