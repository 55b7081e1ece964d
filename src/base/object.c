#include "base/object.h"

#include "base/slots.h"

#include <pthread.h>

struct object *predefined_objects[PREDEFINED_HANDLES];

static struct slots numbered_objects;
static pthread_mutex_t numbering = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
static atomic_bool expects_thread;

static bool lock_numbering(void)
{
    return (lock_is_taken_by_calls || expects_thread) && !pthread_mutex_lock(&numbering);
}

static void unlock_numbering(const bool *locked)
{
    if (*locked) pthread_mutex_unlock(&numbering);
}

#define LOCK_NUMBERING __attribute__((cleanup(unlock_numbering), unused)) bool locked = lock_numbering()

void objects_expect_thread(bool expects)
{
    expects_thread = expects;
}

void object_predefine(struct object *object, const void *handle)
{
    object->integer = (int)(uintptr_t)handle;
    predefined_objects[object->integer] = object;
    if (object->kind == OBJECT_DATATYPE || object->kind == OBJECT_OP) object->counting = NOT_COUNTED;
}

void object_forget_integer(struct object *object)
{
    LOCK_NUMBERING;
    if (object_is_predefined(object))
        predefined_objects[object->integer] = NULL;
    else
        slots_remove(&numbered_objects, object->integer - PREDEFINED_HANDLES);
}

int object_handle_to_integer(const void *handle)
{
    if ((uintptr_t)handle < PREDEFINED_HANDLES) return (int)(uintptr_t)handle;

    LOCK_NUMBERING;
    struct object *object = (struct object *)handle;
    if (object->kind < OBJECT_COMM || object->kind > OBJECT_WIN) return 0;
    if (!object->integer) object->integer = PREDEFINED_HANDLES + (int)slots_add(&numbered_objects, object);
    return object->integer;
}

void *object_handle_from_integer(int integer)
{
    if (integer >= 0 && integer < PREDEFINED_HANDLES) return (void *)(uintptr_t)integer;

    LOCK_NUMBERING;
    return slots_find(&numbered_objects, (int64_t)integer - PREDEFINED_HANDLES);
}
