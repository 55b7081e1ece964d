/* Anonymous shared memory. It has no name in any file system, so a kill cannot leave it behind, and the kernel lets
 * only the same user's processes open it. */
#pragma once

#include "base/packet.h"

#include <stdbool.h>

/* Zeroed. With `backed` its pages exist on return; otherwise each comes when it is first touched. */
int segment_create(size_t bytes, bool backed, struct segment_name *name);
int segment_map(const struct segment_name *name, size_t offset, size_t bytes, void **base);

/* Mappings outlive the name. */
void segment_withdraw(const struct segment_name *name);
void segment_unmap(void *base, size_t bytes);
