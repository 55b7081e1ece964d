/* The command line, in the standard's words and in those of Open MPI and MPICH. */
#include "base/memory.h"
#include "base/site_file.h"
#include "base/text.h"
#include "runtime/protocol.h"
#include "tools/mpiexec/hosts.h"
#include "tools/mpiexec/lines.h"
#include "tools/mpiexec/parameters.h"
#include "tools/mpiexec/plan.h"
#include "tools/mpiexec/ranges.h"
#include "tools/mpiexec/rank_output.h"
#include "tools/tool.h"

#include <limits.h>
#include <mpi.h>
#include <string.h>
#include <wordexp.h>

struct plan plan;

static struct program next_program; /* whose options are being read */
static const char *option_as_typed;

static void read_programs(char **arguments);
static void print_help(char **values);
static void take_foreign_parameter(char **values);

static _Noreturn void refuse_value(const char *value, const char *wanted)
{
    tool_refuse("%s has the bad value \"%s\"\nGive it %s.", option_as_typed, value, wanted);
}

static int positive(const char *text)
{
    int number;

    if (!text_parse_number(text, &number) || number < 1 || number > MOST_RANKS)
        refuse_value(text, "a whole number from 1 to 16777216");
    return number;
}

static bool is_among(const char *word, const char *choices)
{
    return text_find_choice(word, choices) >= 0;
}

static void set_variable(struct words *environment, const char *name, const char *value)
{
    if (!*name || *name == '=') refuse_value(name, "the name of a variable");

    char *assignment = value ? memory_format("%s=%s", name, value) : memory_format("%s", name);
    words_assign(environment, assignment);
    free(assignment);
}

static void export_variable(const char *name)
{
    if (strchr(name, '='))
        set_variable(&plan.environment, name, NULL);
    else if (getenv(name))
        set_variable(&plan.environment, name, getenv(name));
}

/* clang-format off */
static void ignore(char **values) {}
static void take_count(char **values) { next_program.count = positive(values[0]); }
static void take_directory(char **values) { next_program.directory = values[0]; }
static void take_common_directory(char **values) { plan.directory = values[0]; }
static void take_path(char **values) { next_program.path = values[0]; }
static void take_export(char **values) { export_variable(values[0]); }
static void take_common_variable(char **values) { set_variable(&plan.environment, values[0], values[1]); }
static void take_variable(char **values) { set_variable(&next_program.environment, values[0], values[1]); }
static void take_clean_environment(char **values) { plan.clean_environment = true; }
static void take_process_set(char **values) { words_split(&next_program.process_sets, values[0], ","); }
static void take_program_hosts(char **values) { hosts_add_list(&next_program.hosts, values[0]); }
static void take_hosts(char **values) { hosts_add_list(&plan.hosts, values[0]); }
static void take_host_file(char **values) { hosts_add_file(&plan.hosts, values[0]); }
static void take_rank_file(char **values) { plan.rank_file = values[0]; }
static void take_cores_of_ranks(char **values) { words_split(&plan.cores_of_ranks, values[0], "/"); }
static void take_display_map(char **values) { plan.displays_map = true; }
static void take_tools(char **values) { plan.admits_tools = true; }
static void take_stop_in_init(char **values) { plan.admits_tools = plan.waits_for_tool = true; }
static void take_ranks_per_host(char **values) { plan.ranks_per_host = positive(values[0]); }
static void take_one_per_host(char **values) { plan.ranks_per_host = 1; }
static void take_ranks_per_socket(char **values) { plan.spread_over = "socket", plan.ranks_per_part = positive(values[0]); }
static void take_by_node(char **values) { plan.placement = PLACE_BY_NODE; }
static void take_ranking(char **values) { plan.rank_by = values[0]; }
static void take_no_oversubscribing(char **values) { plan.keeps_to_slots = true; }
static void take_cores_per_rank(char **values) { plan.cores_per_rank = positive(values[0]); }
static void take_processors(char **values) { plan.processors = values[0]; }
static void take_threads_as_cores(char **values) { plan.threads_are_cores = true; }
static void take_report_bindings(char **values) { plan.report_bindings = true; }
static void take_keep_going(char **values) { plan.keep_going = true, set_variable(&plan.environment, "WEFT_KEEP_GOING", "1"); }
static void take_tag_output(char **values) { plan.tag_output = true; }
static void take_merge_output(char **values) { plan.merge_output = true; }
static void take_universe_size(char **values) { positive(values[0]), set_variable(&plan.environment, VARIABLE_UNIVERSE_SIZE, values[0]); }
static void take_memory_kinds(char **values) { set_variable(&plan.environment, VARIABLE_MEMORY_KINDS, values[0]); }
static void take_interface(char **values) { set_variable(&plan.environment, "WEFT_DEVICE", values[0]); }
static void take_remote_shell(char **values) { plan.remote_shell = values[0]; }
static void take_remote_shell_arguments(char **values) { words_add(&plan.remote_shell_arguments, values[0]); }
static void take_show(char **values) { plan.show = true; }
static void take_task_of(char **values) { plan.task_of = values[0]; }
static void take_adoption(char **values) { plan.adopts_parent = true; }
/* clang-format on */

