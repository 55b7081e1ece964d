weft_unit_test(device_choice)
weft_unit_test(strangers)
weft_unit_test(links)
weft_unit_test(large_job)
