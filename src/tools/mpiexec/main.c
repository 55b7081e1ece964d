/* mpiexec: runs a job on this host, or hands it to a launcher that reaches others. */
#include "base/text.h"
#include "tools/mpiexec/adoption.h"
#include "tools/mpiexec/allocation.h"
#include "tools/mpiexec/attachment.h"
#include "tools/mpiexec/binding.h"
#include "tools/mpiexec/debugger.h"
#include "tools/mpiexec/descriptors.h"
#include "tools/mpiexec/handover.h"
#include "tools/mpiexec/hosts.h"
#include "tools/mpiexec/map.h"
#include "tools/mpiexec/plan.h"
#include "tools/mpiexec/rank_file.h"
#include "tools/mpiexec/supervisor.h"
#include "tools/mpiexec/task.h"
#include "tools/tool.h"

#include <string.h>

/* Afterwards either the plan has hosts, or every program has its own, or there are none. */
static void gather_hosts(void)
{
    struct program *programs = plan.programs;
    int with_hosts = 0;

    for (int i = 0; i < plan.program_count; i++) with_hosts += programs[i].hosts != NULL;
    if (with_hosts == 1 && programs->hosts) {
        plan.hosts = programs->hosts;
        programs->hosts = NULL;
    } else if (with_hosts == plan.program_count) {
        plan.hosts = NULL;
    } else if (with_hosts) {
        tool_refuse("only some of the programs have a --host\nGive one to each, or use --hosts for all.");
    }
    if (!with_hosts && !plan.hosts) plan.hosts = allocation_hosts();
}

static const char *choose_launcher(void)
{
    bool is_local = hosts_are_local(plan.hosts);

    for (int i = 0; i < plan.program_count; i++) is_local &= hosts_are_local(plan.programs[i].hosts);
    if (!plan.hosts && !plan.programs->hosts) return allocation_is_elsewhere() ? "srun" : "local";
    return is_local ? "local" : allocation_is_of_slurm() ? "srun" : "ssh";
}

/* A lone program without -n gets a rank for each slot. 0 leaves it to the other launcher. */
static int default_count(const struct hosts *hosts, bool is_local)
{
    if (plan.program_count > 1) return 1;
    if (plan.ranks_per_part && !is_local) return 0;
    if (plan.ranks_per_part) return plan.ranks_per_part * binding_count(plan.spread_over);
    if (hosts) return hosts->slots;
    if (!is_local) return 0;
    return plan.ranks_per_host ? plan.ranks_per_host : MAX(allocation_tasks_here(), 1);
}

static void make_room(struct hosts *hosts, int ranks)
{
    if (plan.keeps_to_slots && ranks > hosts->slots)
        tool_refuse("the job has %d ranks, and its hosts %d slots\nAsk for fewer, or allow oversubscribing.", ranks,
                    hosts->slots);
    hosts_stretch(hosts, ranks);
}

/* --map-by says how many ranks a host gets, and --rank-by then which. */
static void order_ranks(void)
{
    if (!plan.rank_by) return;

    bool is_by_node = text_find_choice(plan.rank_by, "node") == 0;
    bool is_by_slot = text_find_choice(plan.rank_by, "slot|core|hwthread|fill") >= 0;
    if (!is_by_node && !is_by_slot) {
        if (!plan.spread_over || plan.ranks_per_part || text_find_choice(plan.rank_by, plan.spread_over) < 0)
            log_message("warning: --rank-by %s is ignored\nRank by slot or node, or use --map-by.", plan.rank_by);
        return;
    }
    if (is_by_node && plan.ranks_per_part) {
        log_message("warning: --rank-by node is ignored beside this --map-by\nUse --ppn and --map-by %s.",
                    plan.spread_over);
        return;
    }
    if (plan.hosts && plan_size()) hosts_fit(plan.hosts, plan_size(), plan.placement);
    for (struct program *program = plan.programs; program < plan.programs + plan.program_count; program++)
        if (program->hosts && program->count) hosts_fit(program->hosts, program->count, plan.placement);
    plan.placement = is_by_node ? PLACE_BY_NODE : PLACE_BY_SLOT;
    plan.numbers_within_parts = is_by_slot;
}

static void count_ranks(bool is_local)
{
    for (struct program *program = plan.programs; program < plan.programs + plan.program_count; program++) {
        struct hosts *hosts = program->hosts ? program->hosts : plan.hosts;
        if (hosts && plan.ranks_per_host) hosts_set_slots(hosts, plan.ranks_per_host);
        if (!program->count) program->count = default_count(hosts, is_local);
        if (program->hosts) make_room(program->hosts, program->count);
    }
    if (plan.hosts) make_room(plan.hosts, plan_size());
    if (plan_size() && plan.stdin_rank >= plan_size())
        tool_refuse("--stdin names rank %d in a job of %d ranks", plan.stdin_rank, plan_size());
}

static int show(void)
{
    for (int i = 0; i < plan.program_count; i++) {
        printf("%d on this host: ", plan.programs[i].count);
        words_print(&plan.programs[i].command, stdout);
    }
    return EXIT_SUCCESS;
}

static int run_here(void)
{
    if (plan_size() > MOST_LOCAL_RANKS)
        tool_refuse("%d ranks are too many for one host\nAsk for at most %d, or name more hosts.", plan_size(),
                    MOST_LOCAL_RANKS);
    plan.universe_size = plan.hosts ? plan.hosts->slots : allocation_tasks_here();
    if (!plan.universe_size) plan.universe_size = binding_core_count();
    if (plan.keeps_to_slots && !plan.programs->hosts && plan_size() > plan.universe_size)
        tool_refuse("the job has %d ranks, and this host %d slots\nAsk for fewer, or allow oversubscribing.",
                    plan_size(), plan.universe_size);
    binding_choose(plan_size());
    if (plan.show) return show();

    int status = supervise();
    attachment_close();
    return status;
}

int main(int argc, char **argv)
{
    descriptors_start();
    plan_read(argv + 1);
    if (plan.task_of) {
        order_ranks();
        task_become();
    }
    if (plan.adopts_parent) {
        adoption_detach();
        tool_exit(supervise());
    }
    gather_hosts();
    if (plan.rank_file) rank_file_read(plan.rank_file);
    if (!plan.launcher) plan.launcher = choose_launcher();
    if (!strcmp(plan.launcher, "ssh")) plan.launcher = handover_launcher_over_ssh();

    bool is_local = !strcmp(plan.launcher, "local");
    count_ranks(is_local);
    order_ranks();
    binding_check();
    debugger_prepare();
    if (plan.displays_map) map_display();
    tool_exit(is_local ? run_here() : handover());
}
