#include "model.h"

#include "base/memory.h"
#include "support/random.h"

enum { MOST_BLOCKS = 4, MOST_DIMENSIONS = 3 };

static int between(uint64_t *seed, int low, int high)
{
    return low + random_below(seed, high - low + 1);
}

static void append(struct model *model, int64_t displacement, MPI_Datatype basic)
{
    if (!(model->count & (model->count - 1)))
        model->entries = memory_resize(model->entries, 2 * (size_t)model->count + 1, sizeof *model->entries);
    model->entries[model->count++] = (struct map_entry){displacement, basic};
}

struct bounds model_bounds(const struct model *model)
{
    int64_t low = INT64_MAX, high = INT64_MIN, alignment = 1;
    struct bounds bounds = {0, INT64_MAX, INT64_MIN, INT64_MAX, INT64_MIN};

    for (const struct map_entry *entry = model->entries; model->count && entry < model->entries + model->count;
         entry++) {
        int64_t at = entry->displacement, size = datatype_predefined(entry->basic)->size;

        low = MIN(low, at);
        high = MAX(high, at + size);
        alignment = MAX(alignment, size);
        bounds.size += size;
        if (entry->basic == MPI_LB) bounds.lb = MIN(bounds.lb, at);
        if (entry->basic == MPI_UB) bounds.ub = MAX(bounds.ub, at);
        if (size) bounds.true_lb = MIN(bounds.true_lb, at);
        if (size) bounds.true_ub = MAX(bounds.true_ub, at + size);
    }
    if (!model->count) return (struct bounds){0};
    if (!bounds.size) bounds.true_lb = bounds.true_ub = 0;
    if (bounds.lb == INT64_MAX) bounds.lb = low;
    if (bounds.ub == INT64_MIN)
        for (bounds.ub = high; (bounds.ub - bounds.lb) % alignment;) bounds.ub++;
    return bounds;
}

static int64_t extent_of(const struct model *model)
{
    struct bounds bounds = model_bounds(model);

    return bounds.ub - bounds.lb;
}

static void place(struct model *model, const struct model *old, int64_t displacement, int64_t length, bool with_marks)
{
    int64_t extent = extent_of(old);

    for (int64_t item = 0; item < length; item++)
        for (int i = 0; i < old->count; i++)
            if (with_marks || datatype_predefined(old->entries[i].basic)->size)
                append(model, displacement + item * extent + old->entries[i].displacement, old->entries[i].basic);
}

/* A recipe being written, and the type map that it should give. */
struct draft {
    uint64_t *seed;
    int combiner;
    struct model olds[MOST_BLOCKS], model;
    int64_t values[4 + 4 * MOST_DIMENSIONS], value_count, type_count;
};

static int64_t note(struct draft *draft, int64_t value)
{
    return draft->values[draft->value_count++] = value;
}

static void draft_contiguous(struct draft *draft)
{
    int most = draft->olds[0].count < 8 ? 80 : 3;

    place(&draft->model, draft->olds, 0, note(draft, between(draft->seed, 0, most)), true);
}

static void draft_vector(struct draft *draft)
{
    int64_t count = note(draft, between(draft->seed, 0, draft->olds[0].count < 8 ? 12 : 3));
    int64_t length = note(draft, between(draft->seed, 1, 3));
    int64_t stride = draft->combiner == MPI_COMBINER_VECTOR
                         ? note(draft, between(draft->seed, -4, 4)) * extent_of(draft->olds)
                         : note(draft, between(draft->seed, -40, 80));

    for (int64_t i = 0; i < count; i++) place(&draft->model, draft->olds, i * stride, length, true);
}

/* Often evenly spaced, or adjacent, so that commit has patterns to find. */
static void draft_list(struct draft *draft)
{
    int combiner = draft->combiner, step = between(draft->seed, -2, 8);
    bool equal = combiner == MPI_COMBINER_INDEXED_BLOCK || combiner == MPI_COMBINER_HINDEXED_BLOCK;
    bool in_extents = combiner == MPI_COMBINER_INDEXED_BLOCK || combiner == MPI_COMBINER_INDEXED;
    int64_t count = note(draft, between(draft->seed, 1, MOST_BLOCKS));

    if (combiner == MPI_COMBINER_STRUCT) draft->type_count = count;
    for (int i = 0; i < (equal ? 1 : count); i++) note(draft, between(draft->seed, 0, 3));
    for (int i = 0; i < count; i++) {
        const struct model *old = &draft->olds[combiner == MPI_COMBINER_STRUCT ? i : 0];
        int64_t at = note(draft, step < 5 ? i * step * (in_extents ? 1 : 4) : between(draft->seed, -20, 60));

        place(&draft->model, old, in_extents ? at * extent_of(old) : at, draft->values[equal ? 1 : 1 + i], true);
    }
}

static void draft_resized(struct draft *draft)
{
    int64_t lb = note(draft, between(draft->seed, -8, 8));

    place(&draft->model, draft->olds, 0, 1, false);
    append(&draft->model, lb, MPI_LB);
    append(&draft->model, lb + note(draft, between(draft->seed, -4, 16) * 4), MPI_UB);
}

struct dimension {
    int size;
    int start, subsize;                                /* of a subarray */
    int distribution, argument, processes, coordinate; /* of a distributed array */
};

static bool is_selected(int combiner, const struct dimension *dimension, int index)
{
    if (combiner == MPI_COMBINER_SUBARRAY)
        return index >= dimension->start && index < dimension->start + dimension->subsize;
    if (dimension->distribution == MPI_DISTRIBUTE_NONE) return true;

    int block = dimension->argument != MPI_DISTRIBUTE_DFLT_DARG ? dimension->argument
                : dimension->distribution == MPI_DISTRIBUTE_CYCLIC
                    ? 1
                    : (dimension->size + dimension->processes - 1) / dimension->processes;
    return index / block % dimension->processes == dimension->coordinate;
}

