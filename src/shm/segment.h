/* Anonymous shared memory. It has no name in any file system, so a kill cannot leave it behind, and only a process that
 * is handed its descriptors can map it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MOST_SEGMENT_FILES = 100 };

/* `ulimit -f` holds for such memory too, so a segment may be several files side by side. */
struct segment {
    struct segment_shape {
        uint64_t bytes, bytes_per_file, files;
    } shape;
    int descriptors[MOST_SEGMENT_FILES];
};

/* Zeroed. Each page comes when it is first touched or committed, from that process's NUMA node. */
int segment_create(size_t bytes, struct segment *segment);
int segment_commit(const struct segment *segment, size_t offset, size_t bytes);

/* Maps its first `bytes`. Mappings outlive the descriptors. */
int segment_map(const struct segment *segment, size_t bytes, void **base);
void segment_unmap(void *base, size_t bytes);

/* What stands in for a segment where none can be made, or is needed. NULL on failure. */
void *segment_map_privately(size_t bytes);

void segment_close(struct segment *segment);

/* The error for `errno`, after `doing` something with shared memory. It names the limit that may be the cause. */
int segment_error(const char *doing);
