/* What weft-info says of libfabric. */
#pragma once

#include <stdio.h>

/* Prints libfabric's version and the providers that Weft can use here, best first. */
void ofi_describe_providers(FILE *out);
