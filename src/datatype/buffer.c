/* Whole buffers: copying one into another, and making room for one. */
#include "base/error.h"
#include "datatype/datatype.h"

#include <inttypes.h>
#include <stdalign.h>
#include <stdlib.h>

static NOINLINE void copy_through_pieces(const struct buffer *to, const struct buffer *from, MPI_Count bytes)
{
    char piece[8192];

    for (MPI_Count offset = 0; offset < bytes; offset += sizeof piece) {
        MPI_Count length = MIN(bytes - offset, (MPI_Count)sizeof piece);

        buffer_gather(from, offset, piece, length);
        buffer_scatter(to, offset, piece, length);
    }
}

void buffer_copy(const struct buffer *to, const struct buffer *from, MPI_Count bytes)
{
    if (!bytes) return;
    if (buffer_is_one_run(to) && buffer_is_one_run(from))
        memmove(buffer_start(to), buffer_start(from), bytes);
    else if (buffer_is_one_run(to))
        buffer_gather(from, 0, buffer_start(to), bytes);
    else if (buffer_is_one_run(from))
        buffer_scatter(to, 0, buffer_start(from), bytes);
    else
        copy_through_pieces(to, from, bytes);
}

/* The items are aligned as they would be from an aligned address, and the last has its padding, since a user's
 * operation may assign whole structs. */
int buffer_allocate(MPI_Count count, struct datatype *type, struct buffer *buffer, void **memory)
{
    __int128 last = (__int128)MAX(count - 1, 0) * type->extent;
    __int128 low = (type->true_lb + MIN(last, 0)) & -(__int128)alignof(max_align_t);
    __int128 high = type->true_lb + MAX(last, 0) + (count ? MAX(type->true_extent, type->extent) : 0);

    *memory = high - low < INT64_MAX ? malloc(MAX(high - low, 1)) : NULL;
    if (!*memory)
        return error_new(MPI_ERR_NO_MEM, "no memory for %" PRId64 " items with an extent of %" PRIdPTR " bytes", count,
                         type->extent);
    *buffer = (struct buffer){(void *)((uintptr_t)*memory - (uintptr_t)low), count, type};
    return MPI_SUCCESS;
}
