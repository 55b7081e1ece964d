/* The bytes that the trace and the profile give to a collective. */
#pragma once

#include "coll/collective.h"

/* What this rank puts into it, or if that is nothing, what it gets. */
int64_t volume_of(const struct collective *collective);
