weft_unit_test(file_plans)
