/* Turns the parts of diagnosis on as the library opens, hands them the engine's events, and lets them speak at the end.
 */
#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/settings.h"
#include "base/text.h"
#include "core/lifecycle.h"
#include "core/status.h"
#include "diagnose/checks/check.h"
#include "diagnose/checks/finding.h"
#include "diagnose/debug.h"
#include "diagnose/hangs/deadlock.h"
#include "diagnose/hangs/outside.h"
#include "diagnose/hangs/survey.h"
#include "diagnose/notice.h"
#include "diagnose/profile.h"
#include "diagnose/races/window_checks.h"
#include "diagnose/rescue.h"
#include "diagnose/trace.h"
#include "diagnose/volume.h"
#include "runtime/runtime.h"

#include <signal.h>

/* ---- Events ---- */

static void watch_wait(struct waiter *waiter)
{
    int64_t now = clock_now();

    survey_watch(waiter);
    held_sends_expire(now);
    deadlock_watch(waiter, now);
}

/* Windows and files send on communicators of their own. */
static bool is_programs(const struct partner *partner)
{
    return partner->channel == CHANNEL_USER && !partner->comm->errors_to;
}

static bool see_send(const struct request *send, int process)
{
    if (send->partner.channel != CHANNEL_USER) return false;
    if (settings.check) messages_check_send(send, process);
    if (!is_programs(&send->partner)) return false;
    if (call_in_view()) current_call->bytes += buffer_size(&send->data);
    trace_send(send, process);
    return settings.check && held_sends_admit(send);
}

static void see_receive(struct request *receive)
{
    const struct call *call = is_programs(&receive->partner) ? call_in_view() : NULL;

    receive->mark = call ? call->procedure + 1 : 0;
    if (call && settings.check) handles_check_receive(call);
    profile_see_receive(receive, is_programs(&receive->partner));
    debug_receive(receive);
}

static void see_arrival(const struct incoming *message)
{
    if (settings.check && message->channel == CHANNEL_USER) messages_count_arrival(message->process);
    profile_see_arrival(message);
}

static void see_match(const struct request *receive, const struct incoming *message)
{
    debug_match(message);
    profile_see_match(receive, message);
    if (settings.check && message->channel == CHANNEL_USER) messages_check_match(receive, message);
    if (!is_programs(&receive->partner)) return;
    trace_match(message);
    if (call_in_view() && current_call->procedure + 1 == receive->mark) current_call->bytes += message->bytes;
}

static const struct message_observer observer = {see_send,  see_receive,     see_arrival,
                                                 see_match, messages_forget, debug_packet};

/* The profile alone must leave the fast paths open, and be quick. */
static void see_receive_for_profile(struct request *receive)
{
    profile_see_receive(receive, is_programs(&receive->partner));
}

static const struct message_observer bystander = {
    .receiving = see_receive_for_profile, .arrived = profile_see_arrival, .matched = profile_see_match};

static int see_collective(const struct collective *collective)
{
    struct call *call = call_in_view();
    bool is_users = call && call->is_collective;

    if (is_users) {
        call->is_collective = false;
        if (collective->form != FORM_PERSISTENT) call->bytes = volume_of(collective);
    }
    if (settings.check && is_users) collective_buffers_check(call, collective);
    if (settings.check && is_users) window_checks_see_collective(collective);
    profile_see_collective(collective);
    if (settings.check) collectives_check(collective, is_users);
    return MPI_SUCCESS;
}

/* ---- The signal ---- */

static void request_report(int signal)
{
    runtime_request_report();
}

static int catch_report_signal(void)
{
    static const int signals[] = {SIGUSR1, SIGUSR2, SIGQUIT, SIGHUP};
    char *text = text_trimmed(settings.report_signal);
    const char *name = strncasecmp(text, "SIG", 3) ? text : text + 3;
    int choice = text_find_choice(name, "usr1|usr2|quit|hup"), number = 0, err = MPI_SUCCESS;

    for (size_t i = 0; i < COUNT_OF(signals); i++)
        if (text_parse_number(text, &number) && number == signals[i]) choice = (int)i;
    if (choice >= 0)
        sigaction(signals[choice], &(struct sigaction){.sa_handler = request_report, .sa_flags = SA_RESTART}, NULL);
    else if (*text)
        err = error_new(MPI_ERR_ARG, "WEFT_REPORT_SIGNAL is \"%.100s\"\nUse USR1, USR2, QUIT or HUP.", text);
    free(text);
    return err;
}

/* ---- Opening and closing ---- */

static struct comm *job_comm;

static struct partner courier_partner(int rank)
{
    return (struct partner){job_comm, rank, SERVICE_DIAGNOSIS, CHANNEL_INTERNAL};
}

static int courier_send(int to, const void *bytes, size_t length)
{
    struct partner partner = courier_partner(to);
    struct buffer data = buffer_of_bytes(bytes, (MPI_Count)length);

    return device_send(&partner, &data, length > NOTICE_MINIMUM ? SEND_SYNCHRONOUS : SEND_STANDARD);
}

static int courier_receive(int from, void *bytes, size_t capacity, size_t *length)
{
    struct partner partner = courier_partner(from);
    struct buffer data = buffer_of_bytes(bytes, (MPI_Count)capacity);
    MPI_Status status;
    int err = device_receive(&partner, &data, &status);

    *length = status_bytes(&status);
    return err;
}

static struct courier courier = {.send = courier_send, .receive = courier_receive};

static void save_records(const struct courier *by, bool ends_early)
{
    profile_close(by, ends_early);
    trace_close(by);
}

static int open_diagnosis(struct comm *everyone)
{
    job_comm = everyone;
    courier.rank = job.rank;
    courier.size = job.size;
    notices_reset();
    surveys_open();
    deadlock_open();
    device_observe_waits(watch_wait);
    outside_open(*settings.report_signal);
    runtime_on_report_request(outside_call_deputy, survey_on_request);

    int err = catch_report_signal();
    if (!err) err = debug_open();
    if (err) return err;

    calls_are_observed = settings.check || *settings.trace;
    if (calls_are_observed || settings.profile) collective_observer = see_collective;
    if (calls_are_observed || debug_is_on())
        inspect_observe(&observer);
    else if (settings.profile)
        inspect_observe(&bystander);
    if (settings.check) messages_open();
    err = trace_open(&courier);
    if (!err) rescue_open(everyone, save_records);
    return err;
}

static int meet(struct comm *everyone)
{
    return trace_read_clocks();
}

/* What a session that is still open holds or has not received yet is no mistake. */
static void close_diagnosis(struct comm *everyone, bool sessions_remain)
{
    profile_stop();
    if (settings.check) {
        held_sends_release();
        collectives_finish_checks(everyone);
        messages_close(everyone, !sessions_remain);
        handles_close(!sessions_remain);
    }
    inspect_observe(NULL);
    collective_observer = NULL;
    if (settings.check) findings_print_kept(&courier);
    rescue_close(&courier);
    debug_close();
    calls_are_observed = false;
}

__attribute__((constructor)) static void join(void)
{
    static struct lifecycle_hook hook = {.opened = open_diagnosis, .met = meet, .closing = close_diagnosis};

    lifecycle_join(&hook);
}
