/* Private tags. They are handed out downwards on a duplicate, whose attribute is the lowest one that is out. */
#include "base/memory.h"

#include <mpe.h>
#include <stdbool.h>

static int keyval = MPI_KEYVAL_INVALID;

/* Gives NULL for a communicator on which no tags are kept. */
static int find_lowest(MPI_Comm comm, int **lowest)
{
    int found = false,
        err = keyval == MPI_KEYVAL_INVALID ? MPI_SUCCESS : PMPI_Comm_get_attr(comm, keyval, lowest, &found);

    if (!found) *lowest = NULL;
    return err;
}

static int make_duplicate(MPI_Comm comm, int ntags, MPI_Comm *duplicate, int **lowest)
{
    int *bound, found, err = PMPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &bound, &found);

    if (!err && ntags > *bound) err = MPI_ERR_INTERN;
    if (!err && keyval == MPI_KEYVAL_INVALID)
        err = PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPE_DelTag, &keyval, NULL);
    if (!err) err = PMPI_Comm_dup(comm, duplicate);
    if (err) return err;
    *lowest = memory_duplicate(bound, sizeof *bound);
    return PMPI_Comm_set_attr(*duplicate, keyval, *lowest);
}

int MPE_GetTags(MPI_Comm comm_in, int ntags, MPI_Comm *comm_out, int *first_tag)
{
    int *lowest, err = ntags < 0 ? MPI_ERR_ARG : find_lowest(comm_in, &lowest);

    if (!err && !lowest) err = make_duplicate(comm_in, ntags, &comm_in, &lowest);
    if (err) return err;
    if (ntags > *lowest) return MPI_ERR_INTERN;
    *comm_out = comm_in;
    *first_tag = *lowest -= ntags;
    return MPI_SUCCESS;
}

int MPE_ReturnTags(MPI_Comm comm, int first_tag, int ntags)
{
    int *lowest, *bound, found, err = find_lowest(comm, &lowest);

    if (!err && !lowest) err = MPI_ERR_OTHER;
    if (!err) err = PMPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &bound, &found);
    if (err || first_tag != *lowest) return err;
    if (ntags < 0 || ntags > *bound - *lowest) return MPI_ERR_ARG;
    *lowest += ntags;
    return MPI_SUCCESS;
}

int MPE_DelTag(MPI_Comm comm, int key, void *attr_val, void *extra_state)
{
    free(attr_val);
    return MPI_SUCCESS;
}

int MPE_TagsEnd(void)
{
    return keyval == MPI_KEYVAL_INVALID ? MPI_SUCCESS : PMPI_Comm_free_keyval(&keyval);
}
