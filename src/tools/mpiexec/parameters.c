#include "tools/mpiexec/parameters.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "tools/mpiexec/plan.h"

#include <fnmatch.h>
#include <string.h>

static const struct {
    const char *names, *option;
} equivalents[] = {
    {"plm_rsh_agent|plm_ssh_agent|orte_rsh_agent", "launcher-exec"},
    {"plm_rsh_args|plm_ssh_args", "launcher-exec-args"},
    {"hwloc_base_binding_policy|hwloc_default_binding_policy", "bind-to"},
    {"hwloc_base_cpu_set|hwloc_base_cpu_list|hwloc_default_cpu_list", "cpu-set"},
    {"hwloc_base_report_bindings", "report-bindings"},
    {"hwloc_base_use_hwthreads_as_cpus", "use-hwthread-cpus"},
    {"rmaps_base_mapping_policy|rmaps_default_mapping_policy", "map-by"},
    {"rmaps_base_ranking_policy|rmaps_default_ranking_policy", "rank-by"},
    {"rmaps_base_no_oversubscribe", "nooversubscribe"},
    {"orte_default_hostfile|prte_default_hostfile", "hostfile"},
};

/* They silence Open MPI, or ask for what is always so here. */
static const char *const harmless[] = {"*_warn_*",
                                       "*_help_aggregate",
                                       "*_verbose",
                                       "rmaps_base_oversubscribe",
                                       "mpi_yield_when_idle",
                                       "*_single_copy_mechanism"};

/* It concerns only TCP, whereas WEFT_DEVICE would also turn a job away from a faster network. */
static void take_tcp_interfaces(const char *name, const char *value)
{
    struct words names = {0};

    words_split(&names, value, ", ");

    int skipped = names.count == 2 && !strcmp(names.items[0], "lo");
    if (names.count - words_contain(&names, "lo") <= 1 && names.count && !strchr(value, '/')) {
        char *assignment = memory_format("FI_TCP_IFACE=%s", names.items[skipped]);
        words_assign(&plan.environment, assignment);
        free(assignment);
    } else {
        log_message("warning: --mca %s %s is ignored\nGive it the name of one interface.", name, value);
    }
    words_free(&names);
}

static const char *cure_for(const char *name)
{
    if (strstr(name, "_if_") || strstr(name, "_devices")) return "Choose the network device with --iface.";
    if (text_find_choice(name, "btl|pml|mtl|osc") >= 0) return "Choose the network with -x FI_PROVIDER=NAME.";
    return "It tunes a part of Open MPI. `weft-info settings` lists what Weft has.";
}

const char *parameter_take(const char *name, const char *value)
{
    for (size_t i = 0; i < COUNT_OF(equivalents); i++)
        if (text_find_choice(name, equivalents[i].names) >= 0) return equivalents[i].option;
    for (size_t i = 0; i < COUNT_OF(harmless); i++)
        if (!fnmatch(harmless[i], name, FNM_CASEFOLD)) return NULL;
    if (text_find_choice(name, "btl_tcp_if_include") == 0)
        take_tcp_interfaces(name, value);
    else
        log_message("warning: --mca %s %s is ignored\n%s", name, value, cure_for(name));
    return NULL;
}
