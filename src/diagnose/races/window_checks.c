/* Follows the epochs and phases of windows, for the checks of races.h. */
#include "diagnose/races/window_checks.h"

#include "base/error.h"
#include "base/memory.h"
#include "diagnose/checks/finding.h"
#include "diagnose/races/races.h"
#include "diagnose/threads.h"
#include "rma/epoch.h"
#include "runtime/runtime.h"

struct exchanges race_exchanges;

static struct list all_checks = LIST_INITIALIZER(all_checks);

/* The program can then put ranks in order with loads and stores, which no call shows. */
static bool shares_memory;

/* The call has been counted as hearing or telling, as far as it is. */
static _Thread_local bool call_is_counted;

static struct step_taken this_step(void)
{
    return (struct step_taken){current_call->name, site_of_caller()};
}

static void count_exchange(void)
{
    race_exchanges.hearings++;
    race_exchanges.tellings++;
    call_is_counted = true;
}

static bool has_heard_nothing_since(uint64_t hearings)
{
    return hearings == race_exchanges.hearings && !shares_memory;
}

/* ---- Phases ---- */

/* The accesses that are still open belong to the next phase too. */
static void end_phase(struct window_checks *checks)
{
    for (int i = 0; i < checks->completed.count; i++)
        if (checks->completed.items[i].tellings == race_exchanges.tellings && !shares_memory)
            checks->completed.items[i].order |= TOLD_NOTHING_AFTER;
    for (int i = 0; i < checks->open.count; i++) {
        struct access access = checks->open.items[i];

        access.order |= ENDS_LATER;
        accesses_add(&checks->completed, &access);
        checks->open.items[i].order = BEGAN_EARLIER;
    }
    logs_send(checks, LOG_LOCKS, &checks->completed);
    checks->phase++;
}

/* Once all ranks have ended the last one. */
static void begin_phase(struct window_checks *checks)
{
    target_judge(checks, LOG_LOCKS);
    checks->hearings_at_phase = race_exchanges.hearings;
    checks->locked_first = MPI_PROC_NULL;
}

/* Threads are put in order by means that MPI does not see, so they log nothing under locks, and do not wait here. */
void window_checks_see_collective(const struct collective *collective)
{
    const struct comm *comm = collective->comm;

    if (collective->kind != COLL_BARRIER || collective->form != FORM_BLOCKING || comm_is_inter(comm)) return;
    list_for_each(link, &all_checks) {
        struct window_checks *checks = CONTAINER_OF(link, struct window_checks, link);
        const struct window *window = checks->window;

        if (window->size > comm->size ||
            (window->comm->local != comm->local && group_overlap(window->comm->local, comm->local) < window->size))
            continue;
        checks->is_at_barrier = true;
        end_phase(checks);
        logs_await_acknowledgements(checks);
    }
}

static bool is_local(const char *call)
{
    static const char *const beginnings[] = {"MPI_Comm_rank", "MPI_Comm_size",   "MPI_Comm_group", "MPI_Group_",
                                             "MPI_Type_",     "MPI_Get_address", "MPI_Info_"};

    for (size_t i = 0; i < COUNT_OF(beginnings); i++)
        if (!strncmp(call, beginnings[i], strlen(beginnings[i]))) return true;
    return false;
}

void window_checks_conclude(const struct call *call)
{
    if (list_is_empty(&all_checks)) return;
    if (!call_is_counted && !is_local(call->name)) count_exchange();
    call_is_counted = false;
    if (strcmp(call->name, "MPI_Barrier") != 0) return;
    list_for_each(link, &all_checks) {
        struct window_checks *checks = CONTAINER_OF(link, struct window_checks, link);

        if (checks->is_at_barrier) begin_phase(checks);
        checks->is_at_barrier = false;
    }
}

void window_checks_see_sharing(void)
{
    shares_memory = true;
}

/* ---- The life of a window ---- */

static void destroy_checks(struct object *object)
{
    struct window_checks *checks = (struct window_checks *)object;

    origin_complete(checks->window, NULL, NULL);
    exposure_drop(&checks->exposure);
    while (!list_is_empty(&checks->logs)) free(CONTAINER_OF(list_pop(&checks->logs), struct received_log, link));
    list_remove(&checks->link);
    free(checks->active.items);
    free(checks->open.items);
    free(checks->completed.items);
    free(checks->memory);
    free(checks);
}

struct window_checks *checks_of(struct window *window)
{
    if (window->checks) return window->checks;

