/* The standard ABI's queries, and the properties of the Fortran compiler. */
#include "api/results.h"
#include "base/text.h"

enum { LARGEST_LOGICAL = 16 };

/* What a Fortran layer built on the C library has registered. Each can be set once, and only to what the
 * predefined datatypes are made for. */
static struct info *fortran_info;
static bool booleans_set[LARGEST_LOGICAL + 1];

int api_abi_get_version(int *major, int *minor)
{
    *major = MPI_ABI_VERSION;
    *minor = MPI_ABI_SUBVERSION;
    return MPI_SUCCESS;
}

int api_abi_get_info(MPI_Info *handle)
{
    struct info *info = info_new();

    info_set_number(info, "mpi_aint_size", sizeof(MPI_Aint));
    info_set_number(info, "mpi_count_size", sizeof(MPI_Count));
    info_set_number(info, "mpi_offset_size", sizeof(MPI_Offset));
    *handle = info_handle(info);
    return MPI_SUCCESS;
}

static const struct fortran_type {
    const char *key;
    MPI_Datatype type;
} default_types[] = {{"mpi_logical_size", MPI_LOGICAL},
                     {"mpi_integer_size", MPI_INTEGER},
                     {"mpi_real_size", MPI_REAL},
                     {"mpi_double_precision_size", MPI_DOUBLE_PRECISION}},
  optional_types[] = {
#define OPTIONAL(name, type)            \
    {                                   \
        "mpi_" #name "_supported", type \
    }
      OPTIONAL(logical1, MPI_LOGICAL1),
      OPTIONAL(logical2, MPI_LOGICAL2),
      OPTIONAL(logical4, MPI_LOGICAL4),
      OPTIONAL(logical8, MPI_LOGICAL8),
      OPTIONAL(logical16, MPI_LOGICAL16),
      OPTIONAL(integer1, MPI_INTEGER1),
      OPTIONAL(integer2, MPI_INTEGER2),
      OPTIONAL(integer4, MPI_INTEGER4),
      OPTIONAL(integer8, MPI_INTEGER8),
      OPTIONAL(integer16, MPI_INTEGER16),
      OPTIONAL(real2, MPI_REAL2),
      OPTIONAL(real4, MPI_REAL4),
      OPTIONAL(real8, MPI_REAL8),
      OPTIONAL(real16, MPI_REAL16),
      OPTIONAL(complex4, MPI_COMPLEX4),
      OPTIONAL(complex8, MPI_COMPLEX8),
      OPTIONAL(complex16, MPI_COMPLEX16),
      OPTIONAL(complex32, MPI_COMPLEX32),
      OPTIONAL(double_complex, MPI_DOUBLE_COMPLEX),
#undef OPTIONAL
};

int api_abi_get_fortran_info(MPI_Info *handle)
{
    struct info *info = info_new();

    for (size_t i = 0; i < COUNT_OF(default_types); i++)
        info_set_number(info, default_types[i].key, datatype_predefined(default_types[i].type)->size);
    for (size_t i = 0; i < COUNT_OF(optional_types); i++) {
        bool supported = datatype_predefined(optional_types[i].type);
        supported = supported && info_get_switch(fortran_info, optional_types[i].key, true);
        info_set(info, optional_types[i].key, supported ? "true" : "false");
    }
    *handle = info_handle(info);
    return MPI_SUCCESS;
}

int api_abi_set_fortran_info(MPI_Info handle)
{
    struct info *info;
    int err = check_handle(handle, OBJECT_INFO, "info", &info);

    if (err) return err;
    if (fortran_info) return error_new(MPI_ERR_ABI, "the Fortran properties have been set already");
    for (size_t i = 0; i < COUNT_OF(default_types); i++) {
        const char *text = info_get(info, default_types[i].key);
        int own = (int)datatype_predefined(default_types[i].type)->size, given;
        if (text && (!text_parse_number(text, &given) || given != own))
            return error_new(MPI_ERR_ABI, "%s is \"%.100s\", but the library's is %d\nCompile with the default kinds.",
                             default_types[i].key, text, own);
    }
    fortran_info = info_duplicate(info);
    return MPI_SUCCESS;
}

static int check_booleans(int size, const void *truth, const void *falsehood)
{
    if (size < 1 || size > LARGEST_LOGICAL || size & (size - 1))
        return error_new(MPI_ERR_ARG, "logical_size is %d, and must be 1, 2, 4, 8 or 16", size);

    int err = check_not_null(truth, "logical_true");
    return err ? err : check_not_null(falsehood, "logical_false");
}

/* The reductions take 1 and 0, as gfortran and flang do. */
static void write_booleans(int size, char *truth, char *falsehood)
{
    memset(falsehood, 0, size);
    memset(truth, 0, size);
    truth[__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? 0 : size - 1] = 1;
}

int api_abi_get_fortran_booleans(int size, void *truth, void *falsehood, int *is_set)
{
    int err = check_booleans(size, truth, falsehood);

    if (!err) write_booleans(size, truth, falsehood);
    *is_set = !err;
    return err;
}

int api_abi_set_fortran_booleans(int size, void *truth, void *falsehood)
{
    char own_truth[LARGEST_LOGICAL], own_falsehood[LARGEST_LOGICAL];
    int err = check_booleans(size, truth, falsehood);

    if (err) return err;
    if (booleans_set[size]) return error_new(MPI_ERR_ABI, "the booleans of %d bytes have been set already", size);
    write_booleans(size, own_truth, own_falsehood);
    if (memcmp(truth, own_truth, size) != 0 || memcmp(falsehood, own_falsehood, size) != 0)
        return error_new(MPI_ERR_ABI, "the library's .TRUE. is 1 and its .FALSE. is 0\n"
                                      "Make the compiler use these, as Intel's does with -fpscomp logicals.");
    booleans_set[size] = true;
    return MPI_SUCCESS;
}
