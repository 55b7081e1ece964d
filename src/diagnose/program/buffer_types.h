/* Whether a buffer's datatype agrees with the type that the program has declared for its memory. */
#pragma once

#include "diagnose/program/declared_types.h"
#include "diagnose/program/homes.h"

/* A sentence on the first element that does not, or NULL. `home` is that of the buffer's first byte, and `call` the
 * name of the call that was given it. The caller frees the sentence. */
char *buffer_type_conflict(const struct homes *homes, const struct home *home, const struct buffer *data,
                           const char *call);

/* What all of some memory was declared to consist of. Its kind is SCALAR_ANY if that is unknown, or a mixture. */
struct scalar memory_scalar(const struct homes *homes, const void *address, size_t bytes, const char *call);
