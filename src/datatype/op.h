/* Reduction operations. */
#pragma once

#include "datatype/datatype.h"

struct op {
    struct object object;
    bool commutative;
    bool large; /* the function takes its length as an MPI_Count */
    enum language language;
    void (*function)(void); /* the user's, or NULL for a predefined operation */
    const char *name;       /* of a predefined operation */
};

/* MPI_ERR_OP unless `op` is defined on `type`. A predefined operation is defined on a derived type when it is on that
 * type's one element. MPI_REPLACE and MPI_NO_OP pass; the caller refuses them where they do not belong. */
int op_check(const struct op *op, const struct datatype *type);

/* inout[i] = in[i] op inout[i], for `count` items of `type`. A user's function runs without the library's lock. */
void op_apply(const struct op *op, const void *in, void *inout, MPI_Count count, struct datatype *type);

/* out[i] = left[i] op right[i]. `out` may be `right`, and for a predefined operation `left`. */
void op_combine(const struct op *op, const void *left, const void *right, void *out, MPI_Count count,
                struct datatype *type);

/* For a predefined operation other than MPI_REPLACE and MPI_NO_OP, and the one element of a type. The second works on
 * packed data at any alignment. */
bool op_is_defined_on(MPI_Op op, const struct datatype *element);
void op_combine_packed(MPI_Op op, const struct datatype *element, const char *left, const char *right, char *out,
                       size_t bytes);
