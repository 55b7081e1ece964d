/* What the program and its libraries are able to call. */
#pragma once

#include <stdbool.h>

/* Whether one of them names a procedure that begins so, in any case. A binding, which has the profiling names too, does
 * not count. */
bool program_imports(const char *beginning);