    struct window_checks *checks = window->checks = NEW(struct window_checks);
    object_init(&checks->object, OBJECT_INTERNAL, destroy_checks);
    checks->window = window;
    list_init(&checks->logs);
    list_init(&checks->link);
    return checks;
}

void window_checks_expect(void)
{
    logs_open();
}

void window_checks_open(struct window *window)
{
    if (comm_has_strangers(window->comm)) return;

    struct window_checks *checks = checks_of(window);
    window_close_short_ways(window);
    list_append(&all_checks, &checks->link);
    shares_memory |= window->flavor == MPI_WIN_FLAVOR_SHARED;
    if (window->flavor == MPI_WIN_FLAVOR_CREATE) checks->memory = window_memory_note(window, this_step());
    count_exchange();
    begin_phase(checks);
}

/* Many programs free the memory just before its window. That harms only a passive target, which cannot know that the
 * others have finished. */
int checked_free(struct window *window)
{
    struct window_checks *checks = window->checks;

    if (!window->loss) {
        end_phase(checks);
        logs_await_acknowledgements(checks);

        bool has_had_locks = window_roll_call(window, ROLL_FREE | (checks->has_used_locks ? ROLL_BUSY : 0)) & ROLL_BUSY;
        window_memory_check(checks->memory, has_had_locks && !checks->was_exposed);
        target_judge(checks, LOG_LOCKS);
    }
    return window_free(window);
}

/* Says of an epoch that is still open where the program last used it. */
int checked_prepare_to_free(struct window *window)
{
    const struct step_taken *step = &window->checks->last_step;

    window_memory_look(window->checks->memory);

    int err = window_prepare_to_free(window);
    if (error_class_of(err) != MPI_ERR_RMA_SYNC || !step->call) return err;

    char *context = memory_format("after %s", finding_place(step->call, step->site));
    err = error_add_context(err, context);
    free(context);
    return err;
}

/* ---- Operations ---- */

/* What changes in a result buffer after this is the program's doing. Errors stay for the call that completes it. */
static int await_results(struct target *target)
{
    await_tally(target, &target->transfers, 0);
    return target->dialogue ? dialogue_await_answers(target) : MPI_SUCCESS;
}

/* The end of a request is not followed here, so its access counts as complete at once. That can only hide a race. */
static void log_under_lock(struct window_checks *checks, const struct operation *operation, bool is_complete)
{
    const struct target *target = operation->target;

    if (!checks->locked_step.call) checks->locked_step = checks->last_step;
    checks->has_used_locks |= target != checks->window->self;
    checks->has_fetched |= operation->result.type != NULL;
    if (threads_share_library || target->hold == HOLD_EXCLUSIVE) return;
    log_operation(is_complete ? &checks->completed : &checks->open, operation, checks->last_step,
                  has_heard_nothing_since(checks->hearings_at_phase) ? HEARD_NOTHING_BEFORE : 0);
}

int checked_perform(struct operation *operation, MPI_Aint displacement)
{
    struct window *window = operation->target->window;
    struct window_checks *checks = window->checks;
    const struct request *request = operation->request;
    bool fetches = operation->result.type;
    int err = window_perform(operation, displacement);

    if (err || !operation->bytes || (fetches && await_results(operation->target))) return err;
    call_is_counted = true;
    race_exchanges.tellings += operation->source.type != NULL;
    checks->last_step = this_step();
    origin_add(operation, checks->last_step, request);

    bool is_first = window->epoch == EPOCH_FENCE && has_heard_nothing_since(checks->hearings_at_fence);
    if (window->epoch > EPOCH_START)
        log_under_lock(checks, operation, request);
    else
        log_operation(&checks->active, operation, checks->last_step,
                      (request && fetches ? 0 : ENDS_LATER) | (is_first ? HEARD_NOTHING_BEFORE : 0));
    return MPI_SUCCESS;
}

int window_checks_report_request(struct request *request, MPI_Status *status)
{
    origin_complete_request(request, request->error ? NULL : current_call->name);
    return MPI_SUCCESS;
}

int window_checks_forget_request(struct request *request)
{
    origin_complete_request(request, NULL);
    return MPI_SUCCESS;
}

/* ---- Passive targets ---- */

/* A lock tells what those did who have held it. That matters to all but the operations under that lock itself. */
void window_checks_see_lock(struct window *window, const struct target *target)
{
    struct window_checks *checks = window->checks;
    int rank = target ? target->rank : MPI_ANY_SOURCE;
    bool is_first = checks->locked_first == MPI_PROC_NULL || checks->locked_first == rank;

    if (is_first && checks->hearings_at_phase == race_exchanges.hearings) checks->hearings_at_phase++;
    race_exchanges.hearings++;
    call_is_counted = true;
    checks->locked_first = rank;
    checks->last_step = this_step();
}

