/* Logging accesses, and carrying the logs to their targets in notices. */
#include "base/memory.h"
#include "diagnose/checks/busy_buffers.h"
#include "diagnose/naming.h"
#include "diagnose/races/races.h"

enum { MOST_ACCESSES = 4096, MOST_STEPS = 1024 };

/* A notice is this, and then bytes of a log. With a total of 0 it acknowledges one. */
struct piece {
    uint64_t window, offset, total;
};

#define LONGEST_LOG \
    (sizeof(struct log) + MOST_ACCESSES * sizeof(struct access) + MOST_STEPS * sizeof(struct logged_step))

/* The calls that this process has logged. Finding a site's place reads the file system, so it is done once. */
static struct known_step {
    struct step_taken step;
    struct logged_step logged;
} * known_steps;
static int known_count;

static struct list arriving = LIST_INITIALIZER(arriving);

/* ---- Logging ---- */

void accesses_add(struct accesses *accesses, const struct access *access)
{
    accesses->is_cut |= accesses->count == MOST_ACCESSES;
    if (accesses->count == MOST_ACCESSES) return;
    if (accesses->count == accesses->capacity) {
        accesses->capacity = MAX(2 * accesses->capacity, 16);
        accesses->items = memory_resize(accesses->items, accesses->capacity, sizeof *access);
    }
    accesses->items[accesses->count++] = *access;
}

/* MOST_STEPS when there is no room for it. */
static int number_of(struct step_taken step)
{
    for (int i = known_count - 1; i >= 0; i--)
        if (known_steps[i].step.site == step.site && known_steps[i].step.call == step.call) return i;
    if (known_count == MOST_STEPS) return MOST_STEPS;
    known_steps = memory_resize(known_steps, known_count + 1, sizeof *known_steps);
    known_steps[known_count] = (struct known_step){step, {.place = place_of(step.site)}};
    COPY_TEXT(known_steps[known_count].logged.call, step.call);
    return known_count++;
}

struct logging {
    struct accesses *accesses;
    struct access model;
    MPI_Aint address;
    const char *written; /* or NULL */
};

static int log_run(void *context, MPI_Aint displacement, MPI_Count bytes)
{
    struct logging *logging = context;
    struct access access = logging->model;

    access.span = (struct span){logging->address + displacement, logging->address + displacement + bytes};
    if (logging->written) {
        struct buffer data = buffer_of_bytes(logging->written, bytes);

        access.checksum = buffer_checksum(&data);
        logging->written += bytes;
    }
    accesses_add(logging->accesses, &access);
    return logging->accesses->is_cut;
}

void log_operation(struct accesses *accesses, const struct operation *operation, struct step_taken step, unsigned order)
{
    const struct buffer *source = &operation->source;
    struct logging logging = {accesses,
                              {.tellings = race_exchanges.tellings,
                               .target = operation->target->rank,
                               .step = number_of(step),
                               .order = order,
                               .fetches = operation->result.type,
                               .effect = effect_of(operation)},
                              .address = (MPI_Aint)operation->place.address};
    char *packed = NULL;

    accesses->is_cut |= logging.model.step == MOST_STEPS;
    if (accesses->is_cut) return;
    if (source->type && !operation->atomic && operation->target->window->epoch <= EPOCH_START) {
        if (!buffer_is_one_run(source))
            buffer_pack(source, 0, packed = memory_allocate(operation->bytes), operation->bytes);
        logging.written = packed ? packed : buffer_start(source);
    }
    buffer_visit_runs(&operation->place, 0, operation->bytes, log_run, &logging);
    free(packed);
}

/* ---- Sending ---- */

static void send_bytes(const struct window *window, int process, const void *bytes, size_t total)
{
    struct lane *lane = window->comm->lane;
    size_t room = device_notice_limit(lane, process) - sizeof(struct piece);
    struct buffer data = buffer_of_bytes(bytes, (MPI_Count)total);

    for (struct piece piece = {window_name(window), 0, total}; piece.offset < total; piece.offset += room)
        device_notify(lane, process, SERVICE_RACES, &piece, sizeof piece, &data, (MPI_Count)piece.offset,
                      MIN(room, total - piece.offset));
}

/* Sends the accesses from `first` that have this target, and says how many they are. */
static int send_log(const struct window_checks *checks, enum log_kind kind, const struct accesses *all, int first,
                    int target)
{
    const struct window *window = checks->window;
    int count = 0, used[MOST_STEPS];

    while (first + count < all->count && all->items[first + count].target == target) count++;

    struct log *log = memory_allocate(sizeof *log + count * sizeof(struct access) +
                                      MIN(count, known_count) * sizeof(struct logged_step));
    *log = (struct log){checks->phase, window->rank, kind, all->is_cut, .access_count = count};

    struct access *accesses = (struct access *)(log + 1);
    struct logged_step *steps = (struct logged_step *)(accesses + count);
    for (int i = 0; i < count; i++) {
        int number = all->items[first + i].step, step = 0;

        while (step < log->step_count && used[step] != number) step++;
        if (step == log->step_count) steps[log->step_count++] = known_steps[number].logged;
        used[step] = number;
        accesses[i] = all->items[first + i];
        accesses[i].step = step;
    }
    send_bytes(window, window_process(window, target), log, (char *)(steps + log->step_count) - (char *)log);
    free(log);
    return count;
}

