/* Random datatypes against their type maps, and damaged layouts from the wire. */
#include "base/error.h"
#include "base/memory.h"
#include "datatype/layout.h"
#include "datatype/representation.h"
#include "model.h"
#include "support/unit.h"

enum { SEEDS = 1500, WIDEST_SPAN = 1 << 20 };

/* A buffer of a random type, and the displacement of each byte of its packed form. */
struct sample {
    uint64_t seed;
    struct model model;
    struct buffer buffer;
    int64_t bytes, *places;
    int64_t low, span;
    unsigned char *memory; /* exactly the span, so that a sanitizer sees any stray access */
};

static void fill(unsigned char *memory, int64_t bytes, uint64_t *seed)
{
    for (int64_t i = 0; i < bytes; i++) memory[i] = (unsigned char)random_next(seed);
}

static void list_places(struct sample *sample, int count)
{
    struct bounds bounds = model_bounds(&sample->model);
    int64_t low = INT64_MAX, high = INT64_MIN;

    sample->places = NEW_ARRAY(int64_t, count * bounds.size);
    for (int item = 0; item < count; item++) {
        for (int i = 0; i < sample->model.count; i++) {
            struct map_entry entry = sample->model.entries[i];

            for (int byte = 0; byte < datatype_predefined(entry.basic)->size; byte++) {
                int64_t place = sample->places[sample->bytes++] =
                    item * (bounds.ub - bounds.lb) + entry.displacement + byte;

                low = MIN(low, place);
                high = MAX(high, place + 1);
            }
        }
    }
    sample->low = sample->bytes ? low : 0;
    sample->span = sample->bytes ? high - low : 0;
}

static void for_each_sample(bool (*holds)(struct sample *))
{
    for (int number = 0; number < SEEDS; number++) {
        struct sample sample = {.seed = number};

        sample.model = model_random(&sample.seed, 1 + number % 4);
        datatype_commit(sample.model.type);

        int count = 1 + random_below(&sample.seed, sample.model.count < 8 ? 100 : 3);
        list_places(&sample, count);
        if (sample.span <= WIDEST_SPAN) {
            sample.memory = memory_allocate(sample.span);
            fill(sample.memory, sample.span, &sample.seed);
            sample.buffer = (struct buffer){(void *)((uintptr_t)sample.memory - sample.low), count, sample.model.type};

            bool held = holds(&sample);
            if (!held) printf("\nseed %d ", number);
            CU_ASSERT(held);
        }
        free(sample.memory);
        free(sample.places);
        model_free(&sample.model);
    }
}

static unsigned char *byte_at(const struct sample *sample, int64_t offset)
{
    return &sample->memory[sample->places[offset] - sample->low];
}

static int64_t random_length(struct sample *sample, int64_t offset)
{
    int64_t length = 1 + random_below(&sample->seed, random_below(&sample->seed, 2) ? 40 : (int)sample->bytes);

    return MIN(length, sample->bytes - offset);
}

static bool has_its_bounds(struct sample *sample)
{
    struct bounds bounds = model_bounds(&sample->model);
    const struct datatype *type = sample->buffer.type;

    return type->size == bounds.size && type->lb == bounds.lb && type->extent == bounds.ub - bounds.lb &&
           type->true_lb == bounds.true_lb && type->true_extent == bounds.true_ub - bounds.true_lb;
}

static bool packs_in_pieces(struct sample *sample)
{
    bool right = true;

    for (int64_t offset = 0, length; offset < sample->bytes; offset += length) {
        length = random_length(sample, offset);

        unsigned char *packed = memory_allocate(length);
        buffer_pack(&sample->buffer, offset, packed, length);
        for (int64_t i = 0; i < length; i++) right &= packed[i] == *byte_at(sample, offset + i);
        free(packed);
    }
    return right;
}

/* Each byte gets a value that depends on its place alone, since a random type may name a place twice. */
static bool unpacks_one_piece(struct sample *sample)
{
    if (!sample->bytes) return true;

    int64_t offset = random_below(&sample->seed, (int)sample->bytes), length = random_length(sample, offset);
    unsigned char *packed = memory_allocate(length), *expected = memory_duplicate(sample->memory, sample->span);
    for (int64_t i = 0; i < length; i++)
        expected[sample->places[offset + i] - sample->low] = packed[i] = ~*byte_at(sample, offset + i);
    buffer_unpack(&sample->buffer, offset, packed, length);

    bool right = !memcmp(expected, sample->memory, sample->span);
    free(packed);
    free(expected);
    return right;
}

