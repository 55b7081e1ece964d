#include "base/object.h"

#include "base/slots.h"

struct object *predefined_objects[PREDEFINED_HANDLES];

static struct slots numbered_objects;

void object_predefine(struct object *object, const void *handle)
{
    object->integer = (int)(uintptr_t)handle;
    predefined_objects[object->integer] = object;
}

void object_forget_integer(struct object *object)
{
    if (object_is_predefined(object))
        predefined_objects[object->integer] = NULL;
    else
        slots_remove(&numbered_objects, object->integer - PREDEFINED_HANDLES);
}

int object_handle_to_integer(const void *handle)
{
    if ((uintptr_t)handle < PREDEFINED_HANDLES) return (int)(uintptr_t)handle;

    struct object *object = (struct object *)handle;
    if (object->kind < OBJECT_COMM || object->kind > OBJECT_WIN) return 0;
    if (!object->integer) object->integer = PREDEFINED_HANDLES + (int)slots_add(&numbered_objects, object);
    return object->integer;
}

void *object_handle_from_integer(int integer)
{
    if (integer >= 0 && integer < PREDEFINED_HANDLES) return (void *)(uintptr_t)integer;
    return slots_find(&numbered_objects, (int64_t)integer - PREDEFINED_HANDLES);
}
