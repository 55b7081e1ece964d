#include "io/plan.h"

#include "base/memory.h"

#include <string.h>

void plan_reset(struct plan *plan)
{
    plan->outline = (struct outline){0};
}

void plan_clear(struct plan *plan)
{
    free(plan->stripes);
    *plan = (struct plan){0};
}

void plan_reserve(struct plan *plan, int64_t stripe_count)
{
    if (stripe_count <= plan->capacity) return;
    plan->capacity = MAX(stripe_count, 2 * plan->capacity);
    plan->stripes = memory_resize(plan->stripes, plan->capacity, sizeof *plan->stripes);
}

static bool stripe_takes(struct stripe *stripe, uint32_t offset, uint32_t length)
{
    if (stripe->length != length) return false;
    if (stripe->count == 1) stripe->stride = offset - stripe->offset;
    if (offset != stripe->offset + stripe->count * stripe->stride) return false;
    stripe->count++;
    return true;
}

void plan_add(struct plan *plan, MPI_Offset offset, MPI_Count length)
{
    struct footprint *footprint = &plan->outline.footprint;
    int64_t count = plan->outline.stripe_count;

    if (!count) footprint->start = offset;
    footprint->end = offset + length;
    footprint->bytes += length;
    footprint->runs++;
    if (count && stripe_takes(&plan->stripes[count - 1], offset - footprint->start, length)) return;
    plan_reserve(plan, count + 1);
    plan->stripes[plan->outline.stripe_count++] = (struct stripe){offset - footprint->start, length, 1, length};
}

bool outline_is_sound(const struct outline *outline, MPI_Offset start, MPI_Offset end)
{
    const struct footprint *footprint = &outline->footprint;

    if (!footprint->bytes) return !outline->stripe_count;
    return start <= footprint->start && footprint->start < footprint->end && footprint->end <= end &&
           0 < outline->stripe_count && outline->stripe_count <= footprint->bytes &&
           footprint->bytes <= footprint->end - footprint->start;
}

bool plan_is_sound(const struct plan *plan)
{
    const struct footprint *footprint = &plan->outline.footprint;
    uint64_t end = 0, bytes = 0;

    for (int64_t i = 0; i < plan->outline.stripe_count; i++) {
        struct stripe stripe = plan->stripes[i];

        if (!stripe.count || !stripe.length || stripe.offset < end || stripe.stride < stripe.length) return false;
        end = stripe.offset + (uint64_t)(stripe.count - 1) * stripe.stride + stripe.length;
        bytes += (uint64_t)stripe.count * stripe.length;
    }
    return end == (uint64_t)(footprint->end - footprint->start) && bytes == (uint64_t)footprint->bytes;
}

/* Inlined with its visitor, so that short runs cost no call each. Offsets count from `origin`. */
static ALWAYS_INLINE int walk(const struct plan *plan, MPI_Offset origin, plan_visitor *visit, void *context)
{
    for (int64_t i = 0; i < plan->outline.stripe_count; i++) {
        struct stripe stripe = plan->stripes[i];
        MPI_Offset offset = plan->outline.footprint.start - origin + stripe.offset;

        for (uint32_t run = 0; run < stripe.count; run++) {
            int result = visit(context, offset + (MPI_Offset)run * stripe.stride, stripe.length);

            if (result) return result;
        }
    }
    return 0;
}

int plan_visit(const struct plan *plan, plan_visitor *visit, void *context)
{
    return walk(plan, 0, visit, context);
}

struct copying {
    char *image, *packed;
    MPI_Count available;
};

static ALWAYS_INLINE int gather_run(void *context, MPI_Offset offset, MPI_Count length)
{
    struct copying *copying = context;

    length = MIN(length, copying->available - offset);
    if (length <= 0) return 1;
    copying->packed = mempcpy(copying->packed, copying->image + offset, length);
    return 0;
}

MPI_Count plan_gather(const struct plan *plan, const char *image, MPI_Count available, char *packed)
{
    struct copying copying = {(char *)image, packed, available};

    walk(plan, plan->outline.footprint.start, gather_run, &copying);
    return copying.packed - packed;
}

static ALWAYS_INLINE int scatter_run(void *context, MPI_Offset offset, MPI_Count length)
{
    struct copying *copying = context;

    memcpy(copying->image + offset, copying->packed, length);
    copying->packed += length;
    return 0;
}

void plan_scatter(const struct plan *plan, char *image, const char *packed)
{
    walk(plan, plan->outline.footprint.start, scatter_run, &(struct copying){image, (char *)packed, 0});
}

static ALWAYS_INLINE int mark_run(void *context, MPI_Offset offset, MPI_Count length)
{
    uint64_t *map = context;
    uint64_t first = offset, last = offset + length - 1;
    uint64_t head = UINT64_MAX << first % 64, tail = UINT64_MAX >> (63 - last % 64);

    if (first / 64 == last / 64) {
        map[first / 64] |= head & tail;
        return 0;
    }
    map[first / 64] |= head;
    memset(&map[first / 64 + 1], 0xff, (last / 64 - first / 64 - 1) * sizeof *map);
    map[last / 64] |= tail;
    return 0;
}

void plan_mark(const struct plan *plan, uint64_t *map, MPI_Offset origin)
{
    walk(plan, origin, mark_run, map);
}

/* The first bit from `at` that has this value, or `bits`. */
static MPI_Count find_bit(const uint64_t *map, MPI_Count bits, MPI_Count at, bool value)
{
    uint64_t flip = value ? 0 : UINT64_MAX, wanted = UINT64_MAX << at % 64;

    for (MPI_Count word = at / 64; word * 64 < bits; word++, wanted = UINT64_MAX) {
        uint64_t found = (map[word] ^ flip) & wanted;

        if (found) return MIN(word * 64 + __builtin_ctzll(found), bits);
    }
    return bits;
}

void plan_from_marks(struct plan *plan, const uint64_t *map, MPI_Offset origin, MPI_Count bits)
{
    plan_reset(plan);
    for (MPI_Count start = find_bit(map, bits, 0, true); start < bits;) {
        MPI_Count end = find_bit(map, bits, start, false);

        plan_add(plan, origin + start, end - start);
        start = find_bit(map, bits, end, true);
    }
}
