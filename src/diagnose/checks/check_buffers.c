/* Whether the buffers that a call is given lie in memory that the program has, and of the right type. */
#include "base/hash.h"
#include "base/memory.h"
#include "datatype/recipe.h"
#include "diagnose/checks/check.h"
#include "diagnose/checks/finding.h"
#include "diagnose/checks/signature.h"
#include "diagnose/naming.h"
#include "diagnose/program/buffer_types.h"
#include "diagnose/site.h"

#include <inttypes.h>

/* How many objects are looked up for a buffer, and how many of its runs are seen. */
enum { MOST_LOOKUPS = 64, MOST_RUNS = 4096 };

/* Below this lie null, MPI_IN_PLACE and MPI's other special addresses. */
enum { LOWEST_ADDRESS = 4096 };

/* AddressSanitizer's, in a program that has it. */
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern __attribute__((weak)) void *__asan_region_is_poisoned(void *start, size_t bytes);

struct examination {
    const struct call *call;
    const void *site;
    const char *argument;
    bool is_written, is_array; /* an array of arguments, and no message */
    struct homes homes;
    int lookups;
    const char *fault, *cure;
    char *detail;
};

static void find_fault(struct examination *examination, const char *fault, char *detail, const char *cure)
{
    examination->fault = fault;
    examination->detail = detail;
    examination->cure = cure;
    examination->lookups = 0;
}

/* ---- Bounds ---- */

struct span {
    uintptr_t start, size;
};

/* From the lowest byte to the highest. */
static struct span span_of(const struct buffer *data)
{
    const struct datatype *type = data->type;
    struct span span = {(uintptr_t)buffer_start(data), UINTPTR_MAX};
    MPI_Aint reach;

    if (__builtin_mul_overflow(data->count - 1, type->extent, &reach)) return span;
    if (reach < 0) span.start += reach;
    span.size = (reach < 0 ? -(uintptr_t)reach : (uintptr_t)reach) + type->true_extent;
    return span;
}

static bool holds(const struct home *home, struct span span)
{
    return home->kind >= HOME_BLOCK && home->start <= span.start && span.size <= home->end - span.start;
}

static void find_too_short(struct examination *examination, char *detail)
{
    find_fault(examination, "is too short", detail,
               examination->is_array ? "Give a smaller count, or a longer array."
                                     : "Correct the count or the datatype, or make the buffer longer.");
}

static void check_bounds(struct examination *examination, const struct home *home, struct span span)
{
    size_t room = home->end - span.start;

    if (holds(home, span) || (home->is_doubtful && examination->is_array)) return;
    switch (home->kind) {
    case HOME_UNKNOWN:
        if (span.start + span.size >= span.start && address_is_mapped(span.start + span.size - 1)) return;
        find_too_short(examination, memory_format("That takes %zu bytes, the last of which is not mapped.", span.size));
        return;
    case HOME_UNMAPPED:
        find_fault(examination, "is not in the program's memory",
                   memory_format("That reaches the address %#" PRIxPTR ", where nothing is mapped.", span.start),
                   "Is the pointer set, and are the datatype's displacements right?");
        return;
    case HOME_FREED:
        find_fault(examination, "is not allocated", memory_format("That lies in a free part of the heap."),
                   "Has the buffer been freed?");
        return;
    case HOME_BLOCK:
        find_too_short(examination, memory_format("That takes %zu bytes, but its block of the heap has at most %zu%s.",
                                                  span.size, room, span.start > home->start ? " from there" : ""));
        return;
    case HOME_FRAME:
        find_too_short(examination, memory_format("That takes %zu bytes, but its frame of the stack ends after %zu.",
                                                  span.size, room));
        return;
    case HOME_VARIABLE:
        find_too_short(examination, memory_format("That takes %zu bytes, but `%.80s` has %zu%s.", span.size, home->name,
                                                  room, span.start > home->start ? " from there" : ""));
    }
}

/* Displacements in bytes may be differences of addresses, and so lead from one object to another. */
static bool may_join_objects(const struct datatype *type)
{
    for (; !type->permanent; type = type->recipe.types[0]) {
        int combiner = type->recipe.combiner;
        if (combiner == MPI_COMBINER_STRUCT || combiner == MPI_COMBINER_HVECTOR || combiner == MPI_COMBINER_HINDEXED ||
            combiner == MPI_COMBINER_HINDEXED_BLOCK)
            return true;
    }
    return false;
}

static void examine(struct examination *examination, const struct buffer *data);

static void examine_blocks(struct examination *examination, struct buffer item)
{
    for (int64_t i = 0; i < datatype_block_count(item.type) && examination->lookups > 0; i++) {
        struct block block = datatype_block(item.type, i);
        uintptr_t first = (uintptr_t)item.address + block.displacement;
        uintptr_t last = first + (uintptr_t)(block.repeats - 1) * block.stride;
        if (block.repeats > 0) examine(examination, &(struct buffer){(void *)first, block.length, block.type});
        if (block.repeats > 1) examine(examination, &(struct buffer){(void *)last, block.length, block.type});
    }
}

static void examine(struct examination *examination, const struct buffer *data)
{
    if (!buffer_size(data) || examination->lookups-- <= 0) return;

    struct span span = span_of(data);
    struct home home = home_of(&examination->homes, span.start);
    struct buffer first = buffer_slice(data, 0, 1);
    if (may_join_objects(data->type) && !holds(&home, span_of(&first))) {
        examine_blocks(examination, first);
        if (data->count > 1) examine_blocks(examination, buffer_slice(data, data->count - 1, 1));
    } else {
        check_bounds(examination, &home, span);
    }
    if (examination->fault || (home.is_doubtful && !examination->is_written)) return;

    char *conflict = buffer_type_conflict(&examination->homes, &home, data, examination->call->name);
    if (conflict)
        find_fault(examination, "is not of the type that the call says", conflict,
                   "Make the datatype match the declaration, or give MPI_BYTE for raw bytes.");
}

