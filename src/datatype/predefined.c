#include "datatype/predefined.h"

#include "base/error.h"
#include "base/memory.h"
#include "datatype/recipe.h"

#include <float.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>

_Static_assert(sizeof(long) == 8 && sizeof(wchar_t) == 4 && sizeof(long double) == 16, "the table is for LP64");

/* Fortran's types have gfortran's layout. */
#define BASIC(name, family, number, size, external_size)                                \
    {                                                                                   \
        MPI_##name, "MPI_" #name, FAMILY_##family, NUMBER_##number, size, external_size \
    }
static const struct basic basics[] = {
    BASIC(BYTE, BYTE, UINT8, 1, 1),
    BASIC(PACKED, NONE, UINT8, 1, 1),
    BASIC(LB, NONE, UINT8, 0, 0),
    BASIC(UB, NONE, UINT8, 0, 0),
    BASIC(WCHAR, NONE, UINT32, 4, 2),
#if CHAR_MIN < 0
    BASIC(CHAR, INTEGER, INT8, 1, 1),
#else
    BASIC(CHAR, INTEGER, UINT8, 1, 1),
#endif
    BASIC(SIGNED_CHAR, INTEGER, INT8, 1, 1),
    BASIC(SHORT, INTEGER, INT16, 2, 2),
    BASIC(INT, INTEGER, INT32, 4, 4),
    BASIC(LONG, INTEGER, INT64, 8, 4),
    BASIC(LONG_LONG, INTEGER, INT64, 8, 8),
    BASIC(UNSIGNED_CHAR, INTEGER, UINT8, 1, 1),
    BASIC(UNSIGNED_SHORT, INTEGER, UINT16, 2, 2),
    BASIC(UNSIGNED, INTEGER, UINT32, 4, 4),
    BASIC(UNSIGNED_LONG, INTEGER, UINT64, 8, 4),
    BASIC(UNSIGNED_LONG_LONG, INTEGER, UINT64, 8, 8),
    BASIC(INT8_T, INTEGER, INT8, 1, 1),
    BASIC(INT16_T, INTEGER, INT16, 2, 2),
    BASIC(INT32_T, INTEGER, INT32, 4, 4),
    BASIC(INT64_T, INTEGER, INT64, 8, 8),
    BASIC(UINT8_T, INTEGER, UINT8, 1, 1),
    BASIC(UINT16_T, INTEGER, UINT16, 2, 2),
    BASIC(UINT32_T, INTEGER, UINT32, 4, 4),
    BASIC(UINT64_T, INTEGER, UINT64, 8, 8),
    BASIC(AINT, INTEGER, INT64, 8, 8),
    BASIC(COUNT, INTEGER, INT64, 8, 8),
    BASIC(OFFSET, INTEGER, INT64, 8, 8),
    BASIC(FLOAT, REAL, FLOAT, 4, 4),
    BASIC(DOUBLE, REAL, DOUBLE, 8, 8),
    BASIC(LONG_DOUBLE, REAL, EXTENDED, 16, 16),
    BASIC(C_BOOL, LOGICAL, UINT8, 1, 1),
    BASIC(C_COMPLEX, COMPLEX, FLOAT, 8, 8),
    BASIC(C_DOUBLE_COMPLEX, COMPLEX, DOUBLE, 16, 16),
    BASIC(C_LONG_DOUBLE_COMPLEX, COMPLEX, EXTENDED, 32, 32),
    BASIC(CXX_BOOL, LOGICAL, UINT8, 1, 1),
    BASIC(CXX_FLOAT_COMPLEX, COMPLEX, FLOAT, 8, 8),
    BASIC(CXX_DOUBLE_COMPLEX, COMPLEX, DOUBLE, 16, 16),
    BASIC(CXX_LONG_DOUBLE_COMPLEX, COMPLEX, EXTENDED, 32, 32),
    BASIC(CHARACTER, INTEGER, UINT8, 1, 1),
    BASIC(LOGICAL, LOGICAL, INT32, 4, 4),
    BASIC(LOGICAL1, LOGICAL, INT8, 1, 1),
    BASIC(LOGICAL2, LOGICAL, INT16, 2, 2),
    BASIC(LOGICAL4, LOGICAL, INT32, 4, 4),
    BASIC(LOGICAL8, LOGICAL, INT64, 8, 8),
    BASIC(LOGICAL16, LOGICAL, INT128, 16, 16),
    BASIC(INTEGER, INTEGER, INT32, 4, 4),
    BASIC(INTEGER1, INTEGER, INT8, 1, 1),
    BASIC(INTEGER2, INTEGER, INT16, 2, 2),
    BASIC(INTEGER4, INTEGER, INT32, 4, 4),
    BASIC(INTEGER8, INTEGER, INT64, 8, 8),
    BASIC(INTEGER16, INTEGER, INT128, 16, 16),
    BASIC(REAL, REAL, FLOAT, 4, 4),
    BASIC(DOUBLE_PRECISION, REAL, DOUBLE, 8, 8),
    BASIC(REAL2, REAL, HALF, 2, 2),
    BASIC(REAL4, REAL, FLOAT, 4, 4),
    BASIC(REAL8, REAL, DOUBLE, 8, 8),
    BASIC(REAL16, REAL, QUAD, 16, 16),
    BASIC(COMPLEX, COMPLEX, FLOAT, 8, 8),
    BASIC(DOUBLE_COMPLEX, COMPLEX, DOUBLE, 16, 16),
    BASIC(COMPLEX4, COMPLEX, HALF, 4, 4),
    BASIC(COMPLEX8, COMPLEX, FLOAT, 8, 8),
    BASIC(COMPLEX16, COMPLEX, DOUBLE, 16, 16),
    BASIC(COMPLEX32, COMPLEX, QUAD, 32, 32),
};

