#pragma once

/* MPE_Decomp1d under a name that a program's own definition does not replace. */
int decompose(int n, int size, int rank, int *first, int *last);
