/* The harness of the unit tests: a file lists its CUnit tests with UNIT_TESTS(UNIT(a), UNIT(b)). */
#pragma once

#include "support/random.h"

#include <CUnit/Basic.h>

extern CU_TestInfo unit_tests[];

/* clang-format off */
#define UNIT(function) {#function, function}
#define UNIT_TESTS(...) CU_TestInfo unit_tests[] = {__VA_ARGS__, CU_TEST_INFO_NULL};
/* clang-format on */