static struct dimension random_dimension(uint64_t *seed, int most)
{
    struct dimension made = {.size = between(seed, 1, most)};

    made.subsize = between(seed, 1, made.size);
    made.start = between(seed, 0, made.size - made.subsize);
    made.distribution = between(seed, MPI_DISTRIBUTE_NONE, MPI_DISTRIBUTE_CYCLIC);
    made.processes = made.distribution == MPI_DISTRIBUTE_NONE ? 1 : between(seed, 1, 3);
    made.coordinate = between(seed, 0, made.processes - 1);
    made.argument = between(seed, 1, 3) + (made.distribution == MPI_DISTRIBUTE_BLOCK ? made.size / made.processes : 0);
    if (between(seed, 0, 1)) made.argument = MPI_DISTRIBUTE_DFLT_DARG;
    return made;
}

static void draft_array(struct draft *draft)
{
    struct dimension dimensions[MOST_DIMENSIONS];
    int ndims = between(draft->seed, 1, MOST_DIMENSIONS), total = 1, processes = 1, rank = 0;
    bool distributed = draft->combiner == MPI_COMBINER_DARRAY, c_order = between(draft->seed, 0, 1);

    for (int i = 0; i < ndims; i++) {
        dimensions[i] = random_dimension(draft->seed, draft->olds[0].count < 8 ? 12 / ndims : 2);
        total *= dimensions[i].size;
        processes *= dimensions[i].processes;
        rank = rank * dimensions[i].processes + dimensions[i].coordinate;
    }
    if (distributed) note(draft, processes);
    if (distributed) note(draft, rank);
    note(draft, ndims);
    for (int i = 0; i < ndims; i++) note(draft, dimensions[i].size);
    for (int i = 0; i < ndims; i++) note(draft, distributed ? dimensions[i].distribution : dimensions[i].subsize);
    for (int i = 0; i < ndims; i++) note(draft, distributed ? dimensions[i].argument : dimensions[i].start);
    for (int i = 0; i < ndims && distributed; i++) note(draft, dimensions[i].processes);
    note(draft, c_order ? MPI_ORDER_C : MPI_ORDER_FORTRAN);
    for (int item = 0; item < total; item++) {
        bool selected = true;

        for (int i = 0, rest = item; i < ndims; i++) {
            const struct dimension *dimension = &dimensions[c_order ? ndims - 1 - i : i];

            selected &= is_selected(draft->combiner, dimension, rest % dimension->size);
            rest /= dimension->size;
        }
        place(&draft->model, draft->olds, item * extent_of(draft->olds), selected, false);
    }
    append(&draft->model, 0, MPI_LB);
    append(&draft->model, total * extent_of(draft->olds), MPI_UB);
}

static struct model random_predefined(uint64_t *seed)
{
    static const MPI_Datatype handles[] = {MPI_CHAR,   MPI_SHORT,  MPI_INT,       MPI_INT,
                                           MPI_DOUBLE, MPI_DOUBLE, MPI_INTEGER16, MPI_SHORT_INT};
    MPI_Datatype handle = handles[random_below(seed, COUNT_OF(handles))];
    struct model model = {.type = object_retain(datatype_predefined(handle))};

    append(&model, 0, handle == MPI_SHORT_INT ? MPI_SHORT : handle);
    if (handle == MPI_SHORT_INT) append(&model, sizeof(int), MPI_INT);
    return model;
}

struct model model_random(uint64_t *seed, int depth)
{
    static const struct {
        int combiner;
        void (*write)(struct draft *);
    } constructors[] = {
        {MPI_COMBINER_CONTIGUOUS, draft_contiguous}, {MPI_COMBINER_VECTOR, draft_vector},
        {MPI_COMBINER_HVECTOR, draft_vector},        {MPI_COMBINER_INDEXED, draft_list},
        {MPI_COMBINER_HINDEXED, draft_list},         {MPI_COMBINER_INDEXED_BLOCK, draft_list},
        {MPI_COMBINER_HINDEXED_BLOCK, draft_list},   {MPI_COMBINER_STRUCT, draft_list},
        {MPI_COMBINER_STRUCT, draft_list},           {MPI_COMBINER_RESIZED, draft_resized},
        {MPI_COMBINER_SUBARRAY, draft_array},        {MPI_COMBINER_DARRAY, draft_array},
    };

    if (!depth) return random_predefined(seed);

    int choice = random_below(seed, COUNT_OF(constructors));
    struct draft draft = {.seed = seed, .combiner = constructors[choice].combiner, .type_count = 1};
    struct datatype *types[MOST_BLOCKS];
    int olds = draft.combiner == MPI_COMBINER_STRUCT ? MOST_BLOCKS : 1;
    for (int i = 0; i < olds; i++) {
        draft.olds[i] = model_random(seed, i ? random_below(seed, depth) : depth - 1);
        types[i] = draft.olds[i].type;
        if (!random_below(seed, 4)) datatype_commit(types[i]);
    }
    constructors[choice].write(&draft);

    struct recipe recipe = {draft.combiner, false, draft.value_count, draft.type_count, draft.values, types};
    if (datatype_create(&recipe, &draft.model.type)) abort();
    for (int i = 0; i < olds; i++) model_free(&draft.olds[i]);
    return draft.model;
}

void model_free(struct model *model)
{
    object_release(model->type);
    free(model->entries);
}
