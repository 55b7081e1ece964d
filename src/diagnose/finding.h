/* How the checks tell the user. */
#pragma once

#include "base/compiler.h"
#include "diagnose/courier.h"

#include <stdbool.h>

/* Whether to print a finding of this kind about this site: not twice, nor more than a screenful in all. */
enum finding_kind { FINDING_TYPES, FINDING_CHANGED, FINDING_OVERLAP };
bool finding_is_new(enum finding_kind kind, uintptr_t site);

/* Keeps a finding for findings_print_kept. The ranks that have it come before its text, which is one line. */
PRINTF_LIKE(1) void finding_keep(const char *format, ...);

/* Collective. Rank 0 prints each different one once. */
void findings_print_kept(const struct courier *courier);
