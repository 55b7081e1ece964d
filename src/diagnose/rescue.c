/* The ranks save as they would in MPI_Finalize, over the same tree. One that begins tells its neighbours there, who
 * begin too, and does without those that do not answer. In a rank that computes, the progress thread does the work. */
#include "diagnose/rescue.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/settings.h"
#include "base/text.h"
#include "base/tree.h"
#include "comm/session.h"
#include "core/deputy.h"
#include "diagnose/notice.h"
#include "diagnose/threads.h"
#include "runtime/protocol.h"
#include "runtime/runtime.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define TIME_TO_ANSWER (WATCH_PATIENCE + 2 * SECOND)
#define TIME_TO_SPIN (2 * MILLISECOND)
#define NAP (200 * MICROSECOND)

enum stage { STAGE_OFF, STAGE_READY, STAGE_SAVING, STAGE_SAVED };
enum attendance { UNHEARD, PRESENT, ABSENT };

static struct {
    _Atomic enum stage stage;
    atomic_int signal; /* by which the process is to end */
    void (*save)(const struct courier *, bool);
    struct comm *everyone;
    pid_t process;
    pthread_t opener;
    timer_t watchdog;
    int64_t deadline;
    enum attendance neighbours[1 + TREE_FAN];
    struct task task;
} rescue;

/* ---- Neighbours: the parent, and then the children ---- */

#define for_each_neighbour(index) for (int index = !job.rank; index <= tree_children(job.rank, job.size); index++)

static int neighbour(int index)
{
    return index ? tree_child(job.rank, index - 1) : tree_parent(job.rank);
}

static enum attendance *attendance_of(int rank)
{
    for_each_neighbour(index)
        if (neighbour(index) == rank) return &rescue.neighbours[index];
    return NULL;
}

static void tell(int rank, enum attendance word)
{
    if (!device_lost(device_first_lane(), rank)) notice_send(rank, NOTICE_RESCUE, &(int64_t){word});
}

/* A rank says that it is present, or that it has taken this one for absent. */
static void take_word(int rank, const void *word)
{
    enum attendance *attendance = attendance_of(rank);

    if (attendance && *attendance != ABSENT) *attendance = *(const int64_t *)word == PRESENT ? PRESENT : ABSENT;
    if (rescue.stage == STAGE_READY) device_defer(&rescue.task);
}

/* Unlike device_block, it keeps the lock, and so keeps the program's threads out. */
static void poll_since(int64_t start)
{
    if (device_poll()) return;
    if (clock_now() - start < TIME_TO_SPIN)
        sched_yield();
    else
        nanosleep(&(struct timespec){.tv_nsec = NAP}, NULL);
}

static void call_roll(void)
{
    int64_t start = clock_now();

    for_each_neighbour(index) tell(neighbour(index), PRESENT);
    while (device_poll() && clock_now() - start < TIME_TO_SPIN) continue;
    for_each_neighbour(index) {
        while (rescue.neighbours[index] == UNHEARD && !device_lost(device_first_lane(), neighbour(index)) &&
               clock_now() < MIN(start + TIME_TO_ANSWER, rescue.deadline))
            poll_since(start);
        if (rescue.neighbours[index] != UNHEARD) continue;
        rescue.neighbours[index] = ABSENT;
        tell(neighbour(index), ABSENT);
    }
}

/* ---- A courier that gives up. Its tag is its own, since the orderly one may be waiting further up the stack. ---- */

static bool is_out_of_reach(int rank)
{
    return *attendance_of(rank) == ABSENT || clock_now() > rescue.deadline;
}

static struct partner partner_of(int rank)
{
    return (struct partner){rescue.everyone, rank, SERVICES, CHANNEL_INTERNAL};
}

static int await(struct request *request, int rank, size_t *length)
{
    for (int64_t start = clock_now(); request_is_pending(request); poll_since(start))
        if (is_out_of_reach(rank) && !device_lost(device_first_lane(), rank))
            device_lose(rank, error_new(MPI_ERR_PROC_ABORTED, "rank %d did not answer as the job was ending", rank));

    int err = request->error;
    *length = request->bytes;
    request_free(request);
    return err;
}

static int send_to(int rank, const void *bytes, size_t length)
{
    struct partner partner = partner_of(rank);
    struct buffer data = buffer_of_bytes(bytes, (MPI_Count)length);

    if (is_out_of_reach(rank)) return MPI_ERR_PROC_ABORTED;
    return await(device_isend(&partner, &data, length > NOTICE_MINIMUM ? SEND_SYNCHRONOUS : SEND_STANDARD), rank,
                 &length);
}

static int receive_from(int rank, void *bytes, size_t capacity, size_t *length)
{
    struct partner partner = partner_of(rank);
    struct buffer data = buffer_of_bytes(bytes, (MPI_Count)capacity);

    return is_out_of_reach(rank) ? MPI_ERR_PROC_ABORTED : await(device_ireceive(&partner, &data), rank, length);
}

/* ---- Signals ---- */

/* mpiexec may name a third, which stands for SIGTERM. */
static struct ending {
    int signal;
    bool is_free;
    struct sigaction replaced;
} endings[3] = {{.signal = SIGTERM}, {.signal = SIGINT}};

static void set_watchdog(int64_t delay)
{
    timer_settime(rescue.watchdog, 0, &(struct itimerspec){.it_value = {delay / SECOND, delay % SECOND}}, NULL);
}

