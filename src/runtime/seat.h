/* Whatever a rank starts inherits the variables that make it a rank. So the first process to call MPI with them binds
 * a socket that is named after them, which the kernel frees when that process ends or becomes another program. */
#pragma once

#include "base/words.h"

/* Returns false if another process holds the seat that this one's environment describes. */
bool seat_take(void);

bool seat_is_empty(const struct words *environment);
