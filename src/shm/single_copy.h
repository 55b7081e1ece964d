/* Copies between the private memories of two processes, by the kernel. Containers often forbid it. */
#pragma once

#include "shm/mailbox.h"

/* The link's way out is open. False when WEFT_SINGLE_COPY is off, or the kernel refuses. */
bool single_copy_read(struct shm_link *link, uintptr_t remote, void *local, size_t bytes);
bool single_copy_write(struct shm_link *link, uintptr_t remote, const void *local, size_t bytes);

/* Whether this process may copy from the other, which nearly always means that the other may too. */
bool single_copy_works(struct shm_link *link);
