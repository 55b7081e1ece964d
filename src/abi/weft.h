/* The way into Weft's own libraries. They export the same names as this one, so their functions are looked up. */
#pragma once

#include "abi/facts.h"

#include <stdatomic.h>

#pragma GCC visibility push(hidden)

extern struct weft_functions {
#define FUNCTION(name, symbol) __typeof__(symbol) *name;
#include "abi/c_functions.def"
#undef FUNCTION
} weft;

/* libmpi_fortran is loaded by the first call from Fortran. */
extern struct weft_fortran {
    void (*const *_Atomic functions)(void);
    _Atomic uintptr_t code, code_bytes;
} weft_fortran;

COLD void weft_load_fortran(void);

static inline void (*weft_fortran_function(int number))(void)
{
    if (unlikely(!weft_fortran.functions)) weft_load_fortran();
    return weft_fortran.functions[number];
}

#define WEFT_FORTRAN(like, number) ((__typeof__(like) *)weft_fortran_function(number))

/* libmpi_fortran calls C by name, and so comes back here, with arguments that are translated already. */
#define IS_FROM_WEFT ((uintptr_t)__builtin_return_address(0) - weft_fortran.code < weft_fortran.code_bytes)

#pragma GCC visibility pop
