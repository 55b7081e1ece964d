/* Decoding a datatype. Its recipe has the constructor's arguments in order. One stretch of them is reported as
 * addresses, or as large counts if the `_c` form was called, and the rest as integers. */
#include "api/entry.h"

struct stretch {
    int64_t first, count;
};

static struct stretch wide_values(const struct recipe *recipe)
{
    const int64_t *values = recipe->values;

    switch (recipe->combiner) {
    case MPI_COMBINER_SUBARRAY: return (struct stretch){1, recipe->large ? 3 * values[0] : 0};
    case MPI_COMBINER_DARRAY: return (struct stretch){3, recipe->large ? values[2] : 0};
    }
    if (recipe->large) return (struct stretch){0, recipe->value_count};
    switch (recipe->combiner) {
    case MPI_COMBINER_HVECTOR: return (struct stretch){2, 1};
    case MPI_COMBINER_HINDEXED_BLOCK: return (struct stretch){2, values[0]};
    case MPI_COMBINER_HINDEXED:
    case MPI_COMBINER_STRUCT: return (struct stretch){1 + values[0], values[0]};
    case MPI_COMBINER_RESIZED: return (struct stretch){0, 2};
    default: return (struct stretch){0, 0};
    }
}

struct contents {
    const struct recipe *recipe;
    struct stretch wide;
    MPI_Count integers, addresses, large_counts;
};

static int decode(MPI_Datatype handle, bool large, struct contents *contents)
{
    static const struct recipe named = {.combiner = MPI_COMBINER_NAMED};
    struct datatype *type;
    int err = check_datatype(handle, &type);

    if (err) return err;

    const struct recipe *recipe = object_is_predefined(&type->object) ? &named : &type->recipe;
    if (recipe->large && !large)
        return error_new(MPI_ERR_TYPE, "datatype was made with large counts\nDecode it with the _c form of this call.");

    struct stretch wide = wide_values(recipe);
    *contents = (struct contents){recipe, wide, recipe->value_count - wide.count, recipe->large ? 0 : wide.count,
                                  recipe->large ? wide.count : 0};
    return MPI_SUCCESS;
}

int api_type_get_envelope_c(MPI_Datatype handle, MPI_Count *integers, MPI_Count *addresses, MPI_Count *large_counts,
                            MPI_Count *datatypes, int *combiner)
{
    struct contents contents;
    int err = decode(handle, true, &contents);

    if (err) return err;
    *integers = contents.integers;
    *addresses = contents.addresses;
    *large_counts = contents.large_counts;
    *datatypes = contents.recipe->type_count;
    *combiner = contents.recipe->combiner;
    return MPI_SUCCESS;
}

int api_type_get_envelope(MPI_Datatype handle, int *integers, int *addresses, int *datatypes, int *combiner)
{
    struct contents contents;
    int err = decode(handle, false, &contents);

    if (err) return err;
    *integers = entry_narrow(contents.integers);
    *addresses = (int)contents.addresses;
    *datatypes = (int)contents.recipe->type_count;
    *combiner = contents.recipe->combiner;
    return MPI_SUCCESS;
}

static int check_room(const void *array, MPI_Count room, MPI_Count needed, const char *argument)
{
    if (room >= needed) return check_array(array, needed, argument);
    return error_new(MPI_ERR_ARG,
                     "%s has room for %" PRId64 " items, and the datatype has %" PRId64
                     "\nMPI_Type_get_envelope gives the lengths.",
                     argument, room, needed);
}

int api_type_get_contents_c(MPI_Datatype handle, MPI_Count max_integers, MPI_Count max_addresses,
                            MPI_Count max_large_counts, MPI_Count max_datatypes, int integers[], MPI_Aint addresses[],
                            MPI_Count large_counts[], MPI_Datatype datatypes[])
{
    struct contents contents;
    int err = decode(handle, true, &contents);

    if (err) return err;

    const struct recipe *recipe = contents.recipe;
    if (recipe->combiner == MPI_COMBINER_NAMED)
        return error_new(MPI_ERR_TYPE, "datatype is a named predefined type, which has no contents");
    err = check_room(integers, max_integers, contents.integers, "array_of_integers");
    if (!err) err = check_room(addresses, max_addresses, contents.addresses, "array_of_addresses");
    if (!err) err = check_room(large_counts, max_large_counts, contents.large_counts, "array_of_large_counts");
    if (!err) err = check_room(datatypes, max_datatypes, recipe->type_count, "array_of_datatypes");
    if (err) return err;
    for (int64_t i = 0; i < recipe->value_count; i++) {
        if (i < contents.wide.first || i >= contents.wide.first + contents.wide.count)
            *integers++ = (int)recipe->values[i];
        else if (recipe->large)
            *large_counts++ = recipe->values[i];
        else
            *addresses++ = recipe->values[i];
    }
    for (int64_t i = 0; i < recipe->type_count; i++) datatypes[i] = datatype_hand_out(recipe->types[i]);
    return MPI_SUCCESS;
}

int api_type_get_contents(MPI_Datatype handle, int max_integers, int max_addresses, int max_datatypes, int integers[],
                          MPI_Aint addresses[], MPI_Datatype datatypes[])
{
    struct contents contents;
    int err = decode(handle, false, &contents);

    if (err) return err;
    return api_type_get_contents_c(handle, max_integers, max_addresses, 0, max_datatypes, integers, addresses, NULL,
                                   datatypes);
}
