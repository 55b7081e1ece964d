/* Reduction ops, and reducing locally. */
#include "api/check.h"
#include "base/memory.h"
#include "datatype/op.h"

static void destroy_op(struct object *object)
{
    free(object);
}

static int create_op(void (*function)(void), bool large, bool commutative, MPI_Op *handle)
{
    if (!function) return error_new(MPI_ERR_ARG, "user_fn is a null pointer");

    struct op *op = NEW(struct op);
    *op = (struct op){.commutative = commutative, .large = large, .language = LANGUAGE_C, .function = function};
    object_init(&op->object, OBJECT_OP, destroy_op);
    *handle = object_handle(&op->object);
    return MPI_SUCCESS;
}

int api_op_create(MPI_User_function *function, int commute, MPI_Op *handle)
{
    return create_op((void (*)(void))function, false, commute, handle);
}

int api_op_create_c(MPI_User_function_c *function, int commute, MPI_Op *handle)
{
    return create_op((void (*)(void))function, true, commute, handle);
}

int api_op_free(MPI_Op *handle)
{
    struct op *op;
    int err = check_handle(*handle, OBJECT_OP, "op", &op);

    if (err) return err;
    if (!op->function) return error_new(MPI_ERR_OP, "%s is predefined, and cannot be freed", op->name);
    object_take_back(op);
    *handle = MPI_OP_NULL;
    return MPI_SUCCESS;
}

int api_op_commutative(MPI_Op handle, int *commute)
{
    struct op *op;
    int err = check_handle(handle, OBJECT_OP, "op", &op);

    if (!err) *commute = op->commutative;
    return err;
}

int api_reduce_local(const void *inbuf, void *inoutbuf, MPI_Count count, MPI_Datatype datatype, MPI_Op handle)
{
    struct buffer in, inout;
    struct op *op;
    int err = check_buffer(inbuf, count, datatype, &in);

    if (!err) err = check_buffer(inoutbuf, count, datatype, &inout);
    if (!err) err = check_handle(handle, OBJECT_OP, "op", &op);
    if (!err) err = op_check(op, in.type);
    if (err) return err;
    if (handle == MPI_REPLACE || handle == MPI_NO_OP)
        return error_new(MPI_ERR_OP, "%s is only for one-sided operations", op->name);
    if (inbuf == inoutbuf && buffer_size(&in))
        return error_new(MPI_ERR_BUFFER, "inbuf and inoutbuf are the same buffer");
    op_apply(op, inbuf, inoutbuf, count, in.type);
    return MPI_SUCCESS;
}
