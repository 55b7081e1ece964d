/* What a recipe means. Every constructor comes down to a sequence of blocks. */
#pragma once

#include "datatype/datatype.h"

/* `repeats` times, `stride` bytes apart from `displacement` on: `length` items of `type`, an extent apart. */
struct block {
    struct datatype *type;
    int64_t length, displacement, repeats, stride;
    bool overflowed; /* the displacement or the stride has no 64-bit value; never in a type that exists */
};

/* Neither is for a basic type. */
int64_t datatype_block_count(const struct datatype *type);
struct block datatype_block(const struct datatype *type, int64_t index);

/* Makes a type that tells of `recipe` and has the type map of `equivalent`. */
int datatype_create_as(const struct recipe *recipe, struct datatype *equivalent, struct datatype **type);

/* A subarray or a distributed array, made of vectors. */
int datatype_unfold_array(const struct recipe *recipe, struct datatype **type);

/* Sets the sizes, bounds and element of a type from its blocks. */
int datatype_measure(struct datatype *type);

/* A type with one reference and nothing in it, followed by `room` bytes. NULL when memory is short. */
struct datatype *datatype_allocate(size_t room);

COLD int datatype_too_large(void);