#define PAIR(name, value, index)                           \
    {                                                      \
        MPI_##name, MPI_##value, MPI_##index, "MPI_" #name \
    }
static const struct named_pair {
    MPI_Datatype handle, value, index;
    const char *name;
} named_pairs[] = {
    PAIR(FLOAT_INT, FLOAT, INT),      PAIR(DOUBLE_INT, DOUBLE, INT),
    PAIR(LONG_INT, LONG, INT),        PAIR(2INT, INT, INT),
    PAIR(SHORT_INT, SHORT, INT),      PAIR(LONG_DOUBLE_INT, LONG_DOUBLE, INT),
    PAIR(2REAL, REAL, REAL),          PAIR(2DOUBLE_PRECISION, DOUBLE_PRECISION, DOUBLE_PRECISION),
    PAIR(2INTEGER, INTEGER, INTEGER),
};

/* Fortran's kinds, from the smallest. */
static const struct kind {
    int precision, range;
    MPI_Datatype scalar, complex;
} integer_kinds[] = {{0, 2, MPI_INTEGER1, NULL},  {0, 4, MPI_INTEGER2, NULL},   {0, 9, MPI_INTEGER4, NULL},
                     {0, 18, MPI_INTEGER8, NULL}, {0, 38, MPI_INTEGER16, NULL}, {0}},
  real_kinds[] = {{6, 37, MPI_REAL4, MPI_COMPLEX8},
                  {15, 307, MPI_REAL8, MPI_COMPLEX16},
                  {LDBL_DIG, -LDBL_MIN_10_EXP, MPI_LONG_DOUBLE, MPI_C_LONG_DOUBLE_COMPLEX},
                  {33, 4931, MPI_REAL16, MPI_COMPLEX32},
                  {0}};

/* The pairs and kinds that exist so far. */
static struct datatype **made;
static int made_count;

static bool recipes_are_equal(const struct recipe *a, const struct recipe *b)
{
    if (a->combiner != b->combiner) return false;
    for (int i = 0; i < a->value_count; i++)
        if (a->values[i] != b->values[i]) return false;
    for (int i = 0; i < a->type_count; i++)
        if (a->types[i] != b->types[i]) return false;
    return true;
}

static struct datatype *find_made(const struct recipe *recipe)
{
    for (int i = 0; i < made_count; i++)
        if (recipes_are_equal(recipe, &made[i]->recipe)) return made[i];
    return NULL;
}

static struct datatype *make_permanent(struct datatype *type)
{
    type->permanent = true;
    type->object.counting = NOT_COUNTED;
    datatype_commit(type);
    made = memory_resize(made, made_count + 1, sizeof *made);
    return made[made_count++] = type;
}

static struct recipe recipe_of_pair(struct datatype *const parts[2])
{
    return (struct recipe){.combiner = MPI_COMBINER_VALUE_INDEX, .type_count = 2, .types = parts};
}

static struct datatype *make_pair(struct datatype *value, struct datatype *index)
{
    struct datatype *parts[] = {value, index}, *pair;
    struct recipe recipe = recipe_of_pair(parts);

    if (datatype_create(&recipe, &pair)) return NULL;
    pair->element = pair;
    return pair;
}

static enum family family_of(const struct datatype *type)
{
    return type->permanent && type->element->basic ? type->element->basic->family : FAMILY_NONE;
}

