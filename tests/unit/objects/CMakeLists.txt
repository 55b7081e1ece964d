weft_unit_test(groups)
weft_unit_test(factors)
weft_unit_test(attribute_languages)
