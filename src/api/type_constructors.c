/* The constructors of derived datatypes. Each checks its arguments and lists them, in order, in a recipe. */
#include "api/check.h"
#include "base/memory.h"

/* The values of a recipe while they are gathered, and the first error among them. */
struct arguments {
    int64_t *values;
    int64_t count;
    int err;
};

static void add_array(struct arguments *arguments, struct integers array, int64_t length, const char *name)
{
    if (!arguments->err) arguments->err = check_array(array.values, length, name);
    if (arguments->err || !length) return;

    int64_t *values = reallocarray(arguments->values, (size_t)arguments->count + length, sizeof *values);
    if (!values) {
        arguments->err = error_new(MPI_ERR_NO_MEM, "no memory for the %" PRId64 " items of %s", length, name);
        return;
    }
    arguments->values = values;
    for (int64_t i = 0; i < length; i++) values[arguments->count++] = integers_at(array, i);
}

static void add(struct arguments *arguments, int64_t value)
{
    add_array(arguments, INTEGERS(&value), 1, "the arguments");
}

static void add_count(struct arguments *arguments, int64_t value, int error_class, const char *name)
{
    if (!arguments->err) arguments->err = check_not_negative(value, error_class, name);
    add(arguments, value);
}

static int check_item(int64_t value, int64_t least, int64_t most, const char *array, int64_t index)
{
    if (value >= least && value <= most) return MPI_SUCCESS;
    return error_new(MPI_ERR_ARG, "%s[%" PRId64 "] is %" PRId64 ", and may not be %s %" PRId64, array, index, value,
                     value < least ? "below" : "above", value < least ? least : most);
}

static void add_lengths(struct arguments *arguments, struct integers array, int64_t length, int64_t least,
                        const char *name)
{
    add_array(arguments, array, length, name);
    for (int64_t i = 0; i < length && !arguments->err; i++)
        arguments->err = check_item(integers_at(array, i), least, INT64_MAX, name, i);
}

static void add_order(struct arguments *arguments, int order)
{
    if (!arguments->err && order != MPI_ORDER_C && order != MPI_ORDER_FORTRAN)
        arguments->err = error_new(MPI_ERR_ARG, "order is %d, and must be MPI_ORDER_C or MPI_ORDER_FORTRAN", order);
    add(arguments, order);
}

static int make_of_types(struct recipe recipe, struct arguments *arguments, MPI_Datatype *newtype)
{
    struct datatype *type;

    recipe.values = arguments->values;
    recipe.value_count = arguments->count;

    int err = arguments->err ? arguments->err : datatype_create(&recipe, &type);
    free(arguments->values);
    if (err) return err;
    *newtype = datatype_hand_out(type);
    object_release(type);
    return MPI_SUCCESS;
}

static int make(int combiner, bool large, struct arguments *arguments, MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    struct datatype *old = NULL;

    if (!arguments->err) arguments->err = check_handle(oldtype, OBJECT_DATATYPE, "oldtype", &old);
    return make_of_types((struct recipe){combiner, large, .type_count = 1, .types = &old}, arguments, newtype);
}

int api_type_contiguous(MPI_Count count, MPI_Datatype oldtype, MPI_Datatype *newtype, bool large)
{
    struct arguments arguments = {0};

    add_count(&arguments, count, MPI_ERR_COUNT, "count");
    return make(MPI_COMBINER_CONTIGUOUS, large, &arguments, oldtype, newtype);
}

static struct arguments equal_blocks(MPI_Count count, MPI_Count blocklength)
{
    struct arguments arguments = {0};

    add_count(&arguments, count, MPI_ERR_COUNT, "count");
    add_count(&arguments, blocklength, MPI_ERR_ARG, "blocklength");
    return arguments;
}

int api_type_vector(MPI_Count count, MPI_Count blocklength, MPI_Count stride, MPI_Datatype oldtype,
                    MPI_Datatype *newtype, bool large)
{
    struct arguments arguments = equal_blocks(count, blocklength);

    add(&arguments, stride);
    return make(MPI_COMBINER_VECTOR, large, &arguments, oldtype, newtype);
}

