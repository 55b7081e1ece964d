/* Handing a job to a launcher that reaches other hosts. */
#pragma once

#include "tools/mpiexec/plan.h"

#define HYDRA "mpiexec.hydra"

/* prterun, or Hydra where only that is in PATH. */
const char *handover_launcher_over_ssh(void);

/* Returns mpiexec's exit status, unless mpiexec has become the launcher. */
int handover(void);

/* ---- The command of each launcher, and what they share ---- */

void srun_add_command(struct words *command);
void prterun_add_command(struct words *command);
void hydra_add_command(struct words *command);

#define ADD(command, ...) words_add_all(command, (char *[]){__VA_ARGS__, NULL})

void handover_refuse_if(bool given, const char *option);
void handover_refuse_what_needs_prterun(void);

/* It is empty if the plan names no hosts. */
struct words handover_hosts_of_ranks(void);

/* Adds the option, and a list such as "a:2,b:1". */
void handover_add_hosts(struct words *command, const char *option, const struct hosts *hosts);

/* Adds the option, and a file that the launcher inherits: with a line such as "a:2" for each host, or with these. */
void handover_add_host_file(struct words *command, const char *option, const struct hosts *hosts,
                            const char *before_slots);
void handover_add_file(struct words *command, const char *option, char *const *lines, int count);

/* Gives the ranks the layout of the hosts, if that is regular. */
void handover_tell_node_map(void);
