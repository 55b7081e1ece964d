/* Which processors each rank of the first job gets. */
#pragma once

#include <hwloc.h>
#include <sched.h>
#include <stdbool.h>

/* Refuses a kind of hardware that does not exist, once for all hosts. */
void binding_check(void);

/* Whether this is a list of cores as a rank file has them. */
bool binding_can_read(const char *cores);

/* Shares out the processors that mpiexec itself may use, as `plan` asks. */
void binding_choose(int size);

/* Whether so many ranks have to share processors, with each other or with another job. */
bool binding_is_crowded(int ranks);

/* NULL for a rank that is not bound. */
const cpu_set_t *binding_of(int rank);

/* Binds this process as mpiexec would the rank at `position` of `size` on this host. Reports call it `rank`. */
void binding_take(int position, int size, int rank);

/* Whether --bind-to none was given. */
bool binding_is_declined(void);

/* The cores that the user wants for each rank, by an option or by OMP_NUM_THREADS. */
int binding_cores_asked(void);

hwloc_topology_t binding_topology(void);
int binding_processor_count(void);
int binding_core_count(void);

/* How many of a kind of hardware, such as "socket", mpiexec may use. */
int binding_count(const char *kind);
