#include "coll/schedule.h"

#include "base/memory.h"

struct allocation {
    struct allocation *next;
    void *memory;
};

void schedule_init(struct schedule *schedule, struct op *op, struct arena *arena)
{
    memset(schedule, 0, offsetof(struct schedule, inline_steps));
    schedule->steps = schedule->inline_steps;
    schedule->capacity = INLINE_STEPS;
    schedule->op = op;
    schedule->arena = arena;
}

void schedule_clear(struct schedule *schedule)
{
    while (schedule->allocations) {
        struct allocation *allocation = schedule->allocations;

        schedule->allocations = allocation->next;
        free(allocation->memory);
        free(allocation);
    }
    if (schedule->steps != schedule->inline_steps) free(schedule->steps);
}

static void *keep(struct schedule *schedule, void *memory)
{
    struct allocation *allocation = NEW(struct allocation);

    *allocation = (struct allocation){schedule->allocations, memory};
    schedule->allocations = allocation;
    return memory;
}

struct buffer schedule_scratch(struct schedule *schedule, MPI_Count count, struct datatype *type)
{
    struct buffer scratch = {schedule->inline_scratch + schedule->inline_used, count, type};
    size_t bytes = buffer_size(&scratch);
    void *memory = NULL;

    if (type->dense && !type->true_lb && bytes <= INLINE_SCRATCH - schedule->inline_used) {
        schedule->inline_used += ROUND_UP(bytes, 16);
        return scratch;
    }
    if (!schedule->error) schedule->error = buffer_allocate(count, type, &scratch, &memory);
    if (schedule->error) return (struct buffer){NULL, count, type};
    keep(schedule, memory);
    return scratch;
}

struct buffer schedule_scratch_bytes(struct schedule *schedule, MPI_Count bytes)
{
    return schedule_scratch(schedule, bytes, datatype_predefined(MPI_BYTE));
}

struct blocks schedule_scratch_blocks(struct schedule *schedule, int count, MPI_Count block_bytes)
{
    return (struct blocks){buffer_of_bytes(schedule_scratch_bytes(schedule, count * block_bytes).address, block_bytes),
                           NULL};
}

struct blocks schedule_blocks(struct schedule *schedule, struct buffer whole, int count, MPI_Count **counts)
{
    struct {
        struct spread spread;
        MPI_Count numbers[];
    } *table = keep(schedule, memory_allocate(sizeof *table + 2 * sizeof(MPI_Count) * count));

    *counts = table->numbers;
    table->spread = (struct spread){INTEGERS(*counts), INTEGERS(*counts + count), NULL};
    return (struct blocks){whole, &table->spread};
}

void schedule_lay_out(const struct blocks *blocks, int count)
{
    MPI_Count *starts = (MPI_Count *)blocks->spread->displacements.values, next = 0;

    for (int i = 0; i < count; i++) {
        starts[i] = next;
        next += blocks_count(blocks, i);
    }
}

struct blocks schedule_even_blocks(struct schedule *schedule, struct buffer whole, int count)
{
    if (whole.count % count == 0) return (struct blocks){buffer_slice(&whole, 0, whole.count / count), NULL};

    MPI_Count *counts, least = whole.count / count, longer = whole.count % count;
    struct blocks blocks = schedule_blocks(schedule, whole, count, &counts);
    for (int i = 0; i < count; i++) counts[i] = least + (i < longer);
    schedule_lay_out(&blocks, count);
    return blocks;
}

static NOINLINE void grow(struct schedule *schedule)
{
    bool was_inline = schedule->steps == schedule->inline_steps;

    schedule->capacity *= 2;
    schedule->steps = memory_resize(was_inline ? NULL : schedule->steps, schedule->capacity, sizeof(struct step));
    if (was_inline) memcpy(schedule->steps, schedule->inline_steps, sizeof schedule->inline_steps);
}

static struct step *add(struct schedule *schedule, enum step_kind kind, struct buffer data)
{
    if (unlikely(schedule->count == schedule->capacity)) grow(schedule);

    struct step *step = &schedule->steps[schedule->count++];
    step->kind = kind;
    step->data = data;
    step->source.type = NULL;
    return step;
}

static void add_transfer(struct schedule *schedule, enum step_kind kind, const struct team *team, int peer,
                         struct buffer data)
{
    if (!buffer_size(&data) && !schedule->sends_empty) return;

    struct step *step = add(schedule, kind, data);
    step->peer = team_member(team, peer);
    step->remote = team->remote;
    schedule->in_round = true;
}

void schedule_send(struct schedule *schedule, const struct team *team, int to, struct buffer data)
{
    add_transfer(schedule, STEP_SEND, team, to, data);
}

void schedule_receive(struct schedule *schedule, const struct team *team, int from, struct buffer data)
{
    add_transfer(schedule, STEP_RECEIVE, team, from, data);
}

void schedule_wait(struct schedule *schedule)
{
    if (schedule->in_round) add(schedule, STEP_WAIT, (struct buffer){0});
    schedule->in_round = false;
}

void schedule_copy(struct schedule *schedule, struct buffer to, struct buffer from)
{
    if (!buffer_size(&from) || (to.address == from.address && to.type == from.type)) return;
    add(schedule, STEP_COPY, to)->source = from;
}

void schedule_combine(struct schedule *schedule, struct buffer left, struct buffer right, struct buffer out)
{
    if (!buffer_size(&out)) return;

    /* A user's function can only overwrite its right operand. */
    struct buffer target = out.address == left.address && schedule->op->function ? right : out;
    struct step *step = add(schedule, STEP_COMBINE, target);
    step->source = left;
    step->right = right.address;
    schedule_copy(schedule, out, target);
}

void schedule_shared(struct schedule *schedule, enum step_kind kind, int root, struct buffer data, struct buffer source)
{
    struct step *step = add(schedule, kind, data);

    step->peer = root;
    step->source = source;
}

int schedule_fork(struct schedule *schedule)
{
    add(schedule, STEP_FORK, (struct buffer){0});
    return schedule->count - 1;
}

void schedule_end_fork(struct schedule *schedule, int fork)
{
    schedule->steps[fork].peer = schedule->count - fork - 1;
}

void schedule_join(struct schedule *schedule)
{
    add(schedule, STEP_JOIN, (struct buffer){0});
    schedule->in_round = true;
    schedule_wait(schedule);
}
