/* The memory that is attached to a dynamic window. Only its owner knows it all, but it posts what regions its
 * board has room for, so that neighbours reach those without its help. */
#pragma once

#include "core/device.h"
#include "rma/board.h"

struct attachments;

struct attachments *attachments_new(void);
void attachments_free(struct attachments *attachments);

int attachments_add(struct attachments *attachments, struct board *board, uintptr_t base, size_t size);
int attachments_remove(struct attachments *attachments, uintptr_t base);

/* Whether one of the regions that are posted on a board holds the span. */
bool attachments_are_posted(const struct board *board, const struct span *span);

/* Whether these bytes of the packed form of `place` are all attached, in any number of regions. */
bool attachments_cover(struct attachments *attachments, const struct buffer *place, MPI_Count offset, MPI_Count bytes);

/* Whether one region holds all the addresses from `first` to before `end`. If `remote` is not NULL, also registers
 * the region unless it is already, and gives the remote address of `first`. */
bool attachments_locate(struct attachments *attachments, uintptr_t first, uintptr_t end, struct remote_address *remote);
