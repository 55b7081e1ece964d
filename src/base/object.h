/* What every object behind an MPI handle begins with. A handle is the object's address, or for a predefined object
 * a number below PREDEFINED_HANDLES. */
#pragma once

#include "base/compiler.h"
#include "base/lock.h"

#include <stdbool.h>
#include <stdint.h>

enum { PREDEFINED_HANDLES = 4096 };

/* The values are unlikely ones, so that a wild or stale handle seldom passes for an object. */
enum object_kind {
    OBJECT_DEAD,
    OBJECT_COMM = 0x77ef7001,
    OBJECT_DATATYPE,
    OBJECT_ERRHANDLER,
    OBJECT_FILE,
    OBJECT_GROUP,
    OBJECT_INFO,
    OBJECT_MESSAGE,
    OBJECT_OP,
    OBJECT_REQUEST,
    OBJECT_SESSION,
    OBJECT_WIN,
    OBJECT_INTERNAL,

    /* Added to the kind of an object that the library still uses, and whose last handle the program has freed. So the
     * one comparison that checks a handle refuses it. */
    OBJECT_WITHDRAWN = 0x100,
};

/* The language that a callback or an attribute value comes from. Fortran's callbacks take every argument by address,
 * and handles as integers. */
enum language { LANGUAGE_C, LANGUAGE_FORTRAN, LANGUAGE_FORTRAN_MPI1 /* values are INTEGERs, not addresses */ };

/* Datatypes and operations are the only objects that several lanes use at once. */
enum counting { COUNTED_PLAINLY, COUNTED_ATOMICALLY, NOT_COUNTED };

struct object {
    void (*destroy)(struct object *);
    enum object_kind kind;
    int references;
    int integer; /* its handle in Fortran, or 0 until one is asked for */
    union {
        int handles;  /* how many of the references are the program's, for the kinds that it can get more than once */
        int position; /* where a request last was in the array of a completion call */
    };
    enum counting counting;
};

extern struct object *predefined_objects[PREDEFINED_HANDLES];

/* The new object has one reference. `destroy` runs when the last one is released. */
static inline void object_init(struct object *object, enum object_kind kind, void (*destroy)(struct object *))
{
    bool is_shared = (kind == OBJECT_DATATYPE || kind == OBJECT_OP) && lock_is_split();

    *object = (struct object){destroy, kind, 1, .counting = is_shared ? COUNTED_ATOMICALLY : COUNTED_PLAINLY};
}

/* Makes an initialised object the meaning of a predefined handle. */
void object_predefine(struct object *object, const void *handle);

static inline bool object_is_predefined(const struct object *object)
{
    return object->integer > 0 && object->integer < PREDEFINED_HANDLES;
}

/* The live object of this kind that `handle` names, or NULL. */
static inline void *object_of(const void *handle, enum object_kind kind)
{
    uintptr_t value = (uintptr_t)handle;
    struct object *object = value < PREDEFINED_HANDLES ? predefined_objects[value] : (struct object *)value;

    return likely(object && object->kind == kind) ? object : NULL;
}

static inline void *object_handle(struct object *object)
{
    return object_is_predefined(object) ? (void *)(uintptr_t)object->integer : object;
}

/* These two take any struct that begins with an object, or NULL. */
static inline void *object_retain(void *pointer)
{
    struct object *object = pointer;

    if (!object || object->counting == NOT_COUNTED) return pointer;
    if (likely(object->counting == COUNTED_PLAINLY))
        object->references++;
    else
        __atomic_add_fetch(&object->references, 1, __ATOMIC_RELAXED);
    return pointer;
}

void object_forget_integer(struct object *object);

static inline void object_release(void *pointer)
{
    struct object *object = pointer;

    if (!object || object->counting == NOT_COUNTED) return;
    if (likely(object->counting == COUNTED_PLAINLY) ? --object->references
                                                    : __atomic_sub_fetch(&object->references, 1, __ATOMIC_ACQ_REL))
        return;
    if (unlikely(object->integer)) object_forget_integer(object);
    *(volatile enum object_kind *)&object->kind = OBJECT_DEAD;
    object->destroy(object);
}

static inline void object_withdraw(struct object *object)
{
    object->kind |= OBJECT_WITHDRAWN;
}

/* Makes a handle of one of the caller's references. */
static inline void *object_hand_out(struct object *object)
{
    object->handles++;
    object->kind &= ~OBJECT_WITHDRAWN;
    return object_handle(object);
}

/* The program frees a handle, of any struct that begins with an object. */
static inline void object_take_back(void *pointer)
{
    struct object *object = pointer;

    if (object->handles) object->handles--;
    if (!object->handles) object_withdraw(object);
    object_release(object);
}

/* A callback may be given a handle that the program has freed, and may use it. If this says that it has lent one, take
 * it back after the callback. */
static inline bool object_lend(struct object *object)
{
    return unlikely(object->kind & OBJECT_WITHDRAWN) && object_hand_out(object_retain(object));
}

/* One space of integers serves all kinds. Predefined and null handles keep their values. It has a lock of its own,
 * which is taken if calls take theirs, or while a thread of the library's may free a handle. */
void objects_expect_thread(bool expects);
int object_handle_to_integer(const void *handle);

/* NULL, which is no valid handle, for an integer that is not in use. */
void *object_handle_from_integer(int integer);
