weft_unit_test(agreements)