/* The target of an accumulate makes the pair that it names, and several lanes may be doing that. */
struct datatype *datatype_pair(struct datatype *value, struct datatype *index)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    struct datatype *parts[] = {value, index};
    struct recipe recipe = recipe_of_pair(parts);
    bool ordered = family_of(value) == FAMILY_INTEGER || family_of(value) == FAMILY_REAL;

    pthread_mutex_lock(&mutex);

    struct datatype *pair = find_made(&recipe);
    if (!pair && ordered && family_of(index) == FAMILY_INTEGER && (pair = make_pair(value, index)))
        make_permanent(pair);
    pthread_mutex_unlock(&mutex);
    return pair;
}

int datatype_of_kind(int combiner, int precision, int range, struct datatype **type)
{
    bool integer = combiner == MPI_COMBINER_F90_INTEGER;
    const struct kind *kind = integer ? integer_kinds : real_kinds;
    int64_t values[] = {precision, range};
    struct recipe recipe = {.combiner = combiner, .value_count = 2 - integer, .values = values + integer};

    if ((*type = find_made(&recipe))) return MPI_SUCCESS;
    while (kind->scalar && (kind->precision < precision || kind->range < range)) kind++;
    if (!kind->scalar && range > kind[-1].range)
        return error_new(MPI_ERR_ARG, "r is %d, but the widest range of any kind is %d", range, kind[-1].range);
    if (!kind->scalar)
        return error_new(MPI_ERR_ARG, "p is %d, but the most digits of any kind are %d", precision, kind[-1].precision);

    struct datatype *named = datatype_predefined(combiner == MPI_COMBINER_F90_COMPLEX ? kind->complex : kind->scalar);
    int err = datatype_create_as(&recipe, named, type);
    if (!err) make_permanent(*type);
    return err;
}

struct datatype *datatype_of_size(int typeclass, int size)
{
    static const MPI_Datatype sized[] = {MPI_INTEGER1, MPI_INTEGER2,  MPI_INTEGER4, MPI_INTEGER8, MPI_INTEGER16,
                                         MPI_REAL2,    MPI_REAL4,     MPI_REAL8,    MPI_REAL16,   MPI_COMPLEX4,
                                         MPI_COMPLEX8, MPI_COMPLEX16, MPI_COMPLEX32};
    enum family family = typeclass == MPI_TYPECLASS_INTEGER ? FAMILY_INTEGER
                         : typeclass == MPI_TYPECLASS_REAL  ? FAMILY_REAL
                                                            : FAMILY_COMPLEX;

    for (size_t i = 0; i < COUNT_OF(sized); i++) {
        struct datatype *type = datatype_predefined(sized[i]);

        if (type->basic->family == family && type->size == size) return type;
    }
    return NULL;
}

static void give_name(struct datatype *type, MPI_Datatype handle, const char *name)
{
    object_predefine(&type->object, handle);
    snprintf(type->name, sizeof type->name, "%s", name);
}

static void define_basic(struct datatype *type, const struct basic *basic)
{
    object_init(&type->object, OBJECT_DATATYPE, NULL);
    give_name(type, basic->handle, basic->name);
    type->size = type->extent = type->true_extent = basic->size;
    type->element = type;
    type->basic = basic;
    type->elements = basic->size > 0;
    type->external_size = basic->external_size;
    type->alignment = basic->family == FAMILY_COMPLEX ? basic->size / 2 : MAX(basic->size, 1);
    type->marked_lb = basic->handle == MPI_LB;
    type->marked_ub = basic->handle == MPI_UB;
    type->permanent = true;
    type->recipe.combiner = MPI_COMBINER_NAMED;
    datatype_commit(type);
}

static void define_pair(const struct named_pair *named)
{
    struct datatype *pair = make_pair(datatype_predefined(named->value), datatype_predefined(named->index));

    if (!pair) return;
    give_name(pair, named->handle, named->name);
    make_permanent(pair);
}

__attribute__((constructor)) static void define_datatypes(void)
{
    static struct datatype types[COUNT_OF(basics)];

    for (size_t i = 0; i < COUNT_OF(basics); i++) define_basic(&types[i], &basics[i]);
    for (size_t i = 0; i < COUNT_OF(named_pairs); i++) define_pair(&named_pairs[i]);
}

void datatype_widen_fortran_defaults(void)
{
    static const struct basic wide[] = {BASIC(LOGICAL, LOGICAL, INT64, 8, 4), BASIC(INTEGER, INTEGER, INT64, 8, 4)};
    struct datatype *pair = datatype_predefined(MPI_2INTEGER);

    for (size_t i = 0; i < COUNT_OF(wide); i++) {
        struct datatype *type = datatype_predefined(wide[i].handle);

        free(type->layout);
        *type = (struct datatype){0};
        define_basic(type, &wide[i]);
    }
    for (int i = 0; i < made_count; i++)
        if (made[i] == pair) made[i] = made[--made_count];
    pair->object.destroy(&pair->object);
    define_pair(&(struct named_pair)PAIR(2INTEGER, INTEGER, INTEGER));
}