struct run_checker {
    const struct sample *sample;
    int64_t first, next;
};

static int check_run(void *context, MPI_Aint displacement, MPI_Count bytes)
{
    struct run_checker *checker = context;
    const int64_t *places = checker->sample->places;

    if (checker->next > checker->first && places[checker->next - 1] + 1 == displacement) return MPI_ERR_OTHER;
    for (int64_t i = 0; i < bytes; i++)
        if (checker->next == checker->sample->bytes || places[checker->next++] != displacement + i)
            return MPI_ERR_OTHER;
    return MPI_SUCCESS;
}

static int refuse_run(void *calls, MPI_Aint displacement, MPI_Count bytes)
{
    ++*(int *)calls;
    return MPI_ERR_IO;
}

static bool lists_longest_runs(struct sample *sample)
{
    if (!sample->bytes) return true;

    int64_t offset = random_below(&sample->seed, (int)sample->bytes), length = random_length(sample, offset);
    struct run_checker checker = {sample, offset, offset};
    int calls = 0;
    return !buffer_visit_runs(&sample->buffer, offset, length, check_run, &checker) &&
           checker.next == offset + length &&
           buffer_visit_runs(&sample->buffer, offset, length, refuse_run, &calls) == MPI_ERR_IO && calls == 1;
}

static bool is_dense_when_it_can_be(struct sample *sample)
{
    const struct datatype *type = sample->buffer.type;
    bool one_run = true;

    for (int64_t i = 1; i < type->size; i++) one_run &= sample->places[i] == sample->places[0] + i;
    return type->one_run == one_run && type->dense == (one_run && (!type->size || type->extent == type->size));
}

static bool copies_to_its_own_room(struct sample *sample)
{
    struct buffer copy;
    void *memory;
    bool right = true;

    if (buffer_allocate(sample->buffer.count, sample->buffer.type, &copy, &memory)) return false;
    buffer_copy(&copy, &sample->buffer, sample->bytes);
    for (int64_t i = 0; i < sample->bytes; i++)
        right &= *(unsigned char *)((uintptr_t)copy.address + sample->places[i]) == *byte_at(sample, i);
    free(memory);
    return right;
}

static bool counts_elements(struct sample *sample)
{
    const struct datatype *type = sample->buffer.type;
    int64_t bytes = 0, elements = 0;
    bool right = true;

    for (int i = 0; i < 2 * sample->model.count; i++) {
        int64_t size = datatype_predefined(sample->model.entries[i % sample->model.count].basic)->size;

        if (size > 1) right &= datatype_elements_in(type, bytes + 1) == MPI_UNDEFINED;
        bytes += size;
        elements += size > 0;
        right &= datatype_elements_in(type, bytes) == elements && datatype_bytes_in(type, elements) == bytes;
    }
    return right;
}

/* The model's basic types have the same size in external32, so each is only reversed. */
static bool reverses_in_external32(struct sample *sample)
{
    unsigned char *external = memory_allocate(sample->bytes);
    bool right = external32_size(&sample->buffer) == sample->bytes;

    external32_pack(&sample->buffer, external);
    for (int64_t i = 0; i < sample->bytes; i++) *byte_at(sample, i) = 0;
    external32_unpack(&sample->buffer, external);
    for (int64_t offset = 0, i = 0; offset < sample->bytes; i++) {
        int64_t size = datatype_predefined(sample->model.entries[i % sample->model.count].basic)->size;

        for (int64_t byte = 0; byte < size; byte++)
            right &= external[offset + byte] == *byte_at(sample, offset + size - 1 - byte);
        offset += size;
    }
    free(external);
    return right;
}

static bool survives_export(struct sample *sample)
{
    struct datatype *original = sample->buffer.type;
    size_t bytes;
    const void *exported = datatype_export(original, &bytes);

    if (datatype_import(exported, bytes, &sample->buffer.type)) return false;

    bool right = has_its_bounds(sample) && packs_in_pieces(sample) && sample->buffer.type->element == original->element;
    object_release(sample->buffer.type);
    return right;
}

static int check_inside(void *context, MPI_Aint displacement, MPI_Count bytes)
{
    const struct datatype *type = context;

    return bytes > 0 && displacement >= type->true_lb && displacement + bytes <= type->true_lb + type->true_extent
               ? MPI_SUCCESS
               : MPI_ERR_RMA_RANGE;
}

static int damaged_accepted, damaged_refused;