static int by_target(const void *left, const void *right)
{
    return ((const struct access *)left)->target - ((const struct access *)right)->target;
}

static void sort_by_target(struct accesses *accesses)
{
    if (accesses->count) qsort(accesses->items, accesses->count, sizeof *accesses->items, by_target);
}

static void empty(struct accesses *accesses)
{
    accesses->count = 0;
    accesses->is_cut = false;
}

void logs_send(struct window_checks *checks, enum log_kind kind, struct accesses *accesses)
{
    sort_by_target(accesses);
    for (int first = 0; first < accesses->count; checks->unacknowledged++)
        first += send_log(checks, kind, accesses, first, accesses->items[first].target);
    empty(accesses);
}

void logs_await_acknowledgements(struct window_checks *checks)
{
    struct waiter waiter = {.purpose = "its targets to take their logs"};

    while (checks->unacknowledged > 0 && !checks->window->loss) device_block(&waiter);
}

/* The end of the epoch may overtake a log, and then its target would wait for this rank's next call. */
void logs_send_to_exposed(struct window_checks *checks)
{
    const struct window *window = checks->window;
    struct accesses *accesses = &checks->active;
    struct waiter waiter = {.purpose = "its targets to take their logs"};

    sort_by_target(accesses);
    for (int i = 0; i < window->open.count; i++) {
        const struct target *target = window->open.items[i];
        int first = 0;

        while (first < accesses->count && accesses->items[first].target < target->rank) first++;
        send_log(checks, LOG_EXPOSURE, accesses, first, target->rank);
        while (device_is_backlogged(target->lane, target->process) && !window->loss) device_block(&waiter);
    }
    empty(accesses);
}

/* ---- Receiving ---- */

static int count_exposure_logs(struct window_checks *checks)
{
    int count = 0;

    list_for_each(link, &checks->logs)
        count += CONTAINER_OF(link, struct received_log, link)->log->kind == LOG_EXPOSURE;
    return count;
}

void logs_await_from_origins(struct window_checks *checks)
{
    struct waiter waiter = {.purpose = "the logs of its origins"};

    while (count_exposure_logs(checks) < checks->exposure.origins && !checks->window->loss) device_block(&waiter);
}

/* It comes from the wire. */
static bool make_sound(struct received_log *received, const struct window *window)
{
    struct log *log = received->log;

    if (log->origin < 0 || log->origin >= window->size || log->access_count < 0 || log->step_count < 0 ||
        received->total !=
            sizeof *log + log->access_count * sizeof(struct access) + log->step_count * sizeof(struct logged_step))
        return false;
    for (const struct access *access = accesses_of(log); access < accesses_of(log) + log->access_count; access++)
        if (access->step >= log->step_count || access->span.first < 0 || access->span.first >= access->span.end)
            return false;
    for (int i = 0; i < log->step_count; i++) {
        struct logged_step *step = (struct logged_step *)&steps_of(log)[i];

        END_TEXT(step->call);
        END_TEXT(step->place.module);
    }
    return true;
}

static void take_log(struct received_log *received, uint64_t name)
{
    struct window *window = window_named(name);

    list_remove(&received->link);
    if (window && received->log->kind != LOG_EXPOSURE)
        device_notify(window->comm->lane, received->process, SERVICE_RACES, &(struct piece){.window = name},
                      sizeof(struct piece), NULL, 0, 0);
    if (window && make_sound(received, window))
        list_append(&checks_of(window)->logs, &received->link);
    else
        free(received);
}

/* A process sends each log whole before the next. */
static struct received_log *arriving_from(int process, size_t total)
{
    list_for_each(link, &arriving)
        if (CONTAINER_OF(link, struct received_log, link)->process == process)
            return CONTAINER_OF(link, struct received_log, link);

    struct received_log *received = memory_allocate(sizeof *received + total);
    *received = (struct received_log){.process = process, .total = total};
    list_append(&arriving, &received->link);
    return received;
}

static void take_piece(int process, const void *bytes, size_t length)
{
    const struct piece *piece = bytes;

    if (length < sizeof *piece) return;
    if (!piece->total && window_named(piece->window)) checks_of(window_named(piece->window))->unacknowledged--;
    if (piece->total < sizeof(struct log) || piece->total > LONGEST_LOG) return;

    struct received_log *received = arriving_from(process, piece->total);
    length -= sizeof *piece;
    if (piece->offset != received->length || length > received->total - received->length) return;
    memcpy((char *)received->log + received->length, piece + 1, length);
    received->length += length;
    if (received->length == received->total) take_log(received, piece->window);
}

void logs_open(void)
{
    device_serve(SERVICE_RACES, take_piece);
}