static void end_by(int number)
{
    for (const struct ending *ending = endings; ending < endings + COUNT_OF(endings); ending++)
        if (ending->is_free) sigaction(ending->signal, &ending->replaced, NULL);
    kill(getpid(), number);
}

static void take_signal(int number, siginfo_t *details, void *context)
{
    int saved_errno = errno, none = 0;
    bool is_first = atomic_compare_exchange_strong(&rescue.signal, &none, number == SIGINT ? SIGINT : SIGTERM);
    enum stage stage = rescue.stage;

    if (getpid() != rescue.process || details->si_code == SI_TIMER || stage == STAGE_SAVED) {
        end_by(rescue.signal);
    } else if (is_first && stage == STAGE_READY) {
        set_watchdog(TIME_TO_ANSWER);
        runtime_announce_ending();
    }
    errno = saved_errno;
}

/* A program that handles or ignores a signal has its own plan. libfabric's handlers, which only clean up, run last. */
void rescue_note_signals(void)
{
    if (!settings.profile && !*settings.trace) return;
    if (getenv(VARIABLE_TERM_SIGNAL)) text_parse_number(getenv(VARIABLE_TERM_SIGNAL), &endings[2].signal);
    for (struct ending *ending = endings; ending < endings + COUNT_OF(endings) && !rescue.process; ending++)
        ending->is_free = ending->signal && !sigaction(ending->signal, NULL, &ending->replaced) &&
                          ending->replaced.sa_handler == SIG_DFL;
}

static void catch_signals(void)
{
    struct sigaction action = {.sa_sigaction = take_signal, .sa_flags = SA_SIGINFO | SA_RESTART};

    for (struct ending *ending = endings; ending < endings + COUNT_OF(endings); ending++)
        if (ending->is_free) sigaction(ending->signal, &action, &ending->replaced);
}

/* ---- Saving ---- */

static bool begin(void)
{
    enum stage ready = STAGE_READY;

    return atomic_compare_exchange_strong(&rescue.stage, &ready, STAGE_SAVING);
}

static void finish(void)
{
    rescue.stage = STAGE_SAVED;
    set_watchdog(0);
    if (rescue.signal) end_by(rescue.signal);
}

/* No rank ends before all is written, since its launcher might then kill the rest. */
static void save_early(void)
{
    const struct courier courier = {job.rank, job.size, send_to, receive_from};

    if (!settings.rescue_time || !begin()) return;
    rescue.deadline = clock_now() + settings.rescue_time;
    set_watchdog(settings.rescue_time + TIME_TO_ANSWER);
    call_roll();
    rescue.save(&courier, true);
    courier_spread(&courier, NULL, 0);
    finish();
}

static bool run_task(struct task *task)
{
    save_early();
    return true;
}

static void await_other_thread(void)
{
    int64_t start = clock_now();

    while (rescue.stage == STAGE_READY ? clock_now() < start + TIME_TO_ANSWER
                                       : rescue.stage == STAGE_SAVING && clock_now() < rescue.deadline)
        nanosleep(&(struct timespec){.tv_nsec = NAP}, NULL);
}

void rescue_now(void)
{
    if (rescue.stage == STAGE_OFF || !settings.rescue_time || getpid() != rescue.process || !sessions_open()) return;
    WITH_WHOLE_LOCK(save_early());
    if (threads_share_library) UNLOCKED(await_other_thread());
}

void rescue_from_any_thread(void)
{
    if (rescue.stage == STAGE_OFF || !settings.rescue_time || getpid() != rescue.process || !sessions_open()) return;

    bool may_use_library = threads_share_library || pthread_equal(pthread_self(), rescue.opener);
    int held = lock_switch(may_use_library ? LOCK_WHOLE : LOCK_NONE);
    if (may_use_library) {
        rescue_now();
    } else {
        runtime_announce_ending();
        await_other_thread();
    }
    lock_switch(held);
}

static void save_at_exit(int status, void *unused)
{
    rescue_from_any_thread();
}

/* A rank that waits here for the others can still be called to a rescue. */
void rescue_close(const struct courier *courier)
{
    if (rescue.stage == STAGE_OFF) return;
    courier_merge(courier, NULL, 0, 0, NULL);
    courier_spread(courier, NULL, 0);
    if (!begin()) return;
    device_undefer(&rescue.task);
    set_watchdog(0);
    rescue.save(courier, false);
    finish();
}

void rescue_stand_by(void)
{
    if (rescue.stage == STAGE_READY && settings.rescue_time) deputy_keep_watch();
}

void rescue_open(struct comm *everyone, void (*save)(const struct courier *, bool))
{
    if (!settings.profile && !*settings.trace) return;

    bool is_first = !rescue.process;
    if (is_first) {
        timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGTERM},
                     &rescue.watchdog);
        on_exit(save_at_exit, NULL);
    }
    rescue.save = save;
    rescue.everyone = everyone;
    rescue.process = getpid();
    rescue.opener = pthread_self();
    rescue.task.run = run_task;
    rescue.stage = STAGE_READY;
    notice_expect(NOTICE_RESCUE, sizeof(int64_t), take_word);
    runtime_on_ending(save_early);
    if (is_first && settings.rescue_time) catch_signals();
}
