/* Lists of hosts, in the forms of Open MPI, MPICH and the batch systems. Bad ones are refused with an exit. */
#pragma once

#include <stdbool.h>

enum { MOST_LOCAL_RANKS = 4096, MOST_RANKS = 1 << 24 };

struct host {
    char *name;
    int slots;
    bool is_counted; /* its slots were given, or it was named more than once */
};

struct hosts {
    struct host *items; /* in the order of first mention */
    int count, slots;
};

/* Both make the list if it is NULL. A list is like a,b:4; a file has lines like "a slots=4" or "a:4". */
void hosts_add_list(struct hosts **hosts, const char *list);
void hosts_add_file(struct hosts **hosts, const char *path);

/* Adds the hosts of `more`, which may be NULL. */
void hosts_merge(struct hosts **hosts, const struct hosts *more);

bool host_is_local(const char *name);

/* True for NULL. */
bool hosts_are_local(const struct hosts *hosts);