static void take_fault_tolerance(char **values)
{
    bool is_on = true;

    if (text_find_choice(values[0], "ulfm|mpi") < 0 && !text_parse_switch(values[0], &is_on))
        refuse_value(values[0], "ulfm, or no");
    if (is_on) take_keep_going(values);
}

static void take_variable_list(char **values)
{
    struct words names = {0};

    words_split(&names, values[0], ", ");
    for (int i = 0; i < names.count; i++) export_variable(names.items[i]);
    words_free(&names);
    plan.clean_environment = true;
}

/* Open MPI's qualifiers, as in core:overload-allowed, permit what is always permitted here. MPICH's core:2 is a width.
 */
static void take_binding(char **values)
{
    static struct words parts;

    words_free(&parts);
    words_split(&parts, values[0], ": ");
    if (!parts.count) refuse_value(values[0], "none, or a kind of hardware such as core");
    plan.bind_to = parts.items[0];
    if (parts.count > 1) text_parse_number(parts.items[1], &plan.cores_per_rank);
}

static void take_place(const char *place, int ranks_each)
{
    if (is_among(place, "node") && ranks_each) {
        plan.ranks_per_host = ranks_each;
    } else if (is_among(place, "node")) {
        plan.placement = PLACE_BY_NODE;
    } else if (ranks_each || !is_among(place, "slot|core")) {
        plan.spread_over = memory_format("%s", place);
        plan.ranks_per_part = ranks_each;
        plan.threads_are_cores |= is_among(place, "hwthread");
    }
}

static void take_mapping(char **values)
{
    struct words parts = {0};
    const char *file = strcasestr(values[0], ":file=");

    if (file && !strncasecmp(values[0], "rankfile", strlen("rankfile"))) {
        plan.rank_file = memory_format("%.*s", (int)strcspn(file + strlen(":file="), ":"), file + strlen(":file="));
        return;
    }
    words_split(&parts, values[0], ":, ");
    for (int i = 0; i < parts.count; i++) {
        const char *part = parts.items[i];
        if (is_among(part, "ppr") && i + 2 < parts.count) {
            take_place(parts.items[i + 2], positive(parts.items[i + 1]));
            i += 2;
        } else if (!strncasecmp(part, "pe=", 3)) {
            plan.cores_per_rank = positive(part + 3);
        } else if (is_among(part, "hwtcpus")) {
            plan.threads_are_cores = true;
        } else if (is_among(part, "slot|node|hwthread|core|l1cache|l2cache|l3cache|numa|socket|package")) {
            take_place(part, 0);
        } else if (is_among(part, "nooversubscribe")) {
            plan.keeps_to_slots = true;
        } else if (is_among(part, "span")) {
            log_message("warning: the span in %s %s is ignored\nUse --ppn to put as many ranks on each host.",
                        option_as_typed, values[0]);
        } else if (!is_among(part, "oversubscribe|corecpus")) {
            refuse_value(values[0], "slot, node, core, numa, socket or ppr:N:PLACE, and perhaps :PE=N");
        }
    }
    words_free(&parts);
}

