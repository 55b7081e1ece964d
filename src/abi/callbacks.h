/* The program's functions that Weft calls. Each gets a stand-in, which translates the arguments the other way round. */
#pragma once

#include "abi/dialect.h"

#pragma GCC visibility push(hidden)

enum callback_kind {
#define CALLBACK(name, ...) CALLBACK_##name,
#include "abi/callbacks.def"
#undef CALLBACK
};

void *callback_in(enum dialect dialect, enum callback_kind kind, void *function);

#pragma GCC visibility pop

/* The predefined callbacks of C, where an ABI has them as functions. */
int copy_attribute(void *owner, int keyval, void *extra_state, void *in, void **out, int *flag);
int copy_nothing(void *owner, int keyval, void *extra_state, void *in, void **out, int *flag);
int do_nothing(void);