/* ---- Runs ---- */

struct runs {
    uintptr_t address;
    int count;
    struct span items[MOST_RUNS];
};

static int add_run(void *context, MPI_Aint displacement, MPI_Count bytes)
{
    struct runs *runs = context;

    runs->items[runs->count++] = (struct span){runs->address + displacement, bytes};
    return runs->count == MOST_RUNS;
}

static int by_start(const void *a, const void *b)
{
    uintptr_t first = ((const struct span *)a)->start, second = ((const struct span *)b)->start;

    return (first > second) - (first < second);
}

static void ask_sanitizer(struct examination *examination, const struct runs *runs)
{
    for (int i = 0; __asan_region_is_poisoned && i < runs->count && !examination->fault; i++) {
        const void *bad = __asan_region_is_poisoned((void *)runs->items[i].start, runs->items[i].size);
        if (bad)
            find_too_short(examination,
                           memory_format("AddressSanitizer says that its byte %" PRIdPTR " is in no object.",
                                         (intptr_t)((uintptr_t)bad - runs->address)));
    }
}

static void check_apart(struct examination *examination, struct runs *runs)
{
    qsort(runs->items, runs->count, sizeof *runs->items, by_start);
    for (const struct span *run = runs->items + 1; run < runs->items + runs->count && !examination->fault; run++)
        if (run->start - run[-1].start < run[-1].size)
            find_fault(examination, "overlaps itself",
                       memory_format("That names its byte %" PRIdPTR " twice.", (intptr_t)(run->start - runs->address)),
                       "MPI forbids this in a buffer that it writes. Check the strides, displacements and extent.");
}

static void examine_runs(struct examination *examination, const struct buffer *data)
{
    if (!__asan_region_is_poisoned && (!examination->is_written || buffer_is_one_run(data))) return;

    struct runs *runs = memory_allocate(sizeof *runs);
    runs->address = (uintptr_t)data->address;
    runs->count = 0;
    buffer_visit_runs(data, 0, buffer_size(data), add_run, runs);
    ask_sanitizer(examination, runs);
    if (examination->is_written) check_apart(examination, runs);
    free(runs);
}

/* ---- Verdicts ---- */

static void report(const struct examination *examination, const char *amount)
{
    if (!finding_is_new(FINDING_BUFFER, hash_add((uintptr_t)examination->site, examination->is_written))) return;
    finding_report("%s %s\n%s %s %s\n%s\n%s", examination->is_array ? "an array" : "a buffer", examination->fault,
                   finding_place(examination->call->name, examination->site), amount, examination->argument,
                   examination->detail, examination->cure);
}

/* A loop gives the same buffer again and again. Those that were found sound are remembered, each in one place. */
static bool is_sound(struct examination *examination, const struct buffer *data)
{
    static uint64_t sound[1 << 12];
    const void *site = examination->site = site_of_caller();
    const uint64_t words[] = {(uintptr_t)site,         (uintptr_t)data->address, data->count,
                              (uintptr_t)data->type,   data->type->size,         data->type->true_extent,
                              data->type->last_commit, examination->is_written};
    uint64_t key = 0;

    for (size_t i = 0; i < COUNT_OF(words); i++) key = hash_add(key, words[i]);
    if (sound[key % COUNT_OF(sound)] == key) return true;

    examination->lookups = MOST_LOOKUPS;
    homes_open(&examination->homes, site);
    examine(examination, data);
    homes_close(&examination->homes);
    if (!examination->fault) examine_runs(examination, data);
    if (!examination->fault) sound[key % COUNT_OF(sound)] = key;
    return !examination->fault;
}

bool buffers_check(const struct call *call, const char *argument, const struct buffer *data, bool is_written)
{
    struct examination examination = {call, .argument = argument, .is_written = is_written};
    char amount[128];

    bool is_absolute = data->address == MPI_BOTTOM && data->type->true_lb;
    if (!buffer_size(data) || ((uintptr_t)data->address < LOWEST_ADDRESS && !is_absolute)) return false;
    if (is_sound(&examination, data)) return true;
    snprintf(amount, sizeof amount, "takes %s at", signature_of(data).text);
    report(&examination, amount);
    free(examination.detail);
    return false;
}

void buffers_check_array(const struct call *call, const char *argument, const void *array, MPI_Count count, size_t size)
{
    struct examination examination = {call, .argument = argument, .is_array = true};
    struct buffer data = buffer_of_bytes(array, 0);
    char amount[64];

    if (count <= 0 || (uintptr_t)array < LOWEST_ADDRESS || __builtin_mul_overflow(count, size, &data.count)) return;
    if (is_sound(&examination, &data)) return;
    snprintf(amount, sizeof amount, "takes %" PRId64 " item%s of", count, plural(count));
    report(&examination, amount);
    free(examination.detail);
}

void buffers_check_argument(struct call *call, const char *argument, const void *address, MPI_Count count,
                            MPI_Datatype type, enum buffer_use use)
{
    struct buffer data = call_buffer(address, count, type);
    bool is_written = use & BUFFER_WRITTEN;

    if (data.type && buffers_check(call, argument, &data, is_written) && !(use & BUFFER_UNWATCHED))
        parts_add(&call->checks.parts, &data, is_written);
}
