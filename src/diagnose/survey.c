/* Stances flow to lower ranks, along the tree where it works. But a rank that computes does not answer, so one whose
 * parent is silent calls on its other ancestors, and then on ranks 1, 2 and so on, until one invites it. A rank that
 * has no invitation by the deadline, as rank 0 never has, prints what it has got. */
#include "diagnose/survey.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/tree.h"
#include "diagnose/notice.h"
#include "diagnose/report.h"
#include "diagnose/threads.h"
#include "runtime/runtime.h"

#define CALL_INTERVAL (150 * MILLISECOND)
#define TIME_TO_BLOCK (200 * MILLISECOND) /* in which every blocked thread takes a turn */
#define DEADLINE (1200 * MILLISECOND)     /* mpiexec allows two seconds */

struct word {
    enum { WORD_CALL, WORD_INVITATION, WORD_TOO_LATE } kind;
    uint32_t number, is_stuck;
};

struct fragment {
    uint32_t number, offset;
    char bytes[NOTICE_ROOM - 2 * sizeof(uint32_t)];
};

/* A stance of which a rank has sent a part. */
struct assembly {
    struct assembly *next;
    int sender;
    struct stance stance;
};

struct stances {
    struct stance *items;
    int count;
};

static struct {
    uint32_t number;
    bool is_stuck, is_over, has_stance;
    int64_t start, next_call;
    int upstream;                  /* the rank that has invited this one, or -1 */
    int last_ancestor, last_other; /* that it has called on */
    int ranks_heard;
    struct stances own, gathered;
    struct assembly *assemblies;
} survey;

static survey_conclusion *conclusion;
static struct task task;
static _Thread_local uint32_t last_survey_joined;

static void say(int rank, int kind)
{
    notice_send(rank, NOTICE_SURVEY, &(struct word){kind, survey.number, survey.is_stuck});
}

static void append(struct stances *stances, const struct stance *stance)
{
    int count = stances->count++;

    if (!(count & (count - 1))) stances->items = memory_resize(stances->items, MAX(2 * count, 1), sizeof *stance);
    stances->items[count] = *stance;
}

static void clear(struct stances *stances)
{
    free(stances->items);
    *stances = (struct stances){0};
}

static void end(void)
{
    survey.is_over = true;
    device_undefer(&task);
    clear(&survey.own);
    clear(&survey.gathered);
    for (struct assembly *assembly; (assembly = survey.assemblies); free(assembly)) survey.assemblies = assembly->next;
}

/* ---- Stances ---- */

static void pass_on(const struct stance *stance)
{
    if (survey.upstream < 0) {
        append(&survey.gathered, stance);
        survey.ranks_heard += stance->is_last != 0;
        return;
    }
    for (struct fragment part = {.number = survey.number}; part.offset < sizeof *stance;
         part.offset += sizeof part.bytes) {
        memcpy(part.bytes, (const char *)stance + part.offset, MIN(sizeof part.bytes, sizeof *stance - part.offset));
        notice_send(survey.upstream, NOTICE_STANCE, &part);
    }
}

static void pass_on_all(struct stances *stances)
{
    for (int i = 0; i < stances->count; i++) pass_on(&stances->items[i]);
    clear(stances);
}

static void take_fragment(int sender, const void *content)
{
    const struct fragment *part = content;
    struct assembly **link = &survey.assemblies;

    if (part->number != survey.number || survey.is_over || part->offset >= sizeof(struct stance)) return;
    while (*link && (*link)->sender != sender) link = &(*link)->next;
    if (!*link) *link = NEW(struct assembly);

    struct assembly *assembly = *link;
    size_t left = sizeof assembly->stance - part->offset;
    assembly->sender = sender;
    memcpy((char *)&assembly->stance + part->offset, part->bytes, MIN(left, sizeof part->bytes));
    if (left > sizeof part->bytes) return;
    if (stance_check(&assembly->stance)) pass_on(&assembly->stance);
    *link = assembly->next;
    free(assembly);
}

