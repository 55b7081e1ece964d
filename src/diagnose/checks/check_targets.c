/* Whether the datatypes of a one-sided call agree with each other, and with the memory of the window. */
#include "base/memory.h"
#include "coll/coll.h"
#include "diagnose/checks/check.h"
#include "diagnose/checks/finding.h"
#include "diagnose/checks/signature.h"
#include "diagnose/naming.h"
#include "diagnose/program/buffer_types.h"
#include "diagnose/site.h"

#include <search.h>

/* The one scalar that a window consists of on all ranks that give it memory. */
struct window_content {
    MPI_Win window;
    enum { CONTENT_NONE, CONTENT_KNOWN, CONTENT_MIXED } state;
    int kind, size;
    char name[32];
};

static void *contents; /* a tree */

static int by_window(const void *a, const void *b)
{
    uintptr_t first = (uintptr_t)((const struct window_content *)a)->window;
    uintptr_t second = (uintptr_t)((const struct window_content *)b)->window;

    return (first > second) - (first < second);
}

static void merge(void *in, void *inout, int *count, MPI_Datatype *type)
{
    struct window_content other, own;

    memcpy(&other, in, sizeof other);
    memcpy(&own, inout, sizeof own);
    if (other.state == CONTENT_NONE) return;
    if (own.state == CONTENT_NONE)
        own = other;
    else if (own.state != other.state || own.kind != other.kind || own.size != other.size)
        own.state = CONTENT_MIXED;
    memcpy(inout, &own, sizeof own);
}

static struct window_content own_content(const struct call *call, const void *base, MPI_Aint size)
{
    struct window_content content = {.state = size ? CONTENT_MIXED : CONTENT_NONE};
    struct homes homes;

    if (!size) return content;
    homes_open(&homes, site_of_caller());

    struct scalar scalar = memory_scalar(&homes, base, size, call->name);
    if (scalar.kind > SCALAR_PADDING) {
        content = (struct window_content){.state = CONTENT_KNOWN, scalar.kind, (int)scalar.size, ""};
        COPY_TEXT(content.name, scalar.name);
    }
    homes_close(&homes);
    return content;
}

void targets_learn_window(const struct call *call, const void *base, MPI_Aint size, MPI_Comm handle, MPI_Win window)
{
    struct comm *comm = object_of(handle, OBJECT_COMM);

    if (comm_has_strangers(comm)) return;

    struct window_content content = own_content(call, base, size);
    if (coll_allreduce_record(comm, &content, sizeof content, merge) || content.state != CONTENT_KNOWN) return;
    content.window = window;
    END_TEXT(content.name);
    tsearch(memory_duplicate(&content, sizeof content), &contents, by_window);
}

static struct window_content *content_of(const void *window)
{
    struct window_content **entry = tfind(&(struct window_content){.window = (MPI_Win)window}, &contents, by_window);

    return entry ? *entry : NULL;
}

void targets_forget_window(const void *window)
{
    struct window_content *content = content_of(window);

    if (content) tdelete(content, &contents, by_window);
    free(content);
}

void targets_check_window(const struct call *call, MPI_Count count, MPI_Datatype type, MPI_Win window)
{
    const struct window_content *content = content_of(window);
    struct buffer place = call_buffer(NULL, count, type);
    const struct basic *basic = place.type && count && place.type->element ? place.type->element->basic : NULL;

    if (!content || !basic || scalar_suits(content->kind, content->size, basic)) return;

    const void *site = site_of_caller();
    if (finding_is_new(FINDING_TYPES, (uintptr_t)site))
        finding_report("a window's memory is not of the type that the call says\n"
                       "%s takes the target's memory as %s, where the program has %s\n"
                       "Make the target datatype match the declaration, or give MPI_BYTE for raw bytes.",
                       finding_place(call->name, site), basic->name, content->name);
}

/* Data that does not fit is an error already. */
void targets_check_signature(const struct call *call, MPI_Count count, MPI_Datatype type, MPI_Count target_count,
                             MPI_Datatype target_type)
{
    struct buffer own = call_buffer(NULL, count, type), place = call_buffer(NULL, target_count, target_type);

    if (!own.type || !place.type || own.type == place.type) return;

    MPI_Count bytes = MIN(buffer_size(&own), buffer_size(&place));
    struct signature here = signature_of_prefix(&own, bytes), there = signature_of_prefix(&place, bytes);
    if (signatures_agree(&here, &there)) return;

    const void *site = site_of_caller();
    if (finding_is_new(FINDING_TYPES, (uintptr_t)site))
        finding_report(
            "the type signatures of a one-sided call do not match\n%s has %s at the origin, and %s at the target",
            finding_place(call->name, site), here.text, there.text);
}
