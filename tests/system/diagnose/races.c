/* One-sided mistakes, and correct programs that look like them. Needs three ranks. */
#include "scenes.h"

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { WORDS = 16 };

static MPI_Win win;
static volatile int *own;
static int words[WORDS] = {1, 2, 3, 4}, other[WORDS];
static float real;

#define PUT(buffer, target, word) MPI_Put(buffer, 1, MPI_INT, target, word, 1, MPI_INT, win)
#define GET(buffer, target, word) MPI_Get(buffer, 1, MPI_INT, target, word, 1, MPI_INT, win)
#define BARRIER() MPI_Barrier(MPI_COMM_WORLD)

static void open_window(void)
{
    MPI_Win_allocate(sizeof words, sizeof *words, MPI_INFO_NULL, MPI_COMM_WORLD, &own, &win);
    for (int i = 0; i < WORDS; i++) own[i] = 0;
    BARRIER();
}

static void play_each(void (*const *parts)(void))
{
    for (; *parts; parts++) {
        open_window();
        (*parts)();
        MPI_Win_free(&win);
    }
}

static void pass_word(int from, int to)
{
    if (rank == from) MPI_Send(NULL, 0, MPI_INT, to, 0, MPI_COMM_WORLD);
    if (rank == to) MPI_Recv(NULL, 0, MPI_INT, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static MPI_Datatype every_second(void)
{
    MPI_Datatype type;

    MPI_Type_vector(4, 1, 2, MPI_INT, &type);
    MPI_Type_commit(&type);
    return type;
}

static void begin_pscw(int count, const int *origins)
{
    MPI_Group world, group;

    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, rank ? 1 : count, rank ? (int[]){0} : origins, &group);
    (rank ? MPI_Win_start : MPI_Win_post)(group, 0, win);
    MPI_Group_free(&group);
    MPI_Group_free(&world);
}

static void end_pscw(void)
{
    (rank ? MPI_Win_complete : MPI_Win_wait)(win);
}

/* ---- Races ---- */

static void between_fences(void)
{
    MPI_Datatype comb = every_second();

    MPI_Win_fence(0, win);
    if (rank == 1) MPI_Put(words, 4, MPI_INT, 0, 0, 1, comb, win); /* @comb */
    if (rank == 2) GET(other, 0, 6);                               /* @tooth */
    MPI_Win_fence(0, win);
    if (rank == 1) MPI_Accumulate(words, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, win);     /* @integer */
    if (rank == 2) MPI_Accumulate(&real, 1, MPI_FLOAT, 0, 0, 1, MPI_FLOAT, MPI_SUM, win); /* @real */
    MPI_Win_fence(0, win);
    MPI_Type_free(&comb);
}

static void in_one_exposure(void)
{
    begin_pscw(2, (int[]){1, 2});
    if (rank) PUT(words, 0, 3); /* @exposed */
    end_pscw();
}

static void under_shared_locks(void)
{
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win);
    if (rank == 1) PUT(words, 0, 2); /* @shared_put */
    if (rank == 2) GET(other, 0, 2); /* @shared_get */
    MPI_Win_unlock(0, win);
}

static void without_a_flush(void)
{
    MPI_Win_lock_all(0, win);
    if (rank == 1) PUT(words, 0, 5); /* @unflushed */
    BARRIER();
    if (rank == 2) GET(other, 0, 5); /* @too_early */
    MPI_Win_unlock_all(win);
}

static void at_one_origin(void)
{
    if (rank != 2) return;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
    PUT(words, 0, 1); /* @first */
    GET(other, 0, 1); /* @second */
    PUT(other, 0, 9); /* @third */
    MPI_Win_unlock(0, win);
}

static void changing_buffers(void)
{
    MPI_Request request;

    if (rank != 1) return;
    MPI_Win_lock_all(0, win);
    MPI_Put(words, 4, MPI_INT, 0, 0, 4, MPI_INT, win); /* @lent */
    words[3]++;
    MPI_Win_flush_local(0, win);                                  /* @returned */
    MPI_Rget(other, 4, MPI_INT, 2, 0, 4, MPI_INT, win, &request); /* @requested */
    other[2] = 7;
    MPI_Wait(&request, MPI_STATUS_IGNORE); /* @awaited */
    MPI_Win_unlock_all(win);
}

static void storing_in_an_epoch(void)
{
    MPI_Win_fence(0, win);           /* @opening */
    if (rank == 1) GET(other, 0, 4); /* @fetch */
    if (rank == 0) own[4] = 1;
    MPI_Win_fence(0, win);           /* @closing */
    if (rank == 2) PUT(words, 0, 7); /* @overwritten */
    while (rank == 0 && own[7] != *words) MPI_Win_sync(win);
    if (rank == 0) own[7] = -1;
    MPI_Win_fence(0, win);
}

static void locking_between_fences(void)
{
    MPI_Win_fence(0, win); /* @idle */
    if (rank == 1) {
        MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win);
        PUT(words, 0, 0); /* @locked */
        MPI_Win_unlock(0, win);
    }
    MPI_Win_fence(0, win);
}

static void racing(void)
{
    play_each((void (*const[])(void)){between_fences, in_one_exposure, under_shared_locks, without_a_flush,
                                      at_one_origin, changing_buffers, storing_in_an_epoch, locking_between_fences,
                                      NULL});
}