static void take_own_stance(const struct waiter *waiter)
{
    struct stance stance;

    stance_take(waiter, &stance);
    append(&survey.own, &stance);
}

void survey_watch(struct waiter *waiter)
{
    if (survey.is_over || survey.has_stance || last_survey_joined == survey.number) return;
    last_survey_joined = survey.number;
    take_own_stance(waiter);
}

static void offer_own_stances(int64_t age)
{
    if (!survey.own.count && !survey.is_stuck && age > TIME_TO_BLOCK) take_own_stance(NULL);
    if (!survey.own.count || (threads_share_library && age <= TIME_TO_BLOCK)) return;
    survey.own.items[survey.own.count - 1].is_last = survey.has_stance = true;
    pass_on_all(&survey.own);
}

/* ---- The course of a survey ---- */

static void call_on_next(void)
{
    if (survey.last_ancestor > 0)
        say(survey.last_ancestor = tree_parent(survey.last_ancestor), WORD_CALL);
    else if (survey.last_other + 1 < job.rank)
        say(++survey.last_other, WORD_CALL);
    survey.next_call = clock_now() + CALL_INTERVAL;
}

static void print_picture(struct stance *stances, int count)
{
    char *report;
    FILE *text = open_memstream(&report, &(size_t){0});

    if (!text) return;
    report_print(text, stances, count, job.size, false);
    fclose(text);
    log_message("what the ranks are doing:%s", report);
    free(report);
}

static bool tend(struct task *self)
{
    int64_t now = clock_now(), age = now - survey.start;
    bool is_last_stop = survey.upstream < 0;

    if (!survey.has_stance) offer_own_stances(age);
    if (is_last_stop && (survey.ranks_heard == job.size || (age > DEADLINE && !survey.is_stuck))) {
        survey_conclusion *conclude = conclusion ? conclusion : print_picture;
        conclusion = NULL;
        conclude(survey.gathered.items, survey.gathered.count);
        end();
    } else if (is_last_stop || !survey.has_stance) {
        if (is_last_stop && now >= survey.next_call) call_on_next();
        device_defer(self);
    }
    return false;
}

static void begin(uint32_t number, bool is_stuck)
{
    end();
    memset(&survey, 0, sizeof survey);
    survey.number = number;
    survey.is_stuck = is_stuck || conclusion;
    survey.start = clock_now();
    survey.upstream = -1;
    survey.last_ancestor = job.rank;
    notice_send_to_children(NOTICE_SURVEY, &(struct word){WORD_INVITATION, number, survey.is_stuck});
    device_defer(&task);
}

static bool is_recent(void)
{
    return survey.number && clock_now() - survey.start < DEADLINE;
}

/* A rank that was computing hears of a survey long after the others have finished with it. */
static void take_word(int sender, const void *content)
{
    const struct word *word = content;

    if (word->kind == WORD_TOO_LATE) {
        if (word->number == survey.number && !survey.is_stuck) end();
        return;
    }
    if (word->number > survey.number) begin(word->number, word->is_stuck);
    if (word->number < survey.number || !(survey.is_stuck || is_recent())) {
        notice_send(sender, NOTICE_SURVEY, &(struct word){.kind = WORD_TOO_LATE, .number = word->number});
    } else if (word->kind == WORD_CALL) {
        say(sender, WORD_INVITATION);
    } else if (survey.upstream < 0 && sender < job.rank) {
        survey.upstream = sender;
        pass_on_all(&survey.gathered);
    }
}

void survey_stuck_job(survey_conclusion *conclude)
{
    conclusion = conclude;
    begin(survey.number + 1, true);
}

void survey_on_request(void)
{
    if (!is_recent() && !conclusion) begin(survey.number + 1, false);
}

void surveys_open(void)
{
    end();
    conclusion = NULL;
    task.run = tend;
    notice_expect(NOTICE_SURVEY, sizeof(struct word), take_word);
    notice_expect(NOTICE_STANCE, sizeof(struct fragment), take_fragment);
}
