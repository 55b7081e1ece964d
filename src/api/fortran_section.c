/* A constructor that fails leaves MPI_DATATYPE_NULL, which each later one refuses, so only the last is checked. */
#include "api/fortran_section.h"

#include "api/check.h"
#include "base/memory.h"

/* The displacement from the section's base of a byte of its contiguous copy. */
static MPI_Aint displacement_of(const struct fortran_section *section, MPI_Aint offset)
{
    MPI_Aint displacement = offset % section->run, index = offset / section->run;

    for (int i = 0; i < section->rank; index /= section->steps[i++].count)
        displacement += index % section->steps[i].count * section->steps[i].stride;
    return displacement;
}

/* The bytes of data in the first `rank` steps. */
static MPI_Aint bytes_within(const struct fortran_section *section, int rank)
{
    return rank ? bytes_within(section, rank - 1) * section->steps[rank - 1].count : section->run;
}

/* The first `count` items within the first `rank` steps, when each run holds whole items. */
static MPI_Datatype regular_type(const struct fortran_section *section, int rank, MPI_Count count,
                                 struct datatype *item)
{
    MPI_Datatype result = MPI_DATATYPE_NULL;

    if (!rank) {
        api_type_contiguous(count, object_handle(&item->object), &result, true);
        return result;
    }

    MPI_Count per_row = bytes_within(section, rank - 1) / item->extent, rows = count / per_row;
    MPI_Aint stride = section->steps[rank - 1].stride;
    MPI_Datatype row = regular_type(section, rank - 1, per_row, item);

    api_type_create_hvector(rows, 1, stride, row, &result, true);
    api_type_free(&row);
    if (count % per_row == 0) return result;

    MPI_Datatype parts[] = {result, regular_type(section, rank - 1, count % per_row, item)};
    MPI_Count lengths[] = {1, 1}, displacements[] = {0, rows * stride};

    result = MPI_DATATYPE_NULL;
    api_type_create_struct(2, INTEGERS(lengths), INTEGERS(displacements), parts, &result, true);
    api_type_free(&parts[0]);
    api_type_free(&parts[1]);
    return result;
}

struct block_list {
    const struct fortran_section *section;
    MPI_Count count, room;
    MPI_Count *displacements, *lengths;
};

static int add_blocks(void *context, MPI_Aint offset, MPI_Count bytes)
{
    struct block_list *list = context;

    for (MPI_Count length; bytes; offset += length, bytes -= length) {
        if (list->count == list->room) {
            list->room = 2 * list->room + 16;
            list->displacements = memory_resize(list->displacements, list->room, sizeof(MPI_Count));
            list->lengths = memory_resize(list->lengths, list->room, sizeof(MPI_Count));
        }
        length = MIN(bytes, list->section->run - offset % list->section->run);
        list->displacements[list->count] = displacement_of(list->section, offset);
        list->lengths[list->count++] = length;
    }
    return MPI_SUCCESS;
}

/* Any items at all, listed block by block. The blocks keep the items' element, which accumulates and files need, unless
 * there is none or a gap cuts one. */
static MPI_Datatype listed_type(const struct fortran_section *section, MPI_Count count, struct datatype *item)
{
    struct buffer copy = {NULL, count, item};
    struct block_list list = {.section = section};
    struct datatype *byte = datatype_predefined(MPI_BYTE);
    struct datatype *unit = item->element && item->element->dense ? item->element : byte;
    MPI_Datatype result = MPI_DATATYPE_NULL;

    buffer_visit_runs(&copy, 0, buffer_size(&copy), add_blocks, &list);
    for (MPI_Count i = 0; i < list.count; i++)
        if (list.lengths[i] % unit->size) unit = byte;
    for (MPI_Count i = 0; i < list.count; i++) list.lengths[i] /= unit->size;
    api_type_create_hindexed(list.count, INTEGERS(list.lengths), INTEGERS(list.displacements),
                             object_handle(&unit->object), &result, true);
    free(list.lengths);
    free(list.displacements);
    return result;
}

static MPI_Datatype type_within(const struct fortran_section *section, MPI_Count count, struct datatype *item)
{
    bool keeps_to_extent = item->true_lb >= 0 && item->true_lb + item->true_extent <= item->extent;

    if (keeps_to_extent && section->run % item->extent == 0) return regular_type(section, section->rank, count, item);
    if (item->dense && !item->true_lb && item->element && item->element != item)
        return type_within(section, count * (item->size / item->element->size), item->element);
    return listed_type(section, count, item);
}

/* Whether the items lie within the first `bytes` bytes. */
static bool fits(MPI_Aint bytes, int partitions, MPI_Count count, const struct datatype *item)
{
    MPI_Count items, last;

    if (__builtin_mul_overflow(count, partitions, &items) || __builtin_mul_overflow(items - 1, item->extent, &last))
        return false;
    return MIN(last, 0) >= -item->true_lb && MAX(last, 0) <= bytes - item->true_lb - item->true_extent;
}

/* Partitions must be alike and evenly spaced, so each takes whole rows of the last step. */
static int space_partitions(const struct fortran_section *section, MPI_Aint bytes, MPI_Datatype *type)
{
    MPI_Aint row = bytes_within(section, section->rank - 1);
    MPI_Datatype one = *type;
    int err = bytes % row == 0
                  ? api_type_create_resized(one, 0, bytes / row * section->steps[section->rank - 1].stride, type, true)
                  : error_new(MPI_ERR_BUFFER,
                              "partitions of %" PRIdPTR " bytes are not evenly spaced in this array section\n"
                              "Make each a multiple of %" PRIdPTR " bytes, or pass a contiguous array.",
                              bytes, row);

    api_type_free(&one);
    return err;
}

int section_make_type(const struct fortran_section *section, int partitions, MPI_Count count, MPI_Datatype handle,
                      MPI_Datatype *result)
{
    struct datatype *item = object_of(handle, OBJECT_DATATYPE);

    /* What is wrong with these is for the C function to say. */
    if (!item || !item->committed || !item->size || count <= 0 || partitions <= 0) return MPI_SUCCESS;
    if (fits(section->run, partitions, count, item)) return MPI_SUCCESS;
    if (!fits(section->bytes, partitions, count, item))
        return error_new(MPI_ERR_COUNT,
                         "%" PRId64 " items of the datatype reach outside the array section, of %" PRIdPTR " bytes\n"
                         "Lower the count. The datatype applies to the section as if it had no gaps.",
                         count, section->bytes);

    MPI_Datatype type = type_within(section, count, item);
    int err = partitions > 1 ? space_partitions(section, count * item->extent, &type) : MPI_SUCCESS;

    if (!err) err = api_type_commit(&type);
    if (!err) *result = type;
    return err;
}
