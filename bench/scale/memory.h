/* This process's memory, in bytes. */
#pragma once

long memory_resident(void);
long memory_peak(void);

/* What is resident, where a page that several processes use is divided among them; and the part of it in segments. */
long memory_share(void);
long memory_share_of_segments(void);

/* From malloc, whether it has been touched or not. */
long memory_allocated(void);
