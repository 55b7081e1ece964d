weft_unit_test(settings)
weft_unit_test(objects)
