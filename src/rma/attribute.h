/* The attributes that every window has. */
#pragma once

#include "object/holder.h"

/* Says whether `keyval` is one of MPI_WIN_BASE, SIZE, DISP_UNIT, CREATE_FLAVOR and MODEL, and if so gives its value as
 * C sees it: the base itself, the address of an MPI_Aint for the size, and the address of an int for the others. */
bool window_predefined_attribute(struct holder *holder, int keyval, void **value);