void window_checks_see_flush(struct window *window, const struct target *target, bool locally)
{
    struct window_checks *checks = window->checks;
    int still_open = 0;

    if (window->epoch <= EPOCH_START) return;
    origin_complete(window, target, current_call->name);
    for (int i = 0; i < checks->open.count; i++) {
        struct access access = checks->open.items[i];

        access.tellings = race_exchanges.tellings;
        if ((target && access.target != target->rank) || (locally && !access.fetches))
            checks->open.items[still_open++] = access;
        else
            accesses_add(&checks->completed, &access);
    }
    checks->open.count = still_open;
    checks->open.is_cut &= still_open > 0;
    race_exchanges.hearings += checks->has_fetched;
    checks->has_fetched &= target != NULL;
    call_is_counted = true;
}

void window_checks_see_unlock(struct window *window, const struct target *target)
{
    window_checks_see_flush(window, target, false);
    race_exchanges.tellings += target && target->hold == HOLD_EXCLUSIVE;
}

/* ---- Active targets ---- */

static void report_lock_between_fences(const struct window_checks *checks)
{
    if (!finding_is_new(FINDING_RACE, (uintptr_t)checks->idle_fence.site)) return;
    finding_report("rank %d locks a window inside an epoch of fences\n%s is under a lock, between %s and %s\n"
                   "Drop the lock. If the fences are only barriers, give the first MPI_MODE_NOSUCCEED.",
                   job.rank, finding_place(checks->locked_step.call, checks->locked_step.site),
                   finding_place(checks->idle_fence.call, checks->idle_fence.site),
                   finding_place(current_call->name, site_of_caller()));
}

/* The last barrier keeps the operations of the next epoch away while the targets look at their memory. */
int checked_fence(struct window *window, int assertions)
{
    struct window_checks *checks = window->checks;
    int err = window_check_fence(window, assertions);

    if (err) return err;
    window_memory_check(checks->memory, true);
    origin_complete(window, NULL, current_call->name);
    if (checks->idle_fence.call && checks->locked_step.call && !(assertions & MPI_MODE_NOPRECEDE))
        report_lock_between_fences(checks);
    logs_send(checks, LOG_FENCE, &checks->active);
    end_phase(checks);
    logs_await_acknowledgements(checks);

    bool was_idle = !(window_roll_call(window, ROLL_FENCE | (window->open.count ? ROLL_BUSY : 0)) & ROLL_BUSY);
    err = window_fence(window, assertions);
    if (err) return err;
    target_judge(checks, LOG_FENCE);
    count_exchange();
    begin_phase(checks);
    checks->was_exposed = true;
    checks->hearings_at_fence = race_exchanges.hearings;
    checks->idle_fence = checks->locked_step = (struct step_taken){0};
    if (!(assertions & MPI_MODE_NOSUCCEED)) exposure_begin(checks, this_step());
    if (was_idle) checks->idle_fence = checks->exposure.opening;
    return window_barrier(window);
}

/* The snapshot must be taken before any origin is let in. */
int checked_post(struct window *window, const struct group *group, int assertions)
{
    struct window_checks *checks = window->checks;

    window_memory_check(checks->memory, true);
    count_exchange();
    if (!window->exposed) exposure_begin(checks, this_step());

    int err = window_post(window, group, assertions);
    if (err) return err;
    checks->was_exposed = true;
    checks->exposure.origins = group->size;
    checks->last_step = this_step();
    return MPI_SUCCESS;
}

int checked_start(struct window *window, const struct group *group, int assertions)
{
    int err = window_start(window, group, assertions);

    race_exchanges.hearings++;
    call_is_counted = true;
    if (!err) window->checks->last_step = this_step();
    return err;
}

int checked_complete(struct window *window)
{
    if (window->epoch == EPOCH_START) {
        origin_complete(window, NULL, current_call->name);
        logs_send_to_exposed(window->checks);
    }
    return window_complete(window);
}

static void end_exposure(struct window_checks *checks)
{
    logs_await_from_origins(checks);
    if (!checks->window->loss) target_judge(checks, LOG_EXPOSURE);
}

int checked_wait(struct window *window)
{
    window_memory_check(window->checks->memory, true);

    int err = window_wait(window);
    if (!err) end_exposure(window->checks);
    return err;
}

int checked_test(struct window *window, int *done)
{
    int err = window_test(window, done);

    if (!err && *done) end_exposure(window->checks);
    return err;
}