static void loading(void)
{
    struct perf_event_attr event = {PERF_TYPE_BREAKPOINT,         sizeof event,
                                    .exclude_kernel = 1,          .exclude_hv = 1,
                                    .bp_type = HW_BREAKPOINT_W,   .bp_addr = (size_t)&win,
                                    .bp_len = HW_BREAKPOINT_LEN_1};
    int descriptor = (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, 0);

    if (descriptor >= 0 && !close(descriptor) && rank == 0) puts("has watchpoints");
    open_window();
    MPI_Win_fence(0, win);
    if (rank == 1) GET(other, 2, 1);    /* @pending */
    if (rank == 1) words[8] = other[0]; /* @peek */
    if (rank == 2) PUT(words, 0, 0);    /* @landing */
    if (rank == 0) words[8] = own[0];   /* @glance */
    MPI_Win_fence(0, win);
    MPI_Win_free(&win);
}

/* ---- No races ---- */

static void put_under_lock(int type, int word)
{
    MPI_Win_lock(type, 0, 0, win);
    PUT(words, 0, word);
    MPI_Win_unlock(0, win);
}

static void in_order_under_locks(void)
{
    put_under_lock(rank ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, 0);
    for (int turn = 0; turn < size; turn++) {
        BARRIER();
        if (rank == turn) put_under_lock(MPI_LOCK_SHARED, 1);
    }
    BARRIER();
    if (rank == 1) put_under_lock(MPI_LOCK_SHARED, 2);
    pass_word(1, 0);
    pass_word(0, 2);
    if (rank == 2) put_under_lock(MPI_LOCK_SHARED, 2);
}

/* Rank 2 waits for a flag in its own memory, and then rank 1 for one in another's. */
static void in_order_by_flags(void)
{
    int flag = 0;

    MPI_Win_lock_all(0, win);
    for (int step = 0; rank == 0 && step < 2; step++) {
        PUT(words, 1 + step, 0);
        MPI_Win_flush_all(win);
    }
    while (rank == 2 && !own[0]) usleep(100);
    if (rank == 2) PUT(words, 1, 0);
    MPI_Win_flush_all(win);
    BARRIER();
    if (rank == 0) {
        PUT(words, 2, 1);
        MPI_Win_flush(2, win);
        own[5] = 1;
    }
    while (rank == 1 && !flag) {
        GET(&flag, 0, 5);
        MPI_Win_flush(0, win);
    }
    if (rank == 1) PUT(words, 2, 1);
    MPI_Win_unlock_all(win);
}

static void side_by_side(void)
{
    MPI_Datatype comb = every_second();

    MPI_Win_fence(0, win);
    if (rank) MPI_Put(words, 4, MPI_INT, 0, rank, 1, comb, win);
    if (rank == 0) own[0] = own[9] + 1;
    MPI_Accumulate(words, 2, MPI_INT, 1, rank, 2, MPI_INT, MPI_SUM, win);
    GET(&other[1], 2, 0);
    other[0] = own[10] + words[0];
    MPI_Win_fence(0, win);
    MPI_Type_free(&comb);
}

static void before_a_barrier_in_the_epoch(void)
{
    MPI_Win_fence(0, win);
    own[0] = own[0] + 1;
    own[1] = 1;
    BARRIER();
    PUT(words, next, 0);
    GET(other, next, 1);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    for (int origin = 1; origin < size; origin++) {
        if (rank && rank != origin) continue;
        begin_pscw(1, &origin);
        if (rank) PUT(&rank, 0, 0);
        end_pscw();
    }
}

static void ordering(void)
{
    play_each((void (*const[])(void)){in_order_under_locks, in_order_by_flags, side_by_side,
                                      before_a_barrier_in_the_epoch, NULL});
}

/* ---- Other mistakes ---- */

static void lacking_a_fence(void)
{
    open_window();
    MPI_Win_fence(0, win);
    if (rank != 1) MPI_Win_fence(0, win); /* @extra */
    MPI_Win_free(&win);                   /* @premature */
}

static void lacking_an_unlock(void)
{
    open_window();
    if (rank == 1) MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win); /* @kept */
    MPI_Win_free(&win);
}

static void create_on_the_stack(void)
{
    int local[4 * WORDS] = {0};

    MPI_Win_create(local, sizeof local, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win); /* @local */
}

static void losing_memory(void)
{
    create_on_the_stack();
    MPI_Win_free(&win);

    void *block = malloc(40);
    MPI_Win_create(block, 40, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win); /* @block */
    MPI_Win_lock_all(0, win);
    if (rank == 0) PUT(words, 1, 0);
    MPI_Win_unlock_all(win);
    MPI_Barrier(MPI_COMM_WORLD); /* or the Put may really ruin its target's heap */
    free(block);
    MPI_Win_free(&win); /* @late */

    block = malloc(200);
    MPI_Win_create(block, 200, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win); /* @cached */
    free(block);
    MPI_Win_fence(0, win); /* @exposing */
    MPI_Win_free(&win);
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {SCENE(racing),          SCENE(loading),           SCENE(ordering),
                                          SCENE(lacking_a_fence), SCENE(lacking_an_unlock), SCENE(losing_memory)};

    return play_scene(argv[1], scenes, sizeof scenes / sizeof *scenes);
}
