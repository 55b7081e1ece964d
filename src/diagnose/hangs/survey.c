/* Stances flow to lower ranks, along the tree where it works. But a rank that computes does not answer, so one whose
 * parent is silent calls on its other ancestors, and then on ranks 1, 2 and so on, until one invites it. A rank that
 * has no invitation by the deadline, as rank 0 never has, prints what it has got.
 *
 * In a survey on request, the deputy of a rank that computes answers for it, with its stack. */
#include "diagnose/hangs/survey.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/tree.h"
#include "diagnose/hangs/outside.h"
#include "diagnose/hangs/report.h"
#include "diagnose/hangs/stillness.h"
#include "diagnose/notice.h"
#include "diagnose/threads.h"
#include "runtime/runtime.h"

#define CALL_INTERVAL (150 * MILLISECOND)
#define TIME_TO_BLOCK (200 * MILLISECOND) /* in which every blocked thread takes a turn */
#define TIME_TO_MERGE (30 * MILLISECOND)  /* for which stacks wait at each step for others like them */

enum occasion { ON_REQUEST, WHEN_STILL, WHEN_STUCK };

struct word {
    enum { WORD_CALL, WORD_INVITATION, WORD_TOO_LATE } kind;
    uint32_t number, occasion;
};

struct fragment {
    uint32_t number;
    uint16_t offset, is_of_stack;
    char bytes[NOTICE_ROOM - 2 * sizeof(uint32_t)];
};

/* A stance or a stack of which a rank has sent a part. */
struct assembly {
    struct assembly *next;
    int sender;
    union {
        struct stance stance;
        struct stack_record record;
    };
};

struct stances {
    struct stance *items;
    int count;
};

static struct {
    uint32_t number;
    enum occasion occasion;
    bool is_over, has_stance;
    int64_t start, next_call, merge_until;
    int upstream;                  /* the rank that has invited this one, or -1 */
    int last_ancestor, last_other; /* that it has called on */
    int ranks_heard;
    struct stances own, gathered;
    struct stacks stacks;
    struct assembly *assemblies;
} survey;

static survey_conclusion *conclusion;
static struct task task;
static _Thread_local uint32_t last_survey_joined;

static void say(int rank, int kind)
{
    notice_send(rank, NOTICE_SURVEY, &(struct word){kind, survey.number, survey.occasion});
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
    stacks_clear(&survey.stacks);
    for (struct assembly *assembly; (assembly = survey.assemblies); free(assembly)) survey.assemblies = assembly->next;
}

/* ---- Stances ---- */

static void send_upstream(const void *bytes, size_t length, bool is_stack)
{
    for (struct fragment part = {survey.number, .is_of_stack = is_stack}; part.offset < length;
         part.offset += sizeof part.bytes) {
        memcpy(part.bytes, (const char *)bytes + part.offset, MIN(sizeof part.bytes, length - part.offset));
        notice_send(survey.upstream, NOTICE_STANCE, &part);
    }
}

static void pass_on(const struct stance *stance)
{
    if (survey.upstream < 0) {
        append(&survey.gathered, stance);
        survey.ranks_heard += stance->is_last != 0;
    } else {
        send_upstream(stance, sizeof *stance, false);
    }
}

static void send_record(const struct stack_record *record, void *unused)
{
    send_upstream(record, sizeof *record, true);
}

