/* The memory that is attached to a dynamic window. Only its owner knows it. */
#pragma once

#include "core/device.h"

struct attachments;

struct attachments *attachments_new(void);
void attachments_free(struct attachments *attachments);

int attachments_add(struct attachments *attachments, uintptr_t base, size_t size);
int attachments_remove(struct attachments *attachments, uintptr_t base);

/* Whether these bytes of the packed form of `place` are all attached, in any number of regions. */
bool attachments_cover(struct attachments *attachments, const struct buffer *place, MPI_Count offset, MPI_Count bytes);

/* Whether one region holds all the addresses from `first` to before `end`. If `remote` is not NULL, also registers
 * the region unless it is already, and gives the remote address of `first`. */
bool attachments_locate(struct attachments *attachments, uintptr_t first, uintptr_t end, struct remote_address *remote);
