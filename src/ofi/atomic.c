/* MPI's operations and types as libfabric's atomics. */
#include "base/fortran_integer.h"
#include "base/memory.h"
#include "ofi/fabric.h"

#include <rdma/fi_atomic.h>
#include <string.h>

/* The operands of one call. opx claims that there is no limit. */
enum { MOST_ITEMS = 1024 };

/* The operands are copied, so that one registration covers them and the results. */
struct atomic_buffer {
    struct fi_msg_atomic message;
    struct fi_ioc operands, compare, results;
    struct fi_rma_ioc remote;
    void *descriptor;
    struct region *region;
    void *users_results;
    size_t bytes;
    _Alignas(16) char data[];
};

static bool translate_op(MPI_Op op, enum fi_op *translated)
{
    static const struct {
        MPI_Op op;
        enum fi_op translated;
    } ops[] = {{MPI_SUM, FI_SUM},           {MPI_REPLACE, FI_ATOMIC_WRITE},
               {MPI_NO_OP, FI_ATOMIC_READ}, {MPI_OP_NULL, FI_CSWAP},
               {MPI_MIN, FI_MIN},           {MPI_MAX, FI_MAX},
               {MPI_PROD, FI_PROD},         {MPI_BAND, FI_BAND},
               {MPI_BOR, FI_BOR},           {MPI_BXOR, FI_BXOR},
               {MPI_LAND, FI_LAND},         {MPI_LOR, FI_LOR},
               {MPI_LXOR, FI_LXOR}};

    for (size_t i = 0; i < COUNT_OF(ops); i++) {
        *translated = ops[i].translated;
        if (ops[i].op == op) return true;
    }
    return false;
}

static bool translate_type(MPI_Datatype type, enum fi_datatype *translated)
{
    static const struct {
        enum fi_datatype translated;
        MPI_Datatype types[8];
    } types[] = {
        {FI_INT64, {MPI_LONG, MPI_LONG_LONG, MPI_INT64_T, MPI_AINT, MPI_COUNT, MPI_OFFSET, MPI_INTEGER8}},
        {FI_INT32, {MPI_INT, MPI_INT32_T, MPI_INTEGER, MPI_INTEGER4}},
        {FI_DOUBLE, {MPI_DOUBLE, MPI_DOUBLE_PRECISION, MPI_REAL8}},
        {FI_FLOAT, {MPI_FLOAT, MPI_REAL, MPI_REAL4}},
        {FI_UINT64, {MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG, MPI_UINT64_T}},
        {FI_UINT32, {MPI_UNSIGNED, MPI_UINT32_T}},
        {FI_INT16, {MPI_SHORT, MPI_INT16_T, MPI_INTEGER2}},
        {FI_UINT16, {MPI_UNSIGNED_SHORT, MPI_UINT16_T}},
        {FI_INT8, {MPI_SIGNED_CHAR, MPI_INT8_T, MPI_INTEGER1}},
        {FI_UINT8, {MPI_UNSIGNED_CHAR, MPI_UINT8_T, MPI_BYTE}},
    };

    if (type == MPI_INTEGER && PMPI_Fortran_is_wide) type = MPI_INTEGER8;
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        *translated = types[i].translated;
        for (const MPI_Datatype *candidate = types[i].types; *candidate; candidate++)
            if (*candidate == type) return true;
    }
    return false;
}

size_t ofi_atomic_limit(const struct fabric *fabric, MPI_Op op, MPI_Datatype type)
{
    enum fi_op fabric_op;
    enum fi_datatype fabric_type;
    size_t limit;

    if (!fabric->traits->atomics || !(fabric->info->caps & FI_ATOMIC)) return 0;
    if (!translate_op(op, &fabric_op) || !translate_type(type, &fabric_type)) return 0;

    int error = fabric_op == FI_CSWAP ? fi_compare_atomicvalid(fabric->endpoint, fabric_type, fabric_op, &limit)
                                      : fi_fetch_atomicvalid(fabric->endpoint, fabric_type, fabric_op, &limit);
    return error ? 0 : MIN(limit, MOST_ITEMS);
}

int atomic_prepare(struct fabric *fabric, const struct atomic *atomic, struct atomic_buffer **prepared)
{
    size_t stride = ROUND_UP(atomic->bytes, 16);
    struct atomic_buffer *buffer = *prepared = memory_zeroed(1, sizeof *buffer + 3 * stride);

    buffer->operands = (struct fi_ioc){buffer->data, atomic->count};
    buffer->compare = (struct fi_ioc){buffer->data + stride, atomic->count};
    buffer->results = (struct fi_ioc){buffer->data + 2 * stride, atomic->count};
    buffer->users_results = atomic->results;
    buffer->bytes = atomic->bytes;
    if (atomic->operands) memcpy(buffer->operands.addr, atomic->operands, atomic->bytes);
    if (atomic->compare) memcpy(buffer->compare.addr, atomic->compare, atomic->bytes);
    buffer->message = (struct fi_msg_atomic){.msg_iov = &buffer->operands,
                                             .desc = &buffer->descriptor,
                                             .iov_count = 1,
                                             .rma_iov = &buffer->remote,
                                             .rma_iov_count = 1};
    translate_op(atomic->op, &buffer->message.op);
    translate_type(atomic->type, &buffer->message.datatype);

    int err = region_for_local_use(fabric, buffer->data, 3 * stride, REGION_PACKETS, &buffer->region);
    buffer->descriptor = region_descriptor(buffer->region);
    return err;
}

ssize_t atomic_post(struct fabric *fabric, struct atomic_buffer *buffer, fi_addr_t to, struct remote_address remote,
                    void *context)
{
    struct fi_msg_atomic *message = &buffer->message;
    void **descriptor = &buffer->descriptor;

    message->addr = to;
    message->context = context;
    buffer->remote = (struct fi_rma_ioc){remote.address, buffer->operands.count, remote.key};
    if (message->op == FI_CSWAP)
        return fi_compare_atomicmsg(fabric->endpoint, message, &buffer->compare, descriptor, 1, &buffer->results,
                                    descriptor, 1, FI_COMPLETION);
    /* Always fetching, since a result is the one proof of delivery that every provider gives. */
    return fi_fetch_atomicmsg(fabric->endpoint, message, &buffer->results, descriptor, 1, FI_COMPLETION);
}

void atomic_finish(struct atomic_buffer *buffer, bool succeeded)
{
    if (succeeded && buffer->users_results) memcpy(buffer->users_results, buffer->results.addr, buffer->bytes);
    ofi_deregister(buffer->region);
    free(buffer);
}