static void take_timeout(char **values)
{
    if (!text_parse_duration(values[0], &plan.timeout)) refuse_value(values[0], "a time such as 90, 500ms or 10m");
}

static void take_displays(char **values)
{
    struct words displays = {0};

    words_split(&displays, values[0], ", ");
    for (int i = 0; i < displays.count; i++) {
        if (!is_among(displays.items[i], "map|bind|bindings")) refuse_value(values[0], "map, bind or both");
        *(is_among(displays.items[i], "map") ? &plan.displays_map : &plan.report_bindings) = true;
    }
    words_free(&displays);
}

static char *output_pattern(const char *pattern)
{
    if (!rank_output_is_pattern(pattern)) refuse_value(pattern, "a path with %r for the rank, and perhaps %h or %%");
    return rank_output_anchor(pattern, false);
}

static void take_output_pattern(char **values)
{
    plan.output_pattern = output_pattern(values[0]);
}

static void take_error_pattern(char **values)
{
    plan.error_pattern = output_pattern(values[0]);
}

static void name_output_files(const char *path, const char *before_rank)
{
    if (!*path) refuse_value(path, "a path");

    char *start = rank_output_anchor(path, true);
    plan.output_pattern = memory_format("%s%s.%%r.out", start, before_rank);
    plan.error_pattern = memory_format("%s%s.%%r.err", start, before_rank);
    free(start);
}

static void take_output_directory(char **values)
{
    name_output_files(values[0], "/rank");
}

static void take_debugged_ranks(char **values)
{
    if (ranges_highest(plan.debugged_ranks = values[0]) == RANGES_BAD)
        refuse_value(values[0], "ranks such as 3, 0-2,5 or all");
}

/* Says whether the text was quoted as for a shell. */
static bool add_shell_words(struct words *words, const char *text)
{
    wordexp_t expanded;

    if (wordexp(text, &expanded, WRDE_NOCMD)) return false;
    words_add_all(words, expanded.we_wordv);
    wordfree(&expanded);
    return true;
}

static void take_debugger(char **values)
{
    if (!add_shell_words(&plan.debugger, values[0]) || !plan.debugger.count)
        refuse_value(values[0], "a command, quoted as for a shell");
}

static void take_output_styles(char **values)
{
    struct words styles = {0};

    words_split(&styles, values[0], ",");
    for (int i = 0; i < styles.count; i++) {
        char *path = styles.items[i], *style = strsep(&path, "=");
        if (path && is_among(style, "dir|directory|file"))
            name_output_files(strsep(&path, ":"), is_among(style, "file") ? "" : "/rank");
        else if (is_among(style, "tag|rank"))
            plan.tag_output = true;
        else if (is_among(style, "merge|merge-stderr-to-stdout"))
            plan.merge_output = true;
        else
            refuse_value(values[0], "tag, merge, dir=DIR or file=NAME");
    }
    words_free(&styles);
}

static void take_stdin_rank(char **values)
{
    plan.has_stdin_rank = true;
    if (is_among(values[0], "none"))
        plan.stdin_rank = STDIN_NONE;
    else if (!text_parse_number(values[0], &plan.stdin_rank))
        refuse_value(values[0], "a rank, or none");
}

static void take_errhandler(char **values)
{
    static const char *const names[] = {"mpi_errors_are_fatal", "mpi_errors_abort", "mpi_errors_return"};

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (!is_among(values[0], names[i])) continue;
        set_variable(&plan.environment, VARIABLE_ERRHANDLER, names[i]);
        return;
    }
    refuse_value(values[0], "mpi_errors_are_fatal, mpi_errors_abort or mpi_errors_return");
}

