weft_unit_test(layouts)
target_sources(unit_layouts PRIVATE model.c)
