#include "f77/convert.h"

#include <string.h>

int *weights_of(int *weights)
{
    if (weights == &PMPI_Fortran_sentinels.unweighted) return MPI_UNWEIGHTED;
    return weights == &PMPI_Fortran_sentinels.weights_empty ? MPI_WEIGHTS_EMPTY : weights;
}

void handles_begin(struct handles *handles, const int *integers, MPI_Count count)
{
    handles->count = count;
    handles->items =
        count <= (MPI_Count)COUNT_OF(handles->few) ? handles->few : PMPI_Fortran.allocate(count, sizeof(void *));
    for (MPI_Count i = 0; i < count; i++) handles->items[i] = integers ? handle_of(integers[i]) : NULL;
}

void handles_store(const struct handles *handles, int *integers)
{
    for (MPI_Count i = 0; i < handles->count; i++) handle_store(handles->items[i], &integers[i]);
}

void handles_update(const struct handles *handles, int *integers)
{
    for (MPI_Count i = 0; i < handles->count; i++) handle_update(handles->items[i], &integers[i]);
}

void indices_from_one(int err, int *indices, const int *count)
{
    int error_class = MPI_SUCCESS;

    if (err) PMPI_Error_class(err, &error_class);
    if (err && error_class != MPI_ERR_IN_STATUS) return;
    for (int i = 0; i < *count; i++) indices[i]++;
}

char *name_of(const char *characters, size_t length)
{
    while (length && characters[length - 1] == ' ') length--;

    char *name = PMPI_Fortran.allocate(length + 1, 1);
    return length ? memcpy(name, characters, length) : name;
}

char *string_of(const char *characters, size_t length)
{
    for (; length && *characters == ' '; length--) characters++;
    return name_of(characters, length);
}

void string_store(const char *string, char *characters, size_t length)
{
    size_t used = strnlen(string, length);

    memcpy(characters, string, used);
    memset(characters + used, ' ', length - used);
}
