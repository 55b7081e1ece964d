/* Gives a C function its names in Fortran, one for each way in which compilers spell them. All are weak, so that a
 * profiler may define its own. */
#pragma once

/* For a function that other files of its library call. */
#define INTERNAL __attribute__((visibility("hidden")))

#define ALIAS(function, identifier, symbol) \
    extern __typeof__(function) identifier __asm__(symbol) __attribute__((weak, alias(#function)));

#define EXPORT(function, upper, lower)       \
    ALIAS(function, lower##_upper, #upper)   \
    ALIAS(function, lower##_plain, #lower)   \
    ALIAS(function, lower##_one, #lower "_") \
    ALIAS(function, lower##_two, #lower "__")

/* In a program that is not position independent, each spelling may have an address of its own. */
#define IS_EXPORTED_AS(pointer, lower) \
    ((pointer) == lower##_upper || (pointer) == lower##_plain || (pointer) == lower##_one || (pointer) == lower##_two)
