/* Packing by the user, natively and in external32. Neither form has a header. */
#include "api/check.h"
#include "base/text.h"
#include "datatype/representation.h"

/* Moves `*position` over the next `bytes` of the user's packed buffer, and gives their address. */
static int advance(const void *packed, MPI_Count size, MPI_Count *position, MPI_Count bytes, void **start)
{
    int err = check_not_negative(size, MPI_ERR_ARG, "the size of the packed buffer");

    if (!err) err = check_not_negative(*position, MPI_ERR_ARG, "position");
    if (!err) err = check_array(packed, bytes, "the packed buffer");
    if (err) return err;
    if (bytes && bytes > size - *position)
        return error_new(MPI_ERR_TRUNCATE,
                         "%" PRId64 " bytes from position %" PRId64 " do not fit a packed buffer of %" PRId64 " bytes",
                         bytes, *position, size);
    *start = (void *)((uintptr_t)packed + *position);
    *position += bytes;
    return MPI_SUCCESS;
}

static int multiply(MPI_Count count, MPI_Count each, MPI_Count *size)
{
    int err = check_not_negative(count, MPI_ERR_COUNT, "incount");

    if (!err && __builtin_mul_overflow(count, each, size)) *size = MPI_UNDEFINED;
    return err;
}

int api_pack(const void *inbuf, MPI_Count incount, MPI_Datatype datatype, void *outbuf, MPI_Count outsize,
             MPI_Count *position, MPI_Comm handle)
{
    struct comm *comm;
    struct buffer data;
    void *packed;
    int err = check_comm(handle, &comm);

    if (!err) err = check_buffer(inbuf, incount, datatype, &data);
    if (!err) err = advance(outbuf, outsize, position, buffer_size(&data), &packed);
    if (!err) buffer_pack(&data, 0, packed, buffer_size(&data));
    return err;
}

int api_unpack(const void *inbuf, MPI_Count insize, MPI_Count *position, void *outbuf, MPI_Count outcount,
               MPI_Datatype datatype, MPI_Comm handle)
{
    struct comm *comm;
    struct buffer data;
    void *packed;
    int err = check_comm(handle, &comm);

    if (!err) err = check_buffer(outbuf, outcount, datatype, &data);
    if (!err) err = advance(inbuf, insize, position, buffer_size(&data), &packed);
    if (!err) buffer_unpack(&data, 0, packed, buffer_size(&data));
    return err;
}

int api_pack_size(MPI_Count incount, MPI_Datatype datatype, MPI_Comm handle, MPI_Count *size)
{
    struct comm *comm;
    struct datatype *type;
    int err = check_comm(handle, &comm);

    if (!err) err = check_datatype(datatype, &type);
    return err ? err : multiply(incount, type->size, size);
}

static int check_external32(const char *datarep)
{
    if (text_find_choice(datarep, "external32") == 0) return MPI_SUCCESS;
    return error_new(MPI_ERR_UNSUPPORTED_DATAREP, "datarep is \"%.128s\", and must be \"external32\"", datarep);
}

int api_pack_external(const char *datarep, const void *inbuf, MPI_Count incount, MPI_Datatype datatype, void *outbuf,
                      MPI_Count outsize, MPI_Count *position)
{
    struct buffer data;
    void *packed;
    int err = check_external32(datarep);

    if (!err) err = check_buffer(inbuf, incount, datatype, &data);
    if (!err) err = advance(outbuf, outsize, position, external32_size(&data), &packed);
    if (!err) external32_pack(&data, packed);
    return err;
}

int api_unpack_external(const char *datarep, const void *inbuf, MPI_Count insize, MPI_Count *position, void *outbuf,
                        MPI_Count outcount, MPI_Datatype datatype)
{
    struct buffer data;
    void *packed;
    int err = check_external32(datarep);

    if (!err) err = check_buffer(outbuf, outcount, datatype, &data);
    if (!err) err = advance(inbuf, insize, position, external32_size(&data), &packed);
    if (!err) external32_unpack(&data, packed);
    return err;
}

int api_pack_external_size(const char *datarep, MPI_Count incount, MPI_Datatype datatype, MPI_Count *size)
{
    struct datatype *type;
    int err = check_external32(datarep);

    if (!err) err = check_datatype(datatype, &type);
    return err ? err : multiply(incount, type->external_size, size);
}
