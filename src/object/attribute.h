/* Attributes cached on communicators, datatypes and windows. Each keeps a `struct attribute *`, NULL at first. */
#pragma once

#include "base/object.h"

struct attribute;

/* What a keyval is made of. The functions may be 0 or 1, the values of the predefined ones, in any language. */
struct attribute_callbacks {
    enum language language;
    void (*copy)(void), (*delete)(void);
    void *extra_state; /* from Fortran, the integer itself */
};

int keyval_create(enum object_kind serves, const struct attribute_callbacks *callbacks);
int keyval_free(enum object_kind serves, int number);

/* Keyvals and attributes are C's until these say otherwise. */
void keyval_set_language(int number, enum language language);
void attribute_set_language(struct attribute *attributes, int number, enum language language);

/* From and to Fortran, a value is the integer itself. C reads a Fortran value through a pointer to it. */
int attribute_set(struct object *owner, struct attribute **attributes, int number, void *value);
int attribute_get(struct object *owner, struct attribute *attributes, int number, enum language language, void **value,
                  int *found);
int attribute_delete(struct object *owner, struct attribute **attributes, int number);

/* Runs the copy callbacks of `from`, which belongs to `owner`. After a failure `to` has what was copied before it. */
int attributes_copy(struct object *owner, struct attribute *from, struct attribute **to);

/* Runs the delete callbacks, newest first. Stops at the first that fails. */
int attributes_delete_all(struct object *owner, struct attribute **attributes);

/* The same for an owner that is going in any case: what follows a failure is dropped without its callbacks. */
void attributes_discard(struct object *owner, struct attribute **attributes);
