/* Lists of hosts, in the forms of Open MPI, MPICH and the batch systems. Bad ones are refused with an exit. */
#pragma once

#include "base/words.h"

enum placement { PLACE_BY_SLOT, PLACE_BY_NODE };
enum { MOST_LOCAL_RANKS = 4096, MOST_RANKS = 1 << 24 };

struct host {
    char *name;
    int slots;
    int most_slots; /* or 0 */
    char *user;     /* or NULL */
};

struct hosts {
    struct host *items; /* in the order of first mention */
    int count, slots;
};

/* These make the list if it is NULL. An entry is like "a slots=4" or "a:4"; a list has them between commas, and a file
 * one a line. `place` says in a refusal where the entry was found. */
void hosts_add_entry(struct hosts **hosts, const char *entry, const char *place);
void hosts_add_list(struct hosts **hosts, const char *list);
void hosts_add_file(struct hosts **hosts, const char *path);

void hosts_set_slots(struct hosts *hosts, int slots_each);

/* Adds slots to the hosts in turn until there is one for every rank. */
void hosts_stretch(struct hosts *hosts, int ranks);

/* Leaves each host as many slots as it is dealt ranks, and drops those that get none. */
void hosts_fit(struct hosts *hosts, int ranks, enum placement placement);

/* Adds the name of each rank's host. There must be slots enough. */
void hosts_deal(const struct hosts *hosts, int ranks, enum placement placement, struct words *names);

bool host_is_local(const char *name);

bool hosts_have_ipv6(const struct hosts *hosts);

/* True for NULL. */
bool hosts_are_local(const struct hosts *hosts);