int api_type_create_hvector(MPI_Count count, MPI_Count blocklength, MPI_Count stride, MPI_Datatype oldtype,
                            MPI_Datatype *newtype, bool large)
{
    struct arguments arguments = equal_blocks(count, blocklength);

    add(&arguments, stride);
    return make(MPI_COMBINER_HVECTOR, large, &arguments, oldtype, newtype);
}

int api_type_create_indexed_block(MPI_Count count, MPI_Count blocklength, struct integers displacements,
                                  MPI_Datatype oldtype, MPI_Datatype *newtype, bool large)
{
    struct arguments arguments = equal_blocks(count, blocklength);

    add_array(&arguments, displacements, count, "array_of_displacements");
    return make(MPI_COMBINER_INDEXED_BLOCK, large, &arguments, oldtype, newtype);
}

int api_type_create_hindexed_block(MPI_Count count, MPI_Count blocklength, struct integers displacements,
                                   MPI_Datatype oldtype, MPI_Datatype *newtype, bool large)
{
    struct arguments arguments = equal_blocks(count, blocklength);

    add_array(&arguments, displacements, count, "array_of_displacements");
    return make(MPI_COMBINER_HINDEXED_BLOCK, large, &arguments, oldtype, newtype);
}

static struct arguments listed_blocks(MPI_Count count, struct integers blocklengths, struct integers displacements)
{
    struct arguments arguments = {0};

    add_count(&arguments, count, MPI_ERR_COUNT, "count");
    add_lengths(&arguments, blocklengths, count, 0, "array_of_blocklengths");
    add_array(&arguments, displacements, count, "array_of_displacements");
    return arguments;
}

int api_type_indexed(MPI_Count count, struct integers blocklengths, struct integers displacements, MPI_Datatype oldtype,
                     MPI_Datatype *newtype, bool large)
{
    struct arguments arguments = listed_blocks(count, blocklengths, displacements);

    return make(MPI_COMBINER_INDEXED, large, &arguments, oldtype, newtype);
}

int api_type_create_hindexed(MPI_Count count, struct integers blocklengths, struct integers displacements,
                             MPI_Datatype oldtype, MPI_Datatype *newtype, bool large)
{
    struct arguments arguments = listed_blocks(count, blocklengths, displacements);

    return make(MPI_COMBINER_HINDEXED, large, &arguments, oldtype, newtype);
}

static int check_member_type(const MPI_Datatype handles[], MPI_Count index, struct datatype **type)
{
    if ((*type = object_of(handles[index], OBJECT_DATATYPE))) return MPI_SUCCESS;

    char *name = memory_format("array_of_types[%" PRId64 "]", index);
    int err = refuse_handle(handles[index], OBJECT_DATATYPE, name);
    free(name);
    return err;
}

int api_type_create_struct(MPI_Count count, struct integers blocklengths, struct integers displacements,
                           const MPI_Datatype handles[], MPI_Datatype *newtype, bool large)
{
    struct arguments arguments = listed_blocks(count, blocklengths, displacements);

    if (!arguments.err) arguments.err = check_array(handles, count, "array_of_types");

    struct datatype **types = NEW_ARRAY(struct datatype *, arguments.err ? 0 : count);
    for (MPI_Count i = 0; i < count && !arguments.err; i++) arguments.err = check_member_type(handles, i, &types[i]);

    struct recipe recipe = {MPI_COMBINER_STRUCT, large, .type_count = count, .types = types};
    int err = make_of_types(recipe, &arguments, newtype);
    free(types);
    return err;
}

int api_type_create_resized(MPI_Datatype oldtype, MPI_Count lb, MPI_Count extent, MPI_Datatype *newtype, bool large)
{
    struct arguments arguments = {0};

    add(&arguments, lb);
    add(&arguments, extent);
    return make(MPI_COMBINER_RESIZED, large, &arguments, oldtype, newtype);
}

static void add_ndims(struct arguments *arguments, int ndims)
{
    if (!arguments->err && ndims < 1)
        arguments->err = error_new(MPI_ERR_DIMS, "ndims is %d, and must be at least 1", ndims);
    add(arguments, ndims);
}

