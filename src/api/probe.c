/* Probes, and receives of the messages that a matched probe has claimed. */
#include "api/pt2pt.h"
#include "core/status.h"

/* With a `handle`, a message that is found is claimed. */
static bool look(const struct partner *from, MPI_Message *handle, MPI_Status *status)
{
    if (unlikely(partner_cut(from))) return false;
    if (from->rank == MPI_PROC_NULL) {
        status_set(status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
        if (handle) *handle = MPI_MESSAGE_NO_PROC;
        return true;
    }
    struct message *message = device_probe(from);
    if (handle) *handle = message ? (MPI_Message)message : MPI_MESSAGE_NULL;
    if (!message) return false;
    status_set(status, message->match.envelope.source, message->match.envelope.tag, message->bytes);
    if (handle) device_claim(message, from->comm);
    return true;
}

static int probe(int source, int tag, MPI_Comm comm, MPI_Message *message, MPI_Status *status)
{
    struct partner from;
    int err = check_source(comm, source, tag, &from);
    struct waiter waiter = {.purpose = "a message", .comm = from.comm, .rank = source, .probe = &from};

    while (!err && !look(&from, message, status)) {
        err = device_probe_failure(&from);
        device_block(&waiter);
    }
    return err;
}

static int probe_once(int source, int tag, MPI_Comm comm, int *flag, MPI_Message *message, MPI_Status *status)
{
    struct partner from;
    int err = check_source(comm, source, tag, &from);

    if (err) return err;
    if (!(*flag = look(&from, message, status))) {
        DEVICE_TEST_FOR(.comm = from.comm, .rank = source, .probe = &from);
        *flag = look(&from, message, status);
    }
    return *flag ? MPI_SUCCESS : device_probe_failure(&from);
}

int api_probe(int source, int tag, MPI_Comm comm, MPI_Status *status)
{
    return probe(source, tag, comm, NULL, status);
}

int api_mprobe(int source, int tag, MPI_Comm comm, MPI_Message *message, MPI_Status *status)
{
    return probe(source, tag, comm, message, status);
}

int api_iprobe(int source, int tag, MPI_Comm comm, int *flag, MPI_Status *status)
{
    return probe_once(source, tag, comm, flag, NULL, status);
}

int api_improbe(int source, int tag, MPI_Comm comm, int *flag, MPI_Message *message, MPI_Status *status)
{
    return probe_once(source, tag, comm, flag, message, status);
}

static struct request *receive_from_nobody(void)
{
    struct request *request = request_new(&receive_class, NULL);

    request->source = MPI_PROC_NULL;
    request_complete(request, MPI_SUCCESS);
    return request;
}

int api_imrecv(void *buf, MPI_Count count, MPI_Datatype datatype, MPI_Message *handle, MPI_Request *request)
{
    struct message *message = NULL;
    struct buffer data;
    int err = *handle == MPI_MESSAGE_NO_PROC ? MPI_SUCCESS : check_handle(*handle, OBJECT_MESSAGE, "message", &message);

    if (!err) err = check_buffer(buf, count, datatype, &data);
    if (err) return api_blame(message ? &message->comm->holder : NULL, err);
    *request = (MPI_Request)(message ? device_ireceive_claimed(message, &data) : receive_from_nobody());
    *handle = MPI_MESSAGE_NULL;
    return MPI_SUCCESS;
}

int api_mrecv(void *buf, MPI_Count count, MPI_Datatype datatype, MPI_Message *message, MPI_Status *status)
{
    MPI_Request request;
    int err = api_imrecv(buf, count, datatype, message, &request);

    return err ? err : api_wait(&request, status);
}
