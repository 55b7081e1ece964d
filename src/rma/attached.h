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

/* Whether one attachment holds all from `first` up to `end`. */
bool attachments_contain(struct attachments *attachments, uintptr_t first, uintptr_t end);

/* The fabric's way to an address that is contained. It registers the attachment on first use, and says if it could. */
bool attachments_locate(struct attachments *attachments, struct lane *lane, uintptr_t first,
                        struct remote_address *remote);
