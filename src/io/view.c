#include "io/view.h"

#include "base/error.h"

#include <inttypes.h>

enum { STOP = -1 };

struct survey {
    const char *argument;
    bool writable, overlaps;
    MPI_Aint start, end; /* of the run before */
    MPI_Count runs;
};

static int survey_run(void *context, MPI_Aint displacement, MPI_Count bytes)
{
    struct survey *survey = context;

    if (displacement < survey->start)
        return error_new(MPI_ERR_IO,
                         "%s goes back from displacement %" PRIdPTR " to %" PRIdPTR "\n"
                         "A view's displacements may not be negative, nor fall. Reorder the buffer's datatype instead.",
                         survey->argument, survey->start, displacement);
    if (displacement < survey->end) {
        if (survey->writable)
            return error_new(MPI_ERR_IO,
                             "%s overlaps itself at displacement %" PRIdPTR "\nOnly MPI_MODE_RDONLY allows that.",
                             survey->argument, displacement);
        survey->overlaps = true;
    }
    survey->start = displacement;
    survey->end = displacement + bytes;
    survey->runs++;
    return MPI_SUCCESS;
}

static int survey_type(struct datatype *type, struct survey *survey)
{
    if (!type->size) return MPI_SUCCESS;
    return buffer_visit_runs(&(struct buffer){NULL, 1, type}, 0, type->size, survey_run, survey);
}

static int examine(struct view *view, struct datatype *stored_etype, bool writable)
{
    struct survey survey = {.argument = "filetype", .writable = writable};
    int err = survey_type(stored_etype, &(struct survey){.argument = "etype", .writable = writable});

    if (!err) err = survey_type(view->tile, &survey);
    if (err) return err;
    view->etype_size = MAX(stored_etype->size, 1);
    view->tile_runs = survey.runs;
    view->overlaps = survey.overlaps;
    if (view->tile->extent < 0)
        return error_new(MPI_ERR_IO, "filetype has the negative extent %" PRIdPTR, view->tile->extent);
    if (view->tile->size % view->etype_size)
        return error_new(MPI_ERR_TYPE,
                         "filetype holds %" PRId64 " bytes, which is no whole number of etypes of %" PRId64
                         "\nBuild the filetype from the etype.",
                         view->tile->size, view->etype_size);
    return MPI_SUCCESS;
}

int view_init(struct view *view, MPI_Offset displacement, struct datatype *etype, struct datatype *filetype,
              const struct representation *representation, bool writable)
{
    struct datatype *stored_etype = NULL;
    int err;

    *view = (struct view){.displacement = displacement,
                          .etype = object_retain(etype),
                          .filetype = object_retain(filetype),
                          .representation = representation};
    err = representation_layout(representation, etype, &stored_etype);
    if (!err) err = representation_layout(representation, filetype, &view->tile);
    if (!err) err = examine(view, stored_etype, writable);
    object_release(stored_etype);
    return err;
}

void view_clear(struct view *view)
{
    object_release(view->etype);
    object_release(view->filetype);
    object_release(view->tile);
}

/* Leaves room for a plan's length to be added to any offset. */
static bool is_in_reach(const struct view *view, MPI_Offset etypes, MPI_Count bytes)
{
    const struct datatype *tile = view->tile;
    __int128 end = (__int128)etypes * view->etype_size + bytes, limit = INT64_MAX - 2 * (int64_t)PLAN_LONGEST;

    if (end + tile->size > limit) return false;
    if (!tile->size) return true;
    return (end - !!bytes) / tile->size * tile->extent + view->displacement + tile->true_lb + tile->true_extent <=
           limit;
}

int view_locate(const struct view *view, MPI_Offset etypes, MPI_Count bytes, MPI_Count *position)
{
    if (!is_in_reach(view, etypes, bytes))
        return error_new(MPI_ERR_ARG, "offset %" PRId64 " of the view lies beyond the largest possible file", etypes);
    *position = etypes * view->etype_size;
    return MPI_SUCCESS;
}

static int visit(const struct view *view, MPI_Count position, MPI_Count bytes, run_visitor *visitor, void *context)
{
    struct buffer tiles = {NULL, (position + bytes - 1) / view->tile->size + 1, view->tile};

    return buffer_visit_runs(&tiles, position, bytes, visitor, context);
}

static int note_displacement(void *context, MPI_Aint displacement, MPI_Count bytes)
{
    *(MPI_Aint *)context = displacement;
    return MPI_SUCCESS;
}

MPI_Offset view_offset_of(const struct view *view, MPI_Count position)
{
    MPI_Aint displacement = 0;

    if (view->tile->size) visit(view, position, 1, note_displacement, &displacement);
    return view->displacement + displacement;
}

MPI_Offset view_etypes_before(const struct view *view, MPI_Offset offset)
{
    MPI_Offset low = 0, high = INT64_MAX;

    if (!view->tile->size || !view->tile->extent) return 0;
    while (low < high) {
        MPI_Offset middle = low + (high - low) / 2;

        if (is_in_reach(view, middle, 0) && view_offset_of(view, middle * view->etype_size) < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool view_footprint(const struct view *view, MPI_Count position, MPI_Count bytes, struct footprint *footprint)
{
    const struct datatype *tile = view->tile;
    MPI_Count last = position + bytes - 1;

    *footprint = (struct footprint){.bytes = bytes};
    if (!bytes) return true;
    if (view->overlaps || (tile->extent < tile->true_extent && position / tile->size != last / tile->size)) {
        footprint->end = INT64_MAX;
        return false;
    }
    footprint->start = view_offset_of(view, position);
    footprint->end = view_offset_of(view, last) + 1;
    footprint->runs = footprint->end - footprint->start == bytes ? 1 : MAX(bytes / (tile->size / view->tile_runs), 2);
    return true;
}

struct planning {
    struct plan *plan;
    MPI_Offset displacement, limit;
};

static int plan_run(void *context, MPI_Aint displacement, MPI_Count bytes)
{
    struct planning *planning = context;
    MPI_Offset offset = planning->displacement + displacement, room = planning->limit - offset;

    if (room <= 0 || offset < planning->plan->outline.footprint.end) return STOP;
    plan_add(planning->plan, offset, MIN(bytes, room));
    return bytes < room ? MPI_SUCCESS : STOP;
}

void view_plan(const struct view *view, MPI_Count position, MPI_Count bytes, MPI_Offset limit, struct plan *plan)
{
    plan_reset(plan);
    if (bytes) visit(view, position, bytes, plan_run, &(struct planning){plan, view->displacement, limit});
}