static void take_launcher(char **values)
{
    if (is_among(values[0], "srun|slurm"))
        plan.launcher = "srun";
    else if (is_among(values[0], "prterun"))
        plan.launcher = "prterun";
    else if (is_among(values[0], "hydra|mpiexec.hydra"))
        plan.launcher = "hydra";
    else if (is_among(values[0], "ssh|rsh"))
        plan.launcher = "ssh";
    else if (is_among(values[0], "local|fork"))
        plan.launcher = "local";
    else
        refuse_value(values[0], "srun, prterun, hydra or local");
}

static void take_prterun_parameter(char **values)
{
    words_add_all(&plan.prterun_options, (char *[]){"--prtemca", values[0], values[1], NULL});
}

/* The words stay allocated, since the plan points into them. */
static void take_line_of_program(char *line, const char *place, void *unused)
{
    static struct words kept;
    int first = kept.count;

    if (line[strspn(line, " \t")] == '#') return;
    if (!add_shell_words(&kept, line))
        tool_refuse("%s: cannot split this line into words\nQuote it as for a shell.", place);
    if (kept.count > first) read_programs(kept.items + first);
}

static void take_file_of_programs(char **values)
{
    static bool is_reading;

    if (is_reading) tool_refuse("a file of programs cannot name another, as %s", values[0]);
    is_reading = true;
    lines_read(values[0], "file of programs", take_line_of_program, NULL);
    is_reading = false;
}

static void print_version(char **values)
{
    printf("mpiexec (Weft) %s\n", WEFT_VERSION);
    tool_exit(EXIT_SUCCESS);
}

static const struct option {
    const char *spellings, *values;
    void (*take)(char **values);
    const char *help;
} options[] = {
#define OPTION(...) {__VA_ARGS__},
#include "tools/mpiexec/options.def"
#undef OPTION
};

static void print_help(char **values)
{
    puts("usage: mpiexec [OPTION...] PROGRAM [ARGUMENT...] [: [OPTION...] PROGRAM [ARGUMENT...]]...\n\n"
         "Runs an MPI job on this host, or hands it to srun or prterun when it needs others.\n");
    for (const struct option *option = options; option < options + COUNT_OF(options); option++) {
        if (!option->help) continue;
        int length = (int)strcspn(option->spellings, "|");
        int width = printf("  %s%.*s %s", length > 1 ? "--" : "-", length, option->spellings, option->values);
        printf("%*s%s\n", 30 - width, "", option->help);
    }
    tool_exit(EXIT_SUCCESS);
}

static const char *without_negation(const char *name)
{
    return strncasecmp(name, "no", 2) != 0 ? name : name + 2 + (name[2] == '-');
}

/* How far a spelling is from what was typed, if it may have been meant. An option's opposite never was. */
static int distance_if_near(const char *spelling, const char *name)
{
    int distance = text_distance(spelling, name), length = (int)strlen(name);
    bool is_opposite = text_distance(without_negation(spelling), name) < distance - 1 ||
                       text_distance(spelling, without_negation(name)) < distance - 1;

    return !is_opposite && distance <= (length > 6 ? 2 : length > 3 ? 1 : -1) ? distance : INT_MAX;
}

/* Case matters, since -n and -N differ. */
static const struct option *find_option(const char *name)
{
    const struct option *found = NULL;
    char nearest[64] = "help";
    int least_distance = INT_MAX;

    for (size_t i = 0; i < COUNT_OF(options) && !found; i++) {
        struct words spellings = {0};
        words_split(&spellings, options[i].spellings, "|");
        for (char **spelling = spellings.items; *spelling; spelling++) {
            if (!strcmp(*spelling, name)) found = &options[i];
            if (distance_if_near(*spelling, name) >= least_distance) continue;
            least_distance = distance_if_near(*spelling, name);
            snprintf(nearest, sizeof nearest, "%s", *spelling);
        }
        words_free(&spellings);
    }
    if (!found) tool_refuse("mpiexec has no option %s\nTry --%s.", option_as_typed, nearest);
    return found;
}

