/* The collective part of making a window. */
#pragma once

#include "rma/window.h"

/* Gives a new window its segment, its memory, its directory and `self`. It fails on all ranks or on none. */
int window_assemble(struct window *window, void *base, struct extent extent);
