/* What Fortran's bindings need of attributes beyond the C calls. `kind` says what `handle` is. From and to Fortran, an
 * attribute's value is the integer itself. */
#pragma once

#include "object/attribute.h"

/* Records that an attribute which has just been set came from `language`. */
int mark_attribute(enum object_kind kind, enum language language, const void *handle, int keyval);

/* Reads any attribute, predefined ones too, as `language` sees it. */
int get_attribute(enum object_kind kind, enum language language, const void *handle, int keyval, void **value,
                  int *flag);
