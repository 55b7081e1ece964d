#include "datatype/op.h"

#include "base/error.h"
#include "base/fortran_integer.h"
#include "base/lock.h"
#include "datatype/kernels.h"

#include <limits.h>

#define NAMED(handle)   \
    {                   \
        handle, #handle \
    }
static const struct {
    MPI_Op handle;
    const char *name;
} named_ops[] = {NAMED(MPI_SUM),    NAMED(MPI_MIN),    NAMED(MPI_MAX),     NAMED(MPI_PROD), NAMED(MPI_BAND),
                 NAMED(MPI_BOR),    NAMED(MPI_BXOR),   NAMED(MPI_LAND),    NAMED(MPI_LOR),  NAMED(MPI_LXOR),
                 NAMED(MPI_MINLOC), NAMED(MPI_MAXLOC), NAMED(MPI_REPLACE), NAMED(MPI_NO_OP)};

__attribute__((constructor)) static void define_ops(void)
{
    static struct op ops[COUNT_OF(named_ops)];

    for (size_t i = 0; i < COUNT_OF(ops); i++) {
        object_init(&ops[i].object, OBJECT_OP, NULL);
        object_predefine(&ops[i].object, named_ops[i].handle);
        ops[i].commutative = named_ops[i].handle != MPI_REPLACE && named_ops[i].handle != MPI_NO_OP;
        ops[i].name = named_ops[i].name;
    }
}

static MPI_Op handle_of(const struct op *predefined)
{
    return (MPI_Op)(uintptr_t)predefined->object.integer;
}

static const struct basic *half_of(const struct datatype *pair, int which)
{
    return pair->recipe.types[which]->element->basic;
}

bool op_is_defined_on(MPI_Op op, const struct datatype *element)
{
    if (element->basic) return kernel_for(op, element->basic);
    return (op == MPI_MINLOC || op == MPI_MAXLOC) && kernel_can_compare(half_of(element, 0));
}

int op_check(const struct op *op, const struct datatype *type)
{
    if (op->function || handle_of(op) == MPI_REPLACE || handle_of(op) == MPI_NO_OP) return MPI_SUCCESS;
    if (type->element ? op_is_defined_on(handle_of(op), type->element) : !type->size) return MPI_SUCCESS;
    if (type->element)
        return error_new(MPI_ERR_OP, "%s is not defined on %s", op->name, datatype_describe(type->element));
    return error_new(MPI_ERR_OP, "%s is not defined on a mixture of types\nMake an operation with MPI_Op_create.",
                     op->name);
}

/* The four forms of a user's function differ only in what their last two arguments point to. */
static void call_user(const struct op *op, const struct buffer *in, const struct buffer *inout)
{
    void (*function)(void *, void *, void *, void *) = (void (*)(void *, void *, void *, void *))op->function;
    MPI_Count most = op->large ? INT64_MAX : INT_MAX;
    int held = in->type->object.kind & OBJECT_WITHDRAWN ? lock_widen() : lock_held();
    bool lent = object_lend(&in->type->object);

    for (MPI_Count done = 0, step; done < in->count; done += step) {
        step = MIN(in->count - done, most);

        MPI_Count large_length = step;
        bool in_c = op->language == LANGUAGE_C;
        union fortran_integer length = in_c ? (union fortran_integer){(int)step} : fortran_integer_of((int)step);
        MPI_Datatype handle = object_handle(&in->type->object);
        union fortran_integer integer = fortran_integer_of(in_c ? 0 : object_handle_to_integer(handle));
        UNLOCKED(function(buffer_slice(in, done, step).address, buffer_slice(inout, done, step).address,
                          op->large ? (void *)&large_length : &length, in_c ? (void *)&handle : &integer));
    }
    if (lent) object_take_back(in->type);
    lock_switch(held);
}

void op_combine_packed(MPI_Op op, const struct datatype *element, const char *left, const char *right, char *out,
                       size_t bytes)
{
    if (likely(element->basic))
        kernel_for(op, element->basic)(left, right, out, bytes);
    else
        kernel_locate(op == MPI_MAXLOC ? 1 : -1, half_of(element, 0), half_of(element, 1), left, right, out, bytes);
}

static NOINLINE void combine_in_pieces(MPI_Op op, const struct buffer *left, const struct buffer *right,
                                       const struct buffer *out)
{
    const struct datatype *element = out->type->element;
    char pieces[2][4096];
    MPI_Count bytes = buffer_size(out), step = sizeof pieces[0] - sizeof pieces[0] % element->size;

    for (MPI_Count offset = 0; offset < bytes; offset += step) {
        MPI_Count length = MIN(bytes - offset, step);

        buffer_gather(left, offset, pieces[0], length);
        buffer_gather(right, offset, pieces[1], length);
        op_combine_packed(op, element, pieces[0], pieces[1], pieces[1], length);
        buffer_scatter(out, offset, pieces[1], length);
    }
}

void op_combine(const struct op *op, const void *left, const void *right, void *out, MPI_Count count,
                struct datatype *type)
{
    struct buffer first = {(void *)left, count, type}, second = {(void *)right, count, type};
    struct buffer result = {out, count, type};
    MPI_Count bytes = buffer_size(&result);

    if (!bytes) return;
    if (op->function || handle_of(op) == MPI_NO_OP) {
        if (out != right) buffer_copy(&result, &second, bytes);
        if (op->function) call_user(op, &first, &result);
    } else if (handle_of(op) == MPI_REPLACE) {
        if (out != left) buffer_copy(&result, &first, bytes);
    } else if (buffer_is_one_run(&result)) {
        op_combine_packed(handle_of(op), type->element, buffer_start(&first), buffer_start(&second),
                          buffer_start(&result), bytes);
    } else {
        combine_in_pieces(handle_of(op), &first, &second, &result);
    }
}

void op_apply(const struct op *op, const void *in, void *inout, MPI_Count count, struct datatype *type)
{
    op_combine(op, in, inout, inout, count, type);
}