static void take_foreign_parameter(char **values)
{
    char *joined_value = strchr(values[0], '='), *value = joined_value ? joined_value + 1 : values[1];
    char *name = memory_format("%.*s", (int)strcspn(values[0], "="), values[0]);
    const char *equivalent = parameter_take(name, value);
    const struct option *option = equivalent ? find_option(equivalent) : NULL;
    bool is_on = true;

    if (option && !*option->values && !text_parse_switch(value, &is_on)) refuse_value(value, "1 or 0");
    if (option && is_on) option->take(&value);
    free(name);
}

/* Takes the option that `arguments` starts with, as -n 4, --n=4 or -n4, and returns what follows it. */
static char **read_option(char **arguments)
{
    option_as_typed = *arguments++;

    char *text = (char *)option_as_typed + (option_as_typed[1] == '-' ? 2 : 1);
    size_t length = strcspn(text, text[0] == 'n' ? "=0123456789" : "=");
    char *name = memory_format("%.*s", (int)length, text), *values[2] = {0};
    const struct option *option = find_option(name);
    int wanted = !*option->values ? 0 : strchr(option->values, ' ') ? 2 : 1, count = 0;

    free(name);
    if (text[length] && !wanted) tool_refuse("%s takes no value", option_as_typed);
    if (text[length]) values[count++] = text + length + (text[length] == '=');
    while (count < wanted && !(count && strchr(values[0], '='))) { /* NAME=VALUE stands for NAME VALUE */
        if (!*arguments) tool_refuse("%s must be followed by %s", option_as_typed, option->values);
        values[count++] = *arguments++;
    }
    option->take(values);
    return arguments;
}

static void read_programs(char **arguments)
{
    while (*arguments) {
        while (*arguments && **arguments == '-' && strcmp(*arguments, "--") != 0) arguments = read_option(arguments);
        if (*arguments && !strcmp(*arguments, "--")) arguments++;
        for (; *arguments && strcmp(*arguments, plan.task_of ? TASK_SEPARATOR : ":") != 0; arguments++)
            words_add(&next_program.command, *arguments);
        if (*arguments) arguments++;
        if (!next_program.command.count) continue;

        plan.programs = memory_resize(plan.programs, plan.program_count + 1, sizeof next_program);
        plan.programs[plan.program_count++] = next_program;
        next_program = (struct program){0};
    }
}

void plan_read(char **arguments)
{
    char *timeout = getenv(option_as_typed = "MPIEXEC_TIMEOUT");

    if (timeout && *timeout) take_timeout(&timeout);
    read_programs(arguments);
    if (plan.adopts_parent)
        plan.timeout = 0;
    else if (!plan.program_count || next_program.count)
        tool_refuse("mpiexec has no program to run\nUse it as in `mpiexec -n 4 ./program`, or try --help.");
}

int plan_size(void)
{
    int size = 0;

    for (int i = 0; i < plan.program_count; i++)
        if ((size += plan.programs[i].count) > MOST_RANKS)
            tool_refuse("a job cannot have more than %d ranks", MOST_RANKS);
    return size;
}

bool plan_keeps_records(void)
{
    const char *profile = plan_variable("WEFT_PROFILE"), *trace = plan_variable("WEFT_TRACE");
    bool is_on;

    return (profile && text_parse_switch(profile, &is_on) && is_on) || (trace && *trace);
}

const char *plan_variable(const char *name)
{
    const char *given = words_value(&plan.environment, name);

    if (!given && !plan.clean_environment) given = getenv(name);
    return given || !site_line_of(name) ? given : site_line_of(name)->value;
}