/* The standard wants subsizes of at least 1, but programs describe a rank's empty share with 0. */
int api_type_create_subarray(int ndims, struct integers sizes, struct integers subsizes, struct integers starts,
                             int order, MPI_Datatype oldtype, MPI_Datatype *newtype, bool large)
{
    struct arguments arguments = {0};

    add_ndims(&arguments, ndims);
    add_lengths(&arguments, sizes, ndims, 1, "array_of_sizes");
    add_array(&arguments, subsizes, ndims, "array_of_subsizes");
    add_array(&arguments, starts, ndims, "array_of_starts");
    add_order(&arguments, order);
    for (int i = 0; i < ndims && !arguments.err; i++) {
        int64_t size = integers_at(sizes, i), subsize = integers_at(subsizes, i);

        arguments.err = check_item(subsize, 0, size, "array_of_subsizes", i);
        if (!arguments.err) arguments.err = check_item(integers_at(starts, i), 0, size - subsize, "array_of_starts", i);
    }
    return make(MPI_COMBINER_SUBARRAY, large, &arguments, oldtype, newtype);
}

static int check_distribution(int64_t size, int distribution, int argument, int processes, int dimension)
{
    if (distribution == MPI_DISTRIBUTE_NONE) return check_item(processes, 1, 1, "array_of_psizes", dimension);
    if (distribution != MPI_DISTRIBUTE_BLOCK && distribution != MPI_DISTRIBUTE_CYCLIC)
        return error_new(MPI_ERR_ARG, "array_of_distribs[%d] is %d, which is no MPI_DISTRIBUTE_ constant", dimension,
                         distribution);
    if (argument == MPI_DISTRIBUTE_DFLT_DARG) return MPI_SUCCESS;

    int64_t least = distribution == MPI_DISTRIBUTE_BLOCK ? (size - 1) / processes + 1 : 1;
    return check_item(argument, least, INT64_MAX, "array_of_dargs", dimension);
}

static int check_grid(int size, int rank, int ndims, const int psizes[])
{
    int64_t processes = 1;

    for (int i = 0; i < ndims && processes <= size; i++) processes *= psizes[i];
    if (processes != size)
        return error_new(MPI_ERR_ARG, "size is %d, which is not the product of array_of_psizes", size);
    if (rank >= 0 && rank < size) return MPI_SUCCESS;
    return error_new(MPI_ERR_RANK, "rank is %d, but the ranks are 0 to %d", rank, size - 1);
}

int api_type_create_darray(int size, int rank, int ndims, struct integers gsizes, const int distribs[],
                           const int dargs[], const int psizes[], int order, MPI_Datatype oldtype,
                           MPI_Datatype *newtype, bool large)
{
    struct arguments arguments = {0};

    add(&arguments, size);
    add(&arguments, rank);
    add_ndims(&arguments, ndims);
    add_lengths(&arguments, gsizes, ndims, 1, "array_of_gsizes");
    add_array(&arguments, INTEGERS(distribs), ndims, "array_of_distribs");
    add_array(&arguments, INTEGERS(dargs), ndims, "array_of_dargs");
    add_lengths(&arguments, INTEGERS(psizes), ndims, 1, "array_of_psizes");
    add_order(&arguments, order);
    if (!arguments.err) arguments.err = check_grid(size, rank, ndims, psizes);
    for (int i = 0; i < ndims && !arguments.err; i++)
        arguments.err = check_distribution(integers_at(gsizes, i), distribs[i], dargs[i], psizes[i], i);
    return make(MPI_COMBINER_DARRAY, large, &arguments, oldtype, newtype);
}

/* The constructors that MPI-3 removed. */

int api_type_hvector(int count, int blocklength, MPI_Aint stride, MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    return api_type_create_hvector(count, blocklength, stride, oldtype, newtype, false);
}

int api_type_hindexed(int count, const int blocklengths[], const MPI_Aint displacements[], MPI_Datatype oldtype,
                      MPI_Datatype *newtype)
{
    return api_type_create_hindexed(count, INTEGERS(blocklengths), INTEGERS(displacements), oldtype, newtype, false);
}

int api_type_struct(int count, const int blocklengths[], const MPI_Aint displacements[], const MPI_Datatype types[],
                    MPI_Datatype *newtype)
{
    return api_type_create_struct(count, INTEGERS(blocklengths), INTEGERS(displacements), types, newtype, false);
}
