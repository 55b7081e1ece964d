/* How the checks tell the user. Under WEFT_CHECK=fatal, any finding but a leak ends the job. */
#pragma once

#include "base/compiler.h"
#include "diagnose/courier.h"

#include <stdbool.h>

/* The choices of WEFT_CHECK. */
enum { CHECK_OFF, CHECK_ON, CHECK_FATAL };

/* Whether to report a finding of this kind about this site: not twice, nor more than a screenful in all. */
enum finding_kind {
    FINDING_TYPES,
    FINDING_CHANGED,
    FINDING_OVERLAP,
    FINDING_WRITTEN,
    FINDING_BUFFER,
    FINDING_FREED_REQUEST,
    FINDING_THREAD,
    FINDING_RACE,
};
bool finding_is_new(enum finding_kind kind, uintptr_t site);

/* What site_describe says, kept for the life of the process. */
const char *finding_place(const char *call, const void *site);

/* Prints a finding after "check: ", or ends the job with it. */
PRINTF_LIKE(1) void finding_report(const char *format, ...);

/* Keep a finding for findings_print_kept. The ranks that have it come before its text, which is one line. */
PRINTF_LIKE(1) void finding_keep(const char *format, ...);
PRINTF_LIKE(1) void finding_keep_leak(const char *format, ...);

/* Collective. Rank 0 prints each different one once. */
void findings_print_kept(const struct courier *courier);
