#include "object/attribute.h"

#include "base/error.h"
#include "base/fortran_integer.h"
#include "base/lock.h"
#include "base/memory.h"
#include "base/slots.h"

enum { FIRST_KEYVAL = 1024 }; /* above the predefined ones */

/* It lives until the user has freed it and its last attribute is gone. */
struct keyval {
    struct object object;
    enum object_kind serves;
    struct attribute_callbacks callbacks;
    int number;
    bool freed;
};

struct attribute {
    struct attribute *next; /* the one set before it */
    struct keyval *keyval;
    enum language language;
    union value {
        void *pointer;
        MPI_Aint address;
        int integer;
    } value;
};

/* The callbacks of all three kinds of owner differ only in the type of the handle. */
typedef int c_copy(void *owner, int keyval, void *extra_state, void *in, void *out, int *flag);
typedef int c_delete(void *owner, int keyval, void *value, void *extra_state);
typedef void fortran_copy(void *owner, void *keyval, void *extra_state, void *in, void *out, void *flag, void *err);
typedef void fortran_delete(void *owner, void *keyval, void *value, void *extra_state, void *err);

static struct slots keyvals;

static void destroy_keyval(struct object *object)
{
    slots_remove(&keyvals, ((struct keyval *)object)->number - FIRST_KEYVAL);
    free(object);
}

int keyval_create(enum object_kind serves, const struct attribute_callbacks *callbacks)
{
    struct keyval *keyval = NEW(struct keyval);

    object_init(&keyval->object, OBJECT_INTERNAL, destroy_keyval);
    keyval->serves = serves;
    keyval->callbacks = *callbacks;
    return keyval->number = FIRST_KEYVAL + (int)slots_add(&keyvals, keyval);
}

static struct keyval *keyval_numbered(int number)
{
    return slots_find(&keyvals, (int64_t)number - FIRST_KEYVAL);
}

void keyval_set_language(int number, enum language language)
{
    struct keyval *keyval = keyval_numbered(number);

    if (keyval) keyval->callbacks.language = language;
}

static const char *plural(enum object_kind kind)
{
    return kind == OBJECT_COMM ? "communicators" : kind == OBJECT_WIN ? "windows" : "datatypes";
}

static int find_keyval(enum object_kind serves, int number, struct keyval **keyval)
{
    *keyval = keyval_numbered(number);
    if (*keyval && (*keyval)->serves == serves) return MPI_SUCCESS;
    if (*keyval)
        return error_new(MPI_ERR_KEYVAL, "keyval %d was made for %s, not for %s", number, plural((*keyval)->serves),
                         plural(serves));
    if (number == MPI_KEYVAL_INVALID) return error_new(MPI_ERR_KEYVAL, "the keyval is MPI_KEYVAL_INVALID");
    return error_new(MPI_ERR_KEYVAL,
                     "%d is not a keyval that the program made for %s\n"
                     "Was it freed? Predefined attributes can only be read.",
                     number, plural(serves));
}

int keyval_free(enum object_kind serves, int number)
{
    struct keyval *keyval;
    int err = find_keyval(serves, number, &keyval);

    if (err) return err;
    if (keyval->freed) return MPI_SUCCESS; /* libraries free it in its delete callback, once for each attribute */
    keyval->freed = true;
    object_release(keyval);
    return MPI_SUCCESS;
}

static union value value_from(enum language language, void *given)
{
    union value value = {.pointer = given};

    if (language == LANGUAGE_FORTRAN_MPI1) value.integer = (int)(intptr_t)given;
    return value;
}

static void *value_for(enum language reader, struct attribute *attribute)
{
    if (reader == LANGUAGE_C && attribute->language != LANGUAGE_C) return &attribute->value;
    if (attribute->language == LANGUAGE_FORTRAN_MPI1) return (void *)(intptr_t)attribute->value.integer;
    return attribute->value.pointer;
}

static int callback_error(int code, const char *callback, const struct keyval *keyval)
{
    if (code == MPI_SUCCESS || code > MPI_ERR_LASTCODE) return code;

    int error_class = error_class_of(code);
    return error_new(error_class > 0 && error_class <= MPI_ERR_ABI ? error_class : MPI_ERR_OTHER,
                     "the %s callback of keyval %d returned %d", callback, keyval->number, code);
}

static int call_delete(struct object *owner, struct attribute *attribute)
{
    struct attribute_callbacks callbacks = attribute->keyval->callbacks;
    void *handle = object_handle(owner), *value = value_for(callbacks.language, attribute);
    int number = attribute->keyval->number, err = MPI_SUCCESS;

    if (!callbacks.delete) return MPI_SUCCESS;
    if (callbacks.language == LANGUAGE_C) {
        UNLOCKED(err = ((c_delete *)callbacks.delete)(handle, number, value, callbacks.extra_state));
    } else {
        union value in = value_from(callbacks.language, value);
        union value extra_state = value_from(callbacks.language, callbacks.extra_state);
        union fortran_integer integer = fortran_integer_of(object_handle_to_integer(handle));
        union fortran_integer key = fortran_integer_of(number), code = {.wide = MPI_SUCCESS};
        UNLOCKED(((fortran_delete *)callbacks.delete)(&integer, &key, &in, &extra_state, &code));
        err = fortran_integer_value(code);
    }
    return callback_error(err, "delete", attribute->keyval);
}