static bool is_refused_or_stays_inside(const int64_t *words, size_t bytes)
{
    struct datatype *type;
    int err = datatype_import(words, bytes, &type);

    if (err) return ++damaged_refused && error_class_of(err) == MPI_ERR_TYPE;
    damaged_accepted++;
    err = buffer_visit_runs(&(struct buffer){NULL, 1, type}, 0, MIN(type->size, 4096), check_inside, type);
    object_release(type);
    return !err;
}

static bool withstands_damage(struct sample *sample)
{
    static const int64_t extremes[] = {0, 1, 2, -1, -2, INT64_MAX, INT64_MIN, INT64_C(1) << 32, INT64_C(1) << 61};
    size_t bytes;
    const void *exported = datatype_export(sample->buffer.type, &bytes);
    bool right = is_refused_or_stays_inside(exported, random_below(&sample->seed, (int)bytes));

    for (int attempt = 0; attempt < 20; attempt++) {
        int64_t *words = memory_duplicate(exported, bytes);

        for (int changes = 1 + attempt % 3; changes--;) {
            int64_t *word = &words[random_below(&sample->seed, (int)(bytes / sizeof *words))];

            *word = attempt % 2 ? *word ^ random_below(&sample->seed, 16)
                                : extremes[random_below(&sample->seed, COUNT_OF(extremes))];
        }
        right &= is_refused_or_stays_inside(words, bytes);
        free(words);
    }
    return right;
}

#define PROPERTY(name, holds)   \
    static void name(void)      \
    {                           \
        for_each_sample(holds); \
    }

PROPERTY(bounds, has_its_bounds)
PROPERTY(packing, packs_in_pieces)
PROPERTY(unpacking, unpacks_one_piece)
PROPERTY(runs, lists_longest_runs)
PROPERTY(density, is_dense_when_it_can_be)
PROPERTY(copying, copies_to_its_own_room)
PROPERTY(elements, counts_elements)
PROPERTY(external32, reverses_in_external32)
PROPERTY(exporting, survives_export)

static void damaged_layouts(void)
{
    for_each_sample(withstands_damage);
    CU_ASSERT(damaged_accepted > SEEDS && damaged_refused > SEEDS);
}

static struct datatype *derive(int combiner, struct datatype *old, int64_t count, const int64_t *values)
{
    struct datatype *type = NULL;

    CU_ASSERT_FATAL(!datatype_create(&(struct recipe){combiner, false, count, 1, values, &old}, &type));
    datatype_commit(type);
    return type;
}

static void regular_patterns_become_one_stride(void)
{
    struct datatype *number = datatype_predefined(MPI_DOUBLE);
    struct datatype *types[] = {
        derive(MPI_COMBINER_VECTOR, number, 3, (int64_t[]){6, 1, 4}),
        derive(MPI_COMBINER_INDEXED_BLOCK, number, 8, (int64_t[]){6, 1, 0, 4, 8, 12, 16, 20}),
        derive(MPI_COMBINER_SUBARRAY, number, 11, (int64_t[]){3, 2, 3, 4, 2, 3, 1, 0, 0, 2, MPI_ORDER_C}),
    };

    for (size_t i = 0; i < COUNT_OF(types); i++) {
        const struct node *root = layout_node(types[i]->layout, types[i]->layout->root.node);

        CU_ASSERT(root->kind == NODE_STRIDED && root->count == 6 && root->stride == 32 && root->child == RUN);
        object_release(types[i]);
    }
}

/* A long has 4 bytes there. */
static void a_representation_scales_extents_but_not_bytes(void)
{
    static const struct {
        int combiner;
        int64_t stride, extent;
    } cases[] = {{MPI_COMBINER_VECTOR, 3, 16}, {MPI_COMBINER_HVECTOR, 24, 28}};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct datatype *type =
            derive(cases[i].combiner, datatype_predefined(MPI_LONG), 3, (int64_t[]){2, 1, cases[i].stride});
        struct datatype *in_file;

        CU_ASSERT_FATAL(!datatype_represent(type, external32_extent, NULL, &in_file));
        CU_ASSERT(type->extent == 32 && in_file->extent == cases[i].extent && in_file->size == 8);
        object_release(type);
        object_release(in_file);
    }
}

UNIT_TESTS(UNIT(bounds), UNIT(packing), UNIT(unpacking), UNIT(runs), UNIT(density), UNIT(copying), UNIT(elements),
           UNIT(external32), UNIT(exporting), UNIT(damaged_layouts), UNIT(regular_patterns_become_one_stride),
           UNIT(a_representation_scales_extents_but_not_bytes))
