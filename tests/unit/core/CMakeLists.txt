weft_unit_test(matcher)
weft_unit_test(ring)
weft_unit_test(outbox)
weft_unit_test(decoder)

# The predefined datatypes come from a constructor, which nothing refers to.
target_link_libraries(unit_decoder PRIVATE weft_objects)
