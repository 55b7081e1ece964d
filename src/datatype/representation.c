#include "datatype/representation.h"

#include "base/error.h"
#include "base/memory.h"
#include "datatype/predefined.h"

#include <inttypes.h>

int external32_extent(void *context, struct datatype *predefined, MPI_Aint *extent)
{
    *extent = predefined->external_size;
    return MPI_SUCCESS;
}

struct representation {
    extent_function *extent_of;
    void *context;
};

static int represent(const struct representation *representation, struct datatype *type, struct datatype **result);

static int represent_basic(const struct representation *representation, struct datatype *type, struct datatype **result)
{
    struct datatype *byte = datatype_predefined(MPI_BYTE);
    MPI_Aint extent = 0;
    int err = representation->extent_of(representation->context, type, &extent);

    if (err) return err;
    if (extent <= 0)
        return error_new(MPI_ERR_CONVERSION, "the representation gives %s an extent of %" PRIdPTR " bytes",
                         datatype_describe(type), extent);

    int64_t length = extent;
    return datatype_create(&(struct recipe){MPI_COMBINER_CONTIGUOUS, true, 1, 1, &length, &byte}, result);
}

static int represent_derived(const struct representation *representation, struct recipe recipe,
                             struct datatype **result)
{
    struct datatype **types = NEW_ARRAY(struct datatype *, recipe.type_count);
    int err = MPI_SUCCESS;

    for (int64_t i = 0; i < recipe.type_count && !err; i++) {
        if (i && recipe.types[i] == recipe.types[i - 1])
            types[i] = object_retain(types[i - 1]);
        else
            err = represent(representation, recipe.types[i], &types[i]);
    }
    recipe.types = types;
    if (!err) err = datatype_create(&recipe, result);
    for (int64_t i = 0; i < recipe.type_count; i++) object_release(types[i]);
    free(types);
    return err;
}

static int represent(const struct representation *representation, struct datatype *type, struct datatype **result)
{
    if (!type->permanent || datatype_is_pair(type)) return represent_derived(representation, type->recipe, result);
    if (type->size) return represent_basic(representation, type, result);
    *result = object_retain(type);
    return MPI_SUCCESS;
}

int datatype_represent(struct datatype *type, extent_function *extent_of, void *context, struct datatype **result)
{
    int err = represent(&(struct representation){extent_of, context}, type, result);

    if (!err) datatype_commit(*result);
    return err;
}