static void keep_record(const struct stack_record *record)
{
    if (!survey.stacks.count) survey.merge_until = clock_now() + TIME_TO_MERGE;
    stacks_add(&survey.stacks, record);
    device_defer(&task);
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
    size_t length = part->is_of_stack ? sizeof(struct stack_record) : sizeof(struct stance);

    if (part->number != survey.number || survey.is_over || part->offset >= length) return;
    while (*link && (*link)->sender != sender) link = &(*link)->next;
    if (!*link) *link = NEW(struct assembly);

    struct assembly *assembly = *link;
    size_t left = length - part->offset;
    assembly->sender = sender;
    memcpy((char *)&assembly->stance + part->offset, part->bytes, MIN(left, sizeof part->bytes));
    if (left > sizeof part->bytes) return;
    if (part->is_of_stack && stack_record_check(&assembly->record, job.size)) keep_record(&assembly->record);
    if (!part->is_of_stack && stance_check(&assembly->stance)) pass_on(&assembly->stance);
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

static void offer_own_stack(void)
{
    struct stack_record record = {.range_count = 1, .ranges = {{job.rank, job.rank}}};

    outside_take_stack(&record.stack);
    keep_record(&record);
    survey.has_stance = true;
}

static void offer_own_stances(int64_t age)
{
    /* In a job that is still, a rank is sure to show what it polls for, though on a crowded host it may be late. */
    int64_t patience = survey.occasion == WHEN_STILL ? 3 * stillness_patience() : TIME_TO_BLOCK;

    if (!survey.own.count && survey.occasion != WHEN_STUCK && age > patience) {
        if (survey.occasion == ON_REQUEST && !site_call_name() && !inspect_traffic().is_closing)
            offer_own_stack();
        else
            take_own_stance(NULL);
    }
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
    report_print_absent(text, stances, count, &survey.stacks, job.size);
    stacks_print(text, &survey.stacks, job.size);
    fclose(text);
    log_message("what the ranks are doing:%s", report);
    free(report);
}

static void conclude_with(struct stance *stances, int count)
{
    survey_conclusion *conclude = conclusion ? conclusion : print_picture;

    conclusion = NULL;
    conclude(stances, count);
}

static bool is_overdue(int64_t age)
{
    return survey.occasion != WHEN_STUCK &&
           age > (survey.occasion == WHEN_STILL ? 4 * stillness_patience() : SURVEY_DEADLINE);
}

static bool tend(struct task *self)
{
    int64_t now = clock_now(), age = now - survey.start;
    bool is_last_stop = survey.upstream < 0;

    if (!survey.has_stance) offer_own_stances(age);
    if (!is_last_stop && now >= survey.merge_until) stacks_drain(&survey.stacks, send_record, NULL);
    if (is_last_stop && (survey.ranks_heard + survey.stacks.rank_count == job.size || is_overdue(age))) {
        conclude_with(survey.gathered.items, survey.gathered.count);
        end();
    } else if (is_last_stop || !survey.has_stance || survey.stacks.count) {
        if (is_last_stop && now >= survey.next_call) call_on_next();
        device_defer(self);
    }
    return false;
}

static void begin(uint32_t number, enum occasion occasion)
{
    if (conclusion && occasion == ON_REQUEST && survey.occasion == WHEN_STILL) conclude_with(NULL, 0);
    if (conclusion && occasion == ON_REQUEST) occasion = WHEN_STUCK;
    end();
    memset(&survey, 0, sizeof survey);
    survey.number = number;
    survey.occasion = occasion;
    survey.start = clock_now();
    survey.upstream = -1;
    survey.last_ancestor = job.rank;
    notice_send_to_children(NOTICE_SURVEY, &(struct word){WORD_INVITATION, number, occasion});
    device_defer(&task);
}

static bool is_recent_request(void)
{
    return survey.number && survey.occasion == ON_REQUEST && clock_now() - survey.start < SURVEY_DEADLINE;
}

/* A rank that was computing hears of a survey long after the others have finished with it. */
static void take_word(int sender, const void *content)
{
    const struct word *word = content;

    if (word->kind == WORD_TOO_LATE) {
        if (word->number == survey.number && survey.occasion == ON_REQUEST) end();
        return;
    }
    if (word->number > survey.number) begin(word->number, word->occasion);
    if (word->number < survey.number || (survey.occasion == ON_REQUEST && !is_recent_request())) {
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
    begin(survey.number + 1, WHEN_STUCK);
}

void survey_still_job(survey_conclusion *conclude)
{
    if (is_recent_request()) {
        conclude(NULL, 0);
        return;
    }
    conclusion = conclude;
    begin(survey.number + 1, WHEN_STILL);
}

void survey_on_request(void)
{
    if (!is_recent_request() && !(conclusion && survey.occasion == WHEN_STUCK)) begin(survey.number + 1, ON_REQUEST);
}

void surveys_open(void)
{
    end();
    conclusion = NULL;
    task.run = tend;
    notice_expect(NOTICE_SURVEY, sizeof(struct word), take_word);
    notice_expect(NOTICE_STANCE, sizeof(struct fragment), take_fragment);
}
