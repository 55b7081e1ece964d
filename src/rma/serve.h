/* Carrying out the commands in dialogue.h. */
#pragma once

#include "core/device.h"

notice_handler serve_notice;
