/* Datatypes once they are made: their life, names and extents. Also addresses, and finding predefined types. */
#include "api/check.h"
#include "datatype/predefined.h"
#include "object/attribute.h"

int api_type_commit(MPI_Datatype *handle)
{
    struct datatype *type;
    int err = check_datatype(*handle, &type);

    if (!err) datatype_commit(type);
    return err;
}

int api_type_dup(MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    struct datatype *old, *type;
    int err = check_handle(oldtype, OBJECT_DATATYPE, "oldtype", &old);

    if (!err) err = datatype_create(&(struct recipe){MPI_COMBINER_DUP, .type_count = 1, .types = &old}, &type);
    if (err) return err;
    if (old->committed) datatype_commit(type);
    err = attributes_copy(&old->object, old->attributes, &type->attributes);
    if (err) attributes_discard(&type->object, &type->attributes);
    *newtype = err ? MPI_DATATYPE_NULL : datatype_hand_out(type);
    object_release(type);
    return err;
}

/* Other types and pending operations may keep it, but its attributes go with the user's last handle. */
int api_type_free(MPI_Datatype *handle)
{
    struct datatype *type;
    int err = check_datatype(*handle, &type);

    if (err) return err;
    if (type->permanent)
        return error_new(MPI_ERR_TYPE, "%s is predefined, and cannot be freed", datatype_describe(type));
    if (type->object.handles == 1) err = attributes_delete_all(&type->object, &type->attributes);
    if (err) return err;
    object_take_back(type);
    *handle = MPI_DATATYPE_NULL;
    return MPI_SUCCESS;
}

int api_type_set_name(MPI_Datatype handle, const char *name)
{
    struct datatype *type;
    int err = check_datatype(handle, &type);

    if (!err) name_assign(type->name, name);
    return err;
}

int api_type_get_name(MPI_Datatype handle, char *name, int *length)
{
    struct datatype *type = NULL;
    int err = handle == MPI_DATATYPE_NULL ? MPI_SUCCESS : check_datatype(handle, &type);

    if (!err) *length = (int)(stpcpy(name, type ? type->name : "MPI_DATATYPE_NULL") - name);
    return err;
}

int api_type_size(MPI_Datatype handle, MPI_Count *size)
{
    struct datatype *type;
    int err = check_datatype(handle, &type);

    if (!err) *size = type->size;
    return err;
}

int api_type_get_extent(MPI_Datatype handle, MPI_Count *lb, MPI_Count *extent)
{
    struct datatype *type;
    int err = check_datatype(handle, &type);

    if (err) return err;
    *lb = type->lb;
    *extent = type->extent;
    return MPI_SUCCESS;
}

int api_type_get_true_extent(MPI_Datatype handle, MPI_Count *true_lb, MPI_Count *true_extent)
{
    struct datatype *type;
    int err = check_datatype(handle, &type);

    if (err) return err;
    *true_lb = type->true_lb;
    *true_extent = type->true_extent;
    return MPI_SUCCESS;
}

int api_type_extent(MPI_Datatype handle, MPI_Aint *extent)
{
    return api_type_get_extent(handle, &(MPI_Count){0}, extent);
}

int api_type_lb(MPI_Datatype handle, MPI_Aint *lb)
{
    return api_type_get_extent(handle, lb, &(MPI_Count){0});
}

int api_type_ub(MPI_Datatype handle, MPI_Aint *ub)
{
    MPI_Count lb, extent;
    int err = api_type_get_extent(handle, &lb, &extent);

    if (!err) *ub = lb + extent;
    return err;
}

int api_get_address(const void *location, MPI_Aint *address)
{
    *address = (MPI_Aint)location;
    return MPI_SUCCESS;
}

MPI_Aint api_aint_add(MPI_Aint base, MPI_Aint displacement)
{
    return (MPI_Aint)((uintptr_t)base + displacement);
}

MPI_Aint api_aint_diff(MPI_Aint first, MPI_Aint second)
{
    return (MPI_Aint)((uintptr_t)first - second);
}

static int find_kind(int combiner, int precision, int range, MPI_Datatype *newtype)
{
    struct datatype *type;

    if (precision == MPI_UNDEFINED && range == MPI_UNDEFINED)
        return error_new(MPI_ERR_ARG, "neither a precision nor a range is given");

    int err = datatype_of_kind(combiner, precision, range, &type);
    if (!err) *newtype = datatype_hand_out(type);
    return err;
}

int api_type_create_f90_integer(int range, MPI_Datatype *newtype)
{
    return find_kind(MPI_COMBINER_F90_INTEGER, MPI_UNDEFINED, range, newtype);
}

int api_type_create_f90_real(int precision, int range, MPI_Datatype *newtype)
{
    return find_kind(MPI_COMBINER_F90_REAL, precision, range, newtype);
}

int api_type_create_f90_complex(int precision, int range, MPI_Datatype *newtype)
{
    return find_kind(MPI_COMBINER_F90_COMPLEX, precision, range, newtype);
}

int api_type_match_size(int typeclass, int size, MPI_Datatype *handle)
{
    if (typeclass != MPI_TYPECLASS_INTEGER && typeclass != MPI_TYPECLASS_REAL && typeclass != MPI_TYPECLASS_COMPLEX)
        return error_new(MPI_ERR_ARG, "typeclass is %d, which is no MPI_TYPECLASS_ constant", typeclass);

    struct datatype *type = datatype_of_size(typeclass, size);
    if (!type) return error_new(MPI_ERR_ARG, "size is %d, and no type of this class has that many bytes", size);
    *handle = datatype_hand_out(type);
    return MPI_SUCCESS;
}

int api_type_get_value_index(MPI_Datatype value_type, MPI_Datatype index_type, MPI_Datatype *pair_type)
{
    struct datatype *value, *index;
    int err = check_handle(value_type, OBJECT_DATATYPE, "value_type", &value);

    if (!err) err = check_handle(index_type, OBJECT_DATATYPE, "index_type", &index);
    if (err) return err;

    struct datatype *pair = datatype_pair(value, index);
    *pair_type = pair ? datatype_hand_out(pair) : MPI_DATATYPE_NULL;
    return MPI_SUCCESS;
}
