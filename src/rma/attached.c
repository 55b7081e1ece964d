#include "rma/attached.h"

#include "base/error.h"
#include "base/memory.h"

#include <inttypes.h>
#include <search.h>

struct attachment {
    uintptr_t base, end;
    struct region *region; /* NULL until a long transfer asks for it */
    struct remote_address remote;
    struct posted_region *posted; /* or NULL */
    bool unregistrable;           /* so messages carry all that reaches it */
};

struct attachments {
    void *tree;
    size_t empty_count; /* regions of no bytes, which have no place in the tree but may be detached */
};

/* Regions that overlap are equal. */
static int compare_attachments(const void *left, const void *right)
{
    const struct attachment *a = left, *b = right;

    return a->end <= b->base ? -1 : a->base >= b->end;
}

static struct attachment *find_attachment(struct attachments *attachments, uintptr_t address)
{
    struct attachment key = {.base = address, .end = address + 1};
    struct attachment **found = tfind(&key, &attachments->tree, compare_attachments);

    return found ? *found : NULL;
}

static void free_attachment(void *pointer)
{
    struct attachment *attachment = pointer;

    if (attachment->region) device_deregister(attachment->region);
    free(attachment);
}

struct attachments *attachments_new(void)
{
    return NEW(struct attachments);
}

void attachments_free(struct attachments *attachments)
{
    tdestroy(attachments->tree, free_attachment);
    free(attachments);
}

static void post(struct attachment *attachment, struct board *board)
{
    for (struct posted_region *posted = board->regions; posted < board->regions + POSTED_REGIONS; posted++) {
        if (posted->end) continue;
        posted->first = (MPI_Aint)attachment->base;
        posted->end = (MPI_Aint)attachment->end;
        attachment->posted = posted;
        return;
    }
}

/* The owner may be reusing a place, so its end is read before and after its start. */
bool attachments_are_posted(const struct board *board, const struct span *span)
{
    for (const struct posted_region *posted = board->regions; posted < board->regions + POSTED_REGIONS; posted++) {
        MPI_Aint end = posted->end;

        if (end && span->end <= end && span->first >= posted->first && posted->end == end) return true;
    }
    return false;
}

int attachments_add(struct attachments *attachments, struct board *board, uintptr_t base, size_t size)
{
    if (!size) {
        attachments->empty_count++;
        return MPI_SUCCESS;
    }
    if (base + size < base) return error_new(MPI_ERR_RMA_ATTACH, "the region runs past the end of the address space");

    struct attachment *attachment = NEW(struct attachment);
    attachment->base = base;
    attachment->end = base + size;

    struct attachment **found = tsearch(attachment, &attachments->tree, compare_attachments);
    if (found && *found == attachment) {
        post(attachment, board);
        return MPI_SUCCESS;
    }
    free(attachment);
    if (!found) return error_new(MPI_ERR_RMA_ATTACH, "there is no memory left to record the region");
    return error_new(MPI_ERR_RMA_ATTACH,
                     "the %zu bytes at %#" PRIxPTR " overlap the %zu bytes attached at %#" PRIxPTR
                     "\nDetach those first.",
                     size, base, (size_t)((*found)->end - (*found)->base), (*found)->base);
}

int attachments_remove(struct attachments *attachments, uintptr_t base)
{
    struct attachment *attachment = find_attachment(attachments, base);

    if (attachment && attachment->base == base) {
        if (attachment->posted) attachment->posted->end = 0;
        tdelete(attachment, &attachments->tree, compare_attachments);
        free_attachment(attachment);
    } else if (attachments->empty_count) {
        attachments->empty_count--;
    } else {
        return error_new(MPI_ERR_BASE, "no region is attached at %#" PRIxPTR "\nGive the base that MPI_Win_attach got.",
                         base);
    }
    return MPI_SUCCESS;
}

struct coverage {
    struct attachments *attachments;
    uintptr_t address;
};

static int check_run(void *context, MPI_Aint displacement, MPI_Count bytes)
{
    struct coverage *coverage = context;
    uintptr_t first = coverage->address + displacement;

    for (uintptr_t next = first; next - first < (uintptr_t)bytes;) {
        struct attachment *attachment = find_attachment(coverage->attachments, next);

        if (!attachment) return MPI_ERR_RMA_RANGE;
        next = attachment->end;
    }
    return MPI_SUCCESS;
}

bool attachments_cover(struct attachments *attachments, const struct buffer *place, MPI_Count offset, MPI_Count bytes)
{
    struct coverage coverage = {attachments, (uintptr_t)place->address};

    return !buffer_visit_runs(place, offset, bytes, check_run, &coverage);
}

bool attachments_contain(struct attachments *attachments, uintptr_t first, uintptr_t end)
{
    const struct attachment *attachment = find_attachment(attachments, first);

    return attachment && end >= first && end <= attachment->end;
}

bool attachments_locate(struct attachments *attachments, struct lane *lane, uintptr_t first,
                        struct remote_address *remote)
{
    struct attachment *attachment = find_attachment(attachments, first);

    if (!attachment->region && !attachment->unregistrable)
        attachment->unregistrable = device_register(lane, (void *)attachment->base, attachment->end - attachment->base,
                                                    &attachment->region, &attachment->remote);
    if (attachment->unregistrable) return false;
    *remote = attachment->remote;
    remote->address += first - attachment->base;
    return true;
}
