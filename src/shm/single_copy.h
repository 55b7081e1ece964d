/* Copies between the private memories of two processes, by the kernel. Containers often forbid it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* False when WEFT_SINGLE_COPY is off, or the kernel refuses. */
bool single_copy_read(int pid, uintptr_t remote, void *local, size_t bytes);
bool single_copy_write(int pid, uintptr_t remote, const void *local, size_t bytes);
