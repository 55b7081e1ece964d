/* The variables that debug information knows at a place in the code. All of it needs libdw_enter. */
#pragma once

#include "diagnose/program/libdw.h"

struct variable {
    const char *name;
    Dwarf_Die type;
    size_t size;
    enum { AT_ADDRESS, AT_CFA, AT_SP, AT_FP, ELSEWHERE /* an `extern` declaration */ } base;
    uintptr_t offset;
    bool is_allocatable; /* a Fortran array: its descriptor, of which only the first word, the address, counts */
    bool is_visible;     /* otherwise it is of another block of the function, and may share its memory */
};

struct variables {
    struct variable *items;
    int count;
};

struct scope {
    uintptr_t pc;
    struct variables locals, globals; /* of the function, and of its source file */
    bool is_optimised, is_fortran;
    char *source; /* see scope_source */
};

/* It is empty where there is no debug information, and lasts until the next scopes_refresh. */
struct scope *scope_at(uintptr_t pc);

/* Forgets all scopes if a library has been unloaded. */
void scopes_refresh(void);

uintptr_t variable_address(const struct variable *variable, const struct frame *frame);

/* The program's text from the scope's line on, as much as a statement may take. Empty if it cannot be read. */
const char *scope_source(struct scope *scope);
