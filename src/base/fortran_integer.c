#include "base/fortran_integer.h"

bool PMPI_Fortran_is_wide;
