/* Attributes cached on communicators, datatypes and windows. Each keeps a `struct attribute *`, NULL at first. */
#pragma once

#include "base/object.h"

struct attribute;

/* Runs the copy callbacks of `from`, which belongs to `owner`. */
int attributes_copy(struct object *owner, struct attribute *from, struct attribute **to);

/* Runs the delete callbacks, newest first. Stops at the first that fails. */
int attributes_delete_all(struct object *owner, struct attribute **attributes);
