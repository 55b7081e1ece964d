/* Sets of numbers as people write them: "0,2-5", or "all" or "*". */
#pragma once

#include <stdbool.h>

enum { RANGES_BAD = -2, RANGES_ALL = -1 };

/* The highest member, or one of those two. */
int ranges_highest(const char *text);

bool ranges_contain(const char *text, int number);
