/* Numbers that look random, and numbers that are. */
#pragma once

#include <stdint.h>
#include <unistd.h>

/* SplitMix64's finaliser. */
static inline uint64_t hash_add(uint64_t hash, uint64_t word)
{
    uint64_t value = (hash ^ word) + 0x9e3779b97f4a7c15;

    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
    value = (value ^ value >> 27) * 0x94d049bb133111eb;
    return value ^ value >> 31;
}

/* From the kernel, and so fit for a secret. */
static inline uint64_t random_word(void)
{
    uint64_t word;

    while (getentropy(&word, sizeof word)) continue;
    return word;
}
