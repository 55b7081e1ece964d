/* Partitioned communication. */
#include "api/pt2pt.h"
#include "core/partitioned.h"

/* Also gives the count of all the partitions together. */
static int check_partitions(int partitions, MPI_Count count, MPI_Info hints, MPI_Count *total)
{
    struct info *info;
    int err = check_not_negative(count, MPI_ERR_COUNT, "count");

    if (!err) err = check_hints(hints, &info);
    if (err) return err;
    if (partitions < 1) return error_new(MPI_ERR_ARG, "partitions is %d, and must be at least 1", partitions);
    if (!__builtin_mul_overflow(count, partitions, total)) return MPI_SUCCESS;
    return error_new(MPI_ERR_COUNT, "%d partitions of %" PRId64 " items are more than 2^63", partitions, count);
}

int api_psend_init(const void *buf, int partitions, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                   MPI_Comm comm, MPI_Info info, MPI_Request *handle)
{
    struct request *request;
    struct side send;
    int err = check_partitions(partitions, count, info, &count);

    if (!err) err = check_send(buf, count, datatype, dest, tag, comm, &send);
    if (!err) err = partitioned_send_new(&send.partner, &send.data, partitions, &request);
    if (!err) *handle = (MPI_Request)request;
    return err;
}

int api_precv_init(void *buf, int partitions, MPI_Count count, MPI_Datatype datatype, int source, int tag,
                   MPI_Comm comm, MPI_Info info, MPI_Request *handle)
{
    struct side receive;
    int err = check_partitions(partitions, count, info, &count);

    if (!err) err = check_receive(buf, count, datatype, source, tag, comm, &receive);
    if (err) return err;
    if (source == MPI_ANY_SOURCE) return error_new(MPI_ERR_RANK, "a partitioned receive cannot take MPI_ANY_SOURCE");
    if (tag == MPI_ANY_TAG) return error_new(MPI_ERR_TAG, "a partitioned receive cannot take MPI_ANY_TAG");
    *handle = (MPI_Request)partitioned_receive_new(&receive.partner, &receive.data, partitions);
    return MPI_SUCCESS;
}

static int check_partition(int partition, int partitions, const char *argument)
{
    if (partition >= 0 && partition < partitions) return MPI_SUCCESS;
    return error_new(MPI_ERR_ARG, "%s is %d, but the partitions are 0 to %d", argument, partition, partitions - 1);
}

static int blame(const struct request *request, int err)
{
    return err && request && request->partner.comm ? api_blame(&request->partner.comm->holder, err) : err;
}

static int check_started_send(MPI_Request handle, struct request **request)
{
    int err = check_request(handle, request);

    if (err) return err;
    if (!partitions_to_send(*request)) return error_new(MPI_ERR_REQUEST, "request is not from MPI_Psend_init");
    if ((*request)->state != REQUEST_INACTIVE) return MPI_SUCCESS;
    return error_new(MPI_ERR_REQUEST, "request is not active\nCall MPI_Start on it first.");
}

/* The program may compute for long after this, so what could not leave at once gets another chance. */
static int finish_marking(const struct request *request, int err)
{
    if (!err) device_poll();
    return blame(request, err);
}

int api_pready(int partition, MPI_Request handle)
{
    struct request *request;
    int err = check_started_send(handle, &request);

    if (!err) err = check_partition(partition, partitions_to_send(request), "partition");
    if (!err) err = partition_send(request, partition);
    return finish_marking(request, err);
}

int api_pready_range(int low, int high, MPI_Request handle)
{
    struct request *request;
    int err = check_started_send(handle, &request);

    if (!err) err = check_partition(low, partitions_to_send(request), "partition_low");
    if (!err) err = check_partition(high, partitions_to_send(request), "partition_high");
    if (!err && low > high) err = error_new(MPI_ERR_ARG, "partition_low is %d, above partition_high, %d", low, high);
    for (int partition = low; !err && partition <= high; partition++) err = partition_send(request, partition);
    return finish_marking(request, err);
}

int api_pready_list(int length, const int partitions[], MPI_Request handle)
{
    struct request *request;
    int err = check_started_send(handle, &request);

    if (!err) err = check_not_negative(length, MPI_ERR_ARG, "length");
    if (!err) err = check_array(partitions, length, "array_of_partitions");
    for (int i = 0; !err && i < length; i++)
        err = check_partition(partitions[i], partitions_to_send(request), "an item of array_of_partitions");
    for (int i = 0; !err && i < length; i++) err = partition_send(request, partitions[i]);
    return finish_marking(request, err);
}

int api_parrived(MPI_Request handle, int partition, int *flag)
{
    struct request *request;

    *flag = true;
    if (handle == MPI_REQUEST_NULL) return MPI_SUCCESS;

    int err = check_request(handle, &request);
    if (!err && !partitions_to_receive(request)) err = error_new(MPI_ERR_REQUEST, "request is not from MPI_Precv_init");
    if (!err) err = check_partition(partition, partitions_to_receive(request), "partition");
    if (err || partition_has_arrived(request, partition)) return blame(request, err);
    DEVICE_TEST_FOR(.requests = (struct request *[]){request}, .request_count = 1);
    *flag = partition_has_arrived(request, partition);
    return MPI_SUCCESS;
}
