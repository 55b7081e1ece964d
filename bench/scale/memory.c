#include "memory.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static long field_of(const char *path, const char *name)
{
    FILE *file = fopen(path, "re");
    char line[256];

    while (file && fgets(line, sizeof line, file)) {
        if (strncmp(line, name, strlen(name)) != 0) continue;
        fclose(file);
        return strtol(line + strlen(name), NULL, 10) << 10;
    }
    fprintf(stderr, "%s has no line %s\n", path, name);
    exit(EXIT_FAILURE);
}

long memory_resident(void)
{
    return field_of("/proc/self/smaps_rollup", "Rss:");
}

long memory_peak(void)
{
    return field_of("/proc/self/status", "VmHWM:");
}

long memory_share(void)
{
    return field_of("/proc/self/smaps_rollup", "Pss:");
}

long memory_share_of_segments(void)
{
    return field_of("/proc/self/smaps_rollup", "Pss_Shmem:");
}

long memory_allocated(void)
{
    struct mallinfo2 heap = mallinfo2();

    return (long)(heap.uordblks + heap.hblkhd);
}
