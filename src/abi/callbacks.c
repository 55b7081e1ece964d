/* Operations and error handlers carry no state for their functions, so a stand-in is known by its address. There is a
 * fixed stock of them, and a function keeps the one that it first got. */
#include "abi/callbacks.h"

#include <pthread.h>

enum { STAND_INS = 512, MOST_ARGUMENTS = 7 };

/* Every argument of a callback is a pointer or an integer, and so fills one word. Spare words do no harm. */
typedef int any_function(void *, ...);

static const struct signature {
    int count;
    bool returns_code; /* in Fortran, through one more argument */
    int translated_count;
    struct argument {
        int at;
        enum family family;
        bool by_address; /* in Fortran all are */
    } translated[2];
} signatures[] = {
#define CALLBACK(name, count, returns_code, translated, ...) {count, returns_code, translated, {__VA_ARGS__}},
#include "abi/callbacks.def"
#undef CALLBACK
};

static struct callback {
    any_function *function;
    const struct signature *signature;
    enum dialect dialect;
} callbacks[STAND_INS];

union copy {
    void *handle;
    int number;
    MPI_Status status; /* no ABI's is larger than Weft's */
};

static void *argument_out(enum dialect dialect, struct argument argument, void *wefts, union copy *copy)
{
    enum family family = argument.family;

    if (dialect == C && !argument.by_address)
        return is_handle(C, family) ? handle_out(family, wefts)
                                    : (void *)(intptr_t)number_out(C, family, (int)(intptr_t)wefts);
    if (family == FAMILY_STATUS)
        status_save(copy, wefts);
    else if (is_handle(dialect, family))
        handle_save(family, copy, 0, *(void **)wefts);
    else
        copy->number = number_out(dialect, family, *(int *)wefts);
    return copy;
}

static void argument_back(enum family family, void *wefts, const union copy *copy)
{
    if (family == FAMILY_STATUS) status_load(copy, wefts);
    if (family == FAMILY_ERROR && copy->number != number_out(C, family, *(int *)wefts))
        *(int *)wefts = number_in(C, family, copy->number);
}

static NOINLINE int call_back(void *a, void *b, void *c, void *d, void *e, void *f, void *g, int number)
{
    const struct callback *callback = &callbacks[number];
    const struct signature *signature = callback->signature;
    const struct argument *translated = signature->translated;
    void *wefts[MOST_ARGUMENTS] = {a, b, c, d, e, f, g}, *theirs[MOST_ARGUMENTS] = {0};
    union copy copies[COUNT_OF(signature->translated)] = {0};
    int ierror = MPI_SUCCESS;

    memcpy(theirs, wefts, signature->count * sizeof *wefts);
    for (int i = 0; i < signature->translated_count; i++)
        theirs[translated[i].at] = argument_out(callback->dialect, translated[i], wefts[translated[i].at], &copies[i]);
    if (callback->dialect == FORTRAN) theirs[signature->count] = &ierror;

    int code = callback->function(theirs[0], theirs[1], theirs[2], theirs[3], theirs[4], theirs[5], theirs[6]);
    for (int i = 0; i < signature->translated_count; i++)
        argument_back(translated[i].family, wefts[translated[i].at], &copies[i]);
    if (!signature->returns_code) return MPI_SUCCESS;
    if (callback->dialect == C) return number_in(C, FAMILY_ERROR, code);
    return *(int *)wefts[signature->count] = number_in(C, FAMILY_ERROR, ierror);
}

/* Numbered in octal. */
/* clang-format off */
#define EACH_8(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define EACH_64(X, n) EACH_8(X, n##0) EACH_8(X, n##1) EACH_8(X, n##2) EACH_8(X, n##3) \
                      EACH_8(X, n##4) EACH_8(X, n##5) EACH_8(X, n##6) EACH_8(X, n##7)
#define EACH(X) EACH_64(X, 00) EACH_64(X, 01) EACH_64(X, 02) EACH_64(X, 03) \
                EACH_64(X, 04) EACH_64(X, 05) EACH_64(X, 06) EACH_64(X, 07)
#define DEFINE(n) \
    static int stand_in_##n(void *a, void *b, void *c, void *d, void *e, void *f, void *g) \
    { \
        return call_back(a, b, c, d, e, f, g, n); \
    }
#define NAME(n) stand_in_##n,
/* clang-format on */

EACH(DEFINE)

static void *stand_in_for(struct callback wanted)
{
    static void *const stand_ins[STAND_INS] = {EACH(NAME)};
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    struct callback *at = callbacks;

    pthread_mutex_lock(&mutex);
    for (; at < callbacks + STAND_INS; at++) {
        if (!at->function) *at = wanted;
        if (at->function == wanted.function && at->signature == wanted.signature && at->dialect == wanted.dialect)
            break;
    }
    pthread_mutex_unlock(&mutex);
    if (at == callbacks + STAND_INS)
        refuse("callbacks", "a program built for %s may hand MPI %d different functions\nBuild it with Weft's mpicc.",
               abi.title, STAND_INS);
    return stand_ins[at - callbacks];
}

/* In a program that is not position independent, each name of a function may have an address of its own. */
static bool converts_nothing(const void *function)
{
    extern char mpi_conversion_fn_null_[], mpi_conversion_fn_null__[];
    extern char f08[] __asm__("__mpi_f08_callbacks_MOD_mpi_conversion_fn_null");
    extern char f08_large[] __asm__("__mpi_f08_callbacks_MOD_mpi_conversion_fn_null_c");

    return function == mpi_conversion_fn_null_ || function == mpi_conversion_fn_null__ || function == f08 ||
           function == f08_large;
}

void *callback_in(enum dialect dialect, enum callback_kind kind, void *function)
{
    if (!function || converts_nothing(function)) return NULL;
    if (function == copy_attribute) return MPI_COMM_DUP_FN;
    return stand_in_for((struct callback){function, &signatures[kind], dialect});
}