/* `copy` begins as the original, and ends as what the new owner gets if `*wanted`. */
static int call_copy(struct object *owner, struct attribute *original, struct attribute *copy, int *wanted)
{
    struct attribute_callbacks callbacks = copy->keyval->callbacks;
    void *handle = object_handle(owner), *value = value_for(callbacks.language, original);
    int number = copy->keyval->number, err = MPI_SUCCESS;

    *wanted = callbacks.copy == (void (*)(void))MPI_COMM_DUP_FN;
    if (*wanted || !callbacks.copy) return MPI_SUCCESS;
    copy->language = callbacks.language;
    if (callbacks.language == LANGUAGE_C) {
        UNLOCKED(err = ((c_copy *)callbacks.copy)(handle, number, callbacks.extra_state, value, &copy->value, wanted));
    } else {
        union value in = value_from(callbacks.language, value);
        union value extra_state = value_from(callbacks.language, callbacks.extra_state);
        union fortran_integer integer = fortran_integer_of(object_handle_to_integer(handle));
        union fortran_integer key = fortran_integer_of(number), flag = {.wide = false}, code = {.wide = MPI_SUCCESS};
        UNLOCKED(((fortran_copy *)callbacks.copy)(&integer, &key, &extra_state, &in, &copy->value, &flag, &code));
        *wanted = fortran_integer_value(flag);
        err = fortran_integer_value(code);
    }
    return callback_error(err, "copy", copy->keyval);
}

static struct attribute **place_of(struct attribute **attributes, const struct keyval *keyval)
{
    while (*attributes && (*attributes)->keyval != keyval) attributes = &(*attributes)->next;
    return attributes;
}

static void drop(struct attribute **place)
{
    struct attribute *attribute = *place;

    *place = attribute->next;
    object_release(attribute->keyval);
    free(attribute);
}

/* The callback may change the list, so the attribute is looked for again after it. */
static int delete_if_set(struct object *owner, struct attribute **attributes, struct keyval *keyval)
{
    struct attribute **place = place_of(attributes, keyval);

    if (!*place) return MPI_SUCCESS;
    object_retain(keyval);

    struct attribute *attribute = *place;
    int err = call_delete(owner, attribute);
    place = place_of(attributes, keyval);
    if (!err && *place) drop(place);
    object_release(keyval);
    return err;
}

int attribute_set(struct object *owner, struct attribute **attributes, int number, void *value)
{
    struct keyval *keyval;
    int err = find_keyval(owner->kind, number, &keyval);

    if (err) return err;
    err = delete_if_set(owner, attributes, object_retain(keyval));
    if (err) {
        object_release(keyval);
        return err;
    }

    struct attribute attribute = {*attributes, keyval, LANGUAGE_C, {value}};
    *attributes = memory_duplicate(&attribute, sizeof attribute);
    return MPI_SUCCESS;
}

void attribute_set_language(struct attribute *attributes, int number, enum language language)
{
    struct attribute *attribute = *place_of(&attributes, keyval_numbered(number));

    if (!attribute) return;
    attribute->value = value_from(language, attribute->value.pointer);
    attribute->language = language;
}

int attribute_get(struct object *owner, struct attribute *attributes, int number, enum language language, void **value,
                  int *found)
{
    struct keyval *keyval;
    int err = find_keyval(owner->kind, number, &keyval);

    if (err) return err;

    struct attribute *attribute = *place_of(&attributes, keyval);
    *found = attribute != NULL;
    if (attribute) *value = value_for(language, attribute);
    return MPI_SUCCESS;
}

int attribute_delete(struct object *owner, struct attribute **attributes, int number)
{
    struct keyval *keyval;
    int err = find_keyval(owner->kind, number, &keyval);

    return err ? err : delete_if_set(owner, attributes, keyval);
}

/* A copy of the list, oldest first, which callbacks cannot change. */
static struct attribute *snapshot(const struct attribute *attributes)
{
    struct attribute *reversed = NULL;

    for (; attributes; attributes = attributes->next) {
        struct attribute *copy = memory_duplicate(attributes, sizeof *copy);
        object_retain(copy->keyval);
        copy->next = reversed;
        reversed = copy;
    }
    return reversed;
}

int attributes_copy(struct object *owner, struct attribute *from, struct attribute **to)
{
    int err = MPI_SUCCESS;

    for (struct attribute *waiting = snapshot(from); waiting; drop(&waiting)) {
        struct attribute copy = *waiting;
        int wanted;
        if (!err) err = call_copy(owner, waiting, &copy, &wanted);
        if (err || !wanted) continue;
        object_retain(copy.keyval);
        copy.next = *to;
        *to = memory_duplicate(&copy, sizeof copy);
    }
    return err;
}

int attributes_delete_all(struct object *owner, struct attribute **attributes)
{
    int err = MPI_SUCCESS;

    while (*attributes && !err) err = delete_if_set(owner, attributes, (*attributes)->keyval);
    return err;
}

void attributes_discard(struct object *owner, struct attribute **attributes)
{
    attributes_delete_all(owner, attributes);
    while (*attributes) drop(attributes);
}
