/* What the command line asks for. */
#pragma once

#include "base/words.h"
#include "tools/mpiexec/hosts.h"

#include <stdbool.h>
#include <stdint.h>

/* One of the parts between colons. */
struct program {
    struct words command;
    int count; /* of ranks; 0 until it is known */
    struct words environment, process_sets;
    const char *directory, *path;
    struct hosts *hosts; /* of this program alone */
};

/* Divides the programs of --task-of, since srun takes a lone colon for its own. */
#define TASK_SEPARATOR "--next-program"

enum { STDIN_NONE = -1 };

struct plan {
    struct program *programs;
    int program_count;
    struct words environment; /* for all programs */
    bool clean_environment;   /* ranks get only the variables that are named */
    const char *directory;

    struct hosts *hosts;
    int ranks_per_host; /* 0 if not given, like the other numbers */
    enum placement placement;
    const char *rank_by;
    bool keeps_to_slots;
    int universe_size;
    const char *rank_file;
    struct words hosts_of_ranks, cores_of_ranks; /* as that says. The second repeats, if it is shorter. */
    bool displays_map;

    const char *bind_to, *spread_over; /* kinds of hardware */
    int ranks_per_part;                /* of each of `spread_over` */
    bool numbers_within_parts;         /* the ranks of each of `spread_over` are consecutive */
    int cores_per_rank;
    const char *processors;
    bool threads_are_cores, report_bindings;

    int64_t timeout;
    int stdin_rank;
    bool has_stdin_rank, tag_output, merge_output, keep_going;
    char *output_pattern, *error_pattern;

    const char *debugged_ranks;
    struct words debugger;
    bool admits_tools, waits_for_tool;

    const char *launcher, *remote_shell;
    struct words remote_shell_arguments, prterun_options;
    bool show;
    const char *task_of; /* the launcher that has started this mpiexec as one rank */
    bool adopts_parent;
};

extern struct plan plan;

/* Fills in `plan`, or explains and exits. */
void plan_read(char **arguments);

int plan_size(void);

/* Whether the ranks have a profile or a trace to save. */
bool plan_keeps_records(void);

/* The value that all ranks get for a variable, or NULL. */
const char *plan_variable(const char *name);
