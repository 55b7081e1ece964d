/* Single values, on their way in to Weft or out to the program. An ABI has two dialects, C's and Fortran's.
 *
 * Only predefined handles are looked up. Any other is Weft's own handle, or where the dialect has no room for that,
 * the integer that Weft gives it for Fortran. So the translation keeps nothing for an object. */
#pragma once

#include "abi/weft.h"
#include "base/object.h"
#include "core/status.h"

#include <string.h>

#pragma GCC visibility push(hidden)

enum dialect { C, FORTRAN, DIALECTS };
enum way { INWARD, OUTWARD, WAYS };

enum { SLOT_BITS = 10, SLOTS = 1 << SLOT_BITS };

/* Hash tables of all constants. No key is 0. */
extern struct slot {
    uint64_t key;
    intptr_t value;
} dictionaries[DIALECTS][WAYS][SLOTS];

extern void *const weft_addresses[DIALECTS][ADDRESSES];

void dialects_prepare(void);

static inline uint64_t key_of(enum family family, intptr_t value)
{
    return ((uint64_t)family << 56) + value;
}

static inline size_t home_of(enum family family, intptr_t value)
{
    return ((uint32_t)value + family * SLOTS) * 0x9e3779b1 >> (32 - SLOT_BITS);
}

/* The slot that has this value, or else the empty one where it would go. */
static inline struct slot *slot_for(enum dialect dialect, enum way way, enum family family, intptr_t value)
{
    struct slot *slots = dictionaries[dialect][way];
    uint64_t key = key_of(family, value);
    size_t at = home_of(family, value);

    while (unlikely(slots[at].key != key) && slots[at].key) at = (at + 1) % SLOTS;
    return &slots[at];
}

static inline bool look_up(enum dialect dialect, enum way way, enum family family, intptr_t *value)
{
    const struct slot *slot = slot_for(dialect, way, family, *value);

    if (slot->key != key_of(family, *value)) return false;
    *value = slot->value;
    return true;
}

/* ---- Integers, which in Fortran include handles ---- */

/* For a value that is not a constant of its family. */
int other_number(enum dialect dialect, enum way way, enum family family, int value);

static inline int translate_number(enum dialect dialect, enum way way, enum family family, int value)
{
    intptr_t found = value;

    if ((family == FAMILY_RANK || family == FAMILY_TAG) && likely(value >= 0)) return value;
    if (family == FAMILY_ERROR && likely(value == MPI_SUCCESS)) return value;
    return look_up(dialect, way, family, &found) ? (int)found : other_number(dialect, way, family, value);
}

static inline int number_in(enum dialect dialect, enum family family, int value)
{
    return translate_number(dialect, INWARD, family, value);
}

static inline int number_out(enum dialect dialect, enum family family, int value)
{
    return translate_number(dialect, OUTWARD, family, value);
}

MPI_Offset displacement_in(MPI_Offset displacement);

/* ---- Handles in C. One that is an integer is carried in a pointer, with anything in the upper half. ---- */

static inline bool is_handle(enum dialect dialect, enum family family)
{
    return dialect == C && family <= FAMILY_WIN;
}

static inline bool is_pointer(enum family family)
{
    return abi.handle_mask == -1 || family == FAMILY_FILE;
}

static inline void *handle_in(enum family family, const void *handle)
{
    intptr_t value = (intptr_t)handle & (family == FAMILY_FILE ? -1 : abi.handle_mask);

    if (likely(look_up(C, INWARD, family, &value)) || is_pointer(family)) return (void *)value;
    return weft.Comm_fromint((int)value);
}

static inline void *handle_out(enum family family, void *handle)
{
    intptr_t value = (intptr_t)handle;

    if ((uintptr_t)handle < PREDEFINED_HANDLES)
        look_up(C, OUTWARD, family, &value);
    else if (!is_pointer(family))
        value = weft.Comm_toint(handle);
    return (void *)value;
}

static inline void *handle_load(enum family family, const void *array, MPI_Count i)
{
    return handle_in(family,
                     is_pointer(family) ? ((void *const *)array)[i] : (void *)(intptr_t)((const int *)array)[i]);
}

static inline void handle_save(enum family family, void *array, MPI_Count i, void *handle)
{
    if (is_pointer(family))
        ((void **)array)[i] = handle_out(family, handle);
    else
        ((int *)array)[i] = (int)(intptr_t)handle_out(family, handle);
}

/* Between the program's C and its Fortran. */
int integer_of(enum family family, const void *handle);
void *handle_of_integer(enum family family, int integer);

/* Weft's handle in C, for one that the program has passed: itself in C, and its address in Fortran. */
void *handle_given(enum dialect dialect, enum family family, const void *argument);

/* ---- Addresses with a special meaning ---- */

static inline bool is_address(enum dialect dialect, const void *pointer, enum address which)
{
    __typeof__(abi.addresses[0]) *theirs = &abi.addresses[which];

    if (dialect == C) return unlikely(pointer == theirs->c) && theirs->exists;
    return unlikely(pointer == theirs->fortran || pointer == theirs->f08 || pointer == theirs->shared) &&
           theirs->exists;
}

static inline void *address_in(enum dialect dialect, const void *pointer, enum address first, enum address last)
{
#pragma GCC unroll 3
    for (enum address which = first; which <= last; which++)
        if (is_address(dialect, pointer, which)) return weft_addresses[dialect][which];
    return (void *)pointer;
}

/* ---- Statuses, which both dialects lay out alike ---- */

/* What a result holds until Weft sets it. */
enum { UNSET = INT32_MIN };

void status_load(const void *theirs, MPI_Status *status);

static inline int *status_field(const void *status, int offset)
{
    return (int *)((char *)status + offset);
}

static inline void status_save_hidden_part(void *theirs, const MPI_Status *status)
{
    int *count = status_field(theirs, abi.status.bytes), cancelled = status->MPI_internal[STATUS_CANCELLED];
    uint64_t bytes = status_bytes(status);

    if (abi.status.cancelled) {
        memcpy(count, &bytes, sizeof bytes);
        *status_field(theirs, abi.status.cancelled) = cancelled;
    } else {
        count[0] = (int)bytes;
        count[1] = (int)(bytes >> 32 << 1 | (cancelled != 0));
    }
}

/* Saves the fields that are set. */
static inline void status_save(void *theirs, const MPI_Status *status)
{
    if (status->MPI_ERROR != UNSET)
        *status_field(theirs, abi.status.error) = number_out(C, FAMILY_ERROR, status->MPI_ERROR);
    if (status->MPI_SOURCE == UNSET) return;
    *status_field(theirs, abi.status.source) = number_out(C, FAMILY_RANK, status->MPI_SOURCE);
    *status_field(theirs, abi.status.tag) = number_out(C, FAMILY_TAG, status->MPI_TAG);
    status_save_hidden_part(theirs, status);
}

/* Saves those that differ from what status_load gave, since the program may not have set them. */
void status_update(void *theirs, const MPI_Status *status);

#pragma GCC visibility pop
