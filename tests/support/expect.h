/* The harness of the MPI tests. A failed expectation says where and why, and aborts the job. */
#pragma once

#include "support/random.h"

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

extern int world_rank, world_size;

_Noreturn __attribute__((format(printf, 3, 4))) void fail(const char *file, int line, const char *format, ...);
void expect_equal(const char *file, int line, const char *text, long long actual, long long expected);
int class_of(int code);

#define FAIL(...) fail(__FILE__, __LINE__, __VA_ARGS__)
#define EXPECT(condition) ((condition) ? (void)0 : FAIL("%s is false", #condition))
#define EXPECT_EQUAL(actual, expected) expect_equal(__FILE__, __LINE__, #actual, actual, expected)

/* The call's error handler must be MPI_ERRORS_RETURN. */
#define EXPECT_ERROR(call, error_class) expect_equal(__FILE__, __LINE__, #call, class_of(call), error_class)

struct test_case {
    const char *name;
    void (*run)(void);
};

/* Initialises MPI at `thread_level`, runs the cases with a barrier after each, finalises, and prints "passed".
 * Arguments name the cases to run; with none, all run. */
int run_cases(int argc, char **argv, int thread_level, const struct test_case *cases);

/* clang-format off */
#define CASE(function) {#function, function}
#define TEST_MAIN(thread_level, ...) \
    int main(int argc, char **argv) \
    { \
        return run_cases(argc, argv, thread_level, (const struct test_case[]){__VA_ARGS__, {NULL, NULL}}); \
    }
/* clang-format on */
