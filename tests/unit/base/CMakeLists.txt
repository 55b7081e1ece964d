weft_unit_test(settings)
weft_unit_test(objects)
weft_unit_test(copying)
