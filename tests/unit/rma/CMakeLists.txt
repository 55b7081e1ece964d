weft_unit_test(ticket_lock)
