#include "support/expect.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int world_rank, world_size;
static const char *current_case = "main";

void fail(const char *file, int line, const char *format, ...)
{
    char reason[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s:%d: %s, rank %d of %d: %s\n", file, line, current_case, world_rank, world_size, reason);
    MPI_Abort(MPI_COMM_WORLD, 1);
    abort();
}

void expect_equal(const char *file, int line, const char *text, long long actual, long long expected)
{
    if (actual != expected) fail(file, line, "%s is %lld, not %lld", text, actual, expected);
}

int class_of(int code)
{
    int error_class;

    MPI_Error_class(code, &error_class);
    return error_class;
}

static bool is_chosen(const char *name, int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        if (!strcmp(argv[i], name)) return true;
    return argc == 1;
}

int run_cases(int argc, char **argv, int thread_level, const struct test_case *cases)
{
    int provided, cases_run = 0;

    MPI_Init_thread(&argc, &argv, thread_level, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    EXPECT(provided >= thread_level);
    for (; cases->run; cases++) {
        if (!is_chosen(cases->name, argc, argv)) continue;
        current_case = cases->name;
        cases->run();
        cases_run++;
        MPI_Barrier(MPI_COMM_WORLD);
    }
    EXPECT(cases_run > 0 && cases_run >= argc - 1);
    MPI_Finalize();
    if (world_rank == 0) puts("passed");
    return 0;
}
