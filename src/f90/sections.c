#include "f90/sections.h"

#include "f90/staging.h"

/* Adds the next dimension, as part of the run or of the last step if it continues that. */
static void add_step(struct fortran_section *section, struct fortran_step step)
{
    struct fortran_step *last = section->rank ? &section->steps[section->rank - 1] : NULL;

    if (!last && step.stride == section->run)
        section->run *= step.count;
    else if (last && step.stride == last->count * last->stride)
        last->count *= step.count;
    else
        section->steps[section->rank++] = step;
    section->bytes *= step.count;
}

static struct fortran_step step_of(const struct descriptor *array, int i)
{
    const struct flang_descriptor *flang = descriptor_of_flang(array);

    if (flang) return (struct fortran_step){flang->dimensions[i].count, flang->dimensions[i].stride_bytes};

    const struct dimension *dimension = &array->dimensions[i];
    return (struct fortran_step){dimension->upper - dimension->lower + 1, dimension->stride * array->span};
}

/* Describes the array if it has gaps, or is not in order, and says whether that is so. */
static bool has_gaps(const struct descriptor *array, struct fortran_section *section)
{
    const struct flang_descriptor *flang = descriptor_of_flang(array);

    if (descriptor_is_plain(array) || !array->base) return false;
    section->base = array->base;
    section->run = section->bytes = flang ? flang->element_bytes : (MPI_Aint)array->element_bytes;
    section->rank = 0;
    for (int i = 0; i < (flang ? flang->rank : array->rank); i++) {
        struct fortran_step step = step_of(array, i);

        if (step.count <= 0) return false; /* it is empty, or of assumed size */
        if (step.count > 1) add_step(section, step);
    }
    return section->rank && section->bytes;
}

struct typed_section section_typed(struct sections *sections, const struct descriptor *array, int partitions,
                                   MPI_Count count, int datatype)
{
    struct fortran_section section;
    MPI_Datatype type = NULL;

    if (!sections->error && has_gaps(array, &section))
        sections->error =
            PMPI_Fortran.section_type(&sections->call, &section, partitions, count, handle_of(datatype), &type);
    if (!type) return (struct typed_section){array->base, count, datatype};
    sections->types[sections->type_count++] = type;
    return (struct typed_section){array->base, 1, PMPI_Type_toint(type)};
}

void *section_staged(struct sections *sections, const struct descriptor *array, bool written)
{
    struct fortran_section section;

    if (sections->error || !has_gaps(array, &section)) return array->base;

    void *copy = staging_add(&sections->staging, &section, written);
    if (!copy)
        sections->error = PMPI_Fortran.refuse(&sections->call, MPI_ERR_NO_MEM,
                                              "there is no memory for a contiguous copy of an array section\n"
                                              "Pass a contiguous array, or a smaller section.");
    return copy;
}

void *section_contiguous(struct sections *sections, const struct descriptor *array)
{
    struct fortran_section section;

    if (has_gaps(array, &section))
        sections->error = PMPI_Fortran.refuse(&sections->call, MPI_ERR_BUFFER,
                                              "the array section is not contiguous\n"
                                              "Pass a whole array, or a section without gaps.");
    return array->base;
}

void sections_end(struct sections *sections, const int *request, int *ierror)
{
    for (int i = 0; i < sections->type_count; i++) PMPI_Fortran.free_type(sections->types[i]);
    if (sections->staging) staging_end(sections->staging, request && !sections->error ? handle_of(*request) : NULL);
    report(sections->error, ierror);
}
