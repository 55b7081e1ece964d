weft_unit_test(claims)

weft_unit_test(commands)
foreach(function window_named device_has_remote_memory device_notice_limit device_notify device_defer device_wake
                 device_lost)
    target_link_options(unit_commands PRIVATE LINKER:--wrap=${function})
endforeach()
