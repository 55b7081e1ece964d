#include "support/unit.h"

int main(int argc, char **argv)
{
    CU_SuiteInfo suites[] = {{.pName = argv[0], .pTests = unit_tests}, CU_SUITE_INFO_NULL};

    if (CU_initialize_registry() || CU_register_suites(suites) || CU_basic_run_tests()) return 2;

    int failed = CU_get_number_of_failures() > 0 || CU_get_number_of_asserts() == 0;
    CU_cleanup_registry();
    return failed;
}
