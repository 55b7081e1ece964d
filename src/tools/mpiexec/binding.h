/* Which processors each rank of the first job gets. */
#pragma once

#include <hwloc.h>
#include <sched.h>

/* Shares out the processors that mpiexec itself may use, as `plan` asks. */
void binding_choose(int size);

/* NULL for a rank that is not bound. */
const cpu_set_t *binding_of(int rank);

hwloc_topology_t binding_topology(void);
int binding_processor_count(void);
int binding_core_count(void);

/* How many of a kind of hardware, such as "socket", mpiexec may use. */
int binding_count(const char *kind);
