#include "diagnose/hangs/report.h"

#include "base/memory.h"
#include "diagnose/hangs/mismatch.h"

enum { MOST_GROUPS = 12, MOST_NEAR_MISSES = 4, CYCLE_SHOWN = 8 };

struct picture {
    FILE *text;
    const struct stance *stances; /* in the order of ranks */
    int count, size;
    bool is_stuck;
};

static int awaited_shown(const struct stance *stance)
{
    return MIN(stance->awaited_count, AWAITED_SHOWN);
}

/* ---- The cause ---- */

struct node {
    const struct stance *stances;
    int count;
    enum { UNSEEN, ON_PATH, FINISHED } mark;
    int edges_followed, next, previous;
};

/* The next rank that a node waits for, or -1. */
static int follow_edge(struct node *node)
{
    while (node->edges_followed < node->count * AWAITED_SHOWN) {
        const struct stance *stance = &node->stances[node->edges_followed / AWAITED_SHOWN];
        int index = node->edges_followed++ % AWAITED_SHOWN;
        if (index < awaited_shown(stance) && stance->awaited[index].rank >= 0) return stance->awaited[index].rank;
    }
    return -1;
}

/* A depth-first search. Gives a rank on a cycle, along which `next` leads, or -1. */
static int find_cycle(struct node *nodes, int size)
{
    for (int start = 0; start < size; start++) {
        if (nodes[start].mark != UNSEEN) continue;
        nodes[start].previous = -1;
        for (int rank = start; rank >= 0;) {
            struct node *node = &nodes[rank];
            int next = node->next = follow_edge(node);
            node->mark = next < 0 ? FINISHED : ON_PATH;
            if (next < 0) {
                rank = node->previous;
            } else if (nodes[next].mark == ON_PATH) {
                return next;
            } else if (nodes[next].mark == UNSEEN) {
                nodes[next].previous = rank;
                rank = next;
            }
        }
    }
    return -1;
}

static void print_cycle(FILE *text, const struct node *nodes, int first)
{
    int length = 0, rank = first;

    fputs("\nThe cycle, in which each rank waits for the next:", text);
    do {
        if (length < CYCLE_SHOWN || nodes[rank].next == first)
            fprintf(text, " %d ->", rank);
        else if (length == CYCLE_SHOWN)
            fputs(" ... ->", text);
        length++;
    } while ((rank = nodes[rank].next) != first);
    fprintf(text, " %d", first);
    if (length > CYCLE_SHOWN) fprintf(text, " (%d ranks)", length);
}

static bool has_left(const struct node *node)
{
    return node->count && node->stances->state == STANCE_LEFT;
}

static bool print_leaver(const struct picture *picture, const struct node *nodes)
{
    for (const struct stance *stance = picture->stances; stance < picture->stances + picture->count; stance++) {
        for (int i = 0; i < awaited_shown(stance); i++) {
            int rank = stance->awaited[i].rank;
            if (rank < 0 || !has_left(&nodes[rank])) continue;
            fprintf(picture->text, "\nRank %d has left MPI, but rank %d still waits for it.", rank, stance->rank);
            return true;
        }
    }
    return false;
}

static bool print_mismatch(const struct picture *picture, const struct node *nodes)
{
    for (const struct stance *stance = picture->stances; stance < picture->stances + picture->count; stance++) {
        for (const struct awaited *awaited = stance->awaited; awaited < stance->awaited + awaited_shown(stance);
             awaited++)
            for (int i = 0; awaited->rank >= 0 && i < nodes[awaited->rank].count; i++)
                if (mismatch_print_pair(picture->text, stance, awaited, &nodes[awaited->rank].stances[i])) return true;
    }
    return false;
}

static void print_mismatch_in_cycle(const struct picture *picture, const struct node *nodes, int first)
{
    struct link *links = NEW_ARRAY(struct link, picture->size);
    int length = 0, rank = first;

    do {
        int edge = nodes[rank].edges_followed - 1;
        const struct stance *stance = &nodes[rank].stances[edge / AWAITED_SHOWN];
        links[length++] = (struct link){stance, &stance->awaited[edge % AWAITED_SHOWN]};
    } while ((rank = nodes[rank].next) != first);
    mismatch_print_cycle(picture->text, links, length);
    free(links);
}

static void print_cause(const struct picture *picture)
{
    struct node *nodes = NEW_ARRAY(struct node, picture->size);

    for (int i = picture->count - 1; i >= 0; i--) {
        nodes[picture->stances[i].rank].stances = &picture->stances[i];
        nodes[picture->stances[i].rank].count++;
    }
    bool is_explained = print_mismatch(picture, nodes) || print_leaver(picture, nodes);
    int first = find_cycle(nodes, picture->size);
    if (first >= 0 && !is_explained) print_mismatch_in_cycle(picture, nodes, first);
    if (first >= 0)
        print_cycle(picture->text, nodes, first);
    else if (!is_explained)
        fputs("\nThe ranks wait for any rank, and none is left to answer.", picture->text);
    free(nodes);
}

/* ---- Groups ---- */

/* From the strictest to the loosest. The report takes the first that fits a screen. */
enum likeness { SAME_PEERS, SAME_PATTERN, SAME_SITE, SAME_CALL };

/* How far on a peer is, going round. */
static int distance(const struct picture *picture, const struct stance *stance, int index)
{
    int rank = stance->awaited[index].rank;

    return rank < 0 ? rank : (rank - stance->rank + picture->size) % picture->size;
}

static bool await_alike(const struct picture *picture, const struct stance *a, const struct stance *b, bool relative)
{
    if (a->awaited_count != b->awaited_count) return false;
    for (int i = 0; i < awaited_shown(a); i++) {
        const struct awaited *x = &a->awaited[i], *y = &b->awaited[i];
        if (x->kind != y->kind || x->tag != y->tag || strcmp(x->purpose, y->purpose) != 0 ||
            strcmp(x->comm, y->comm) != 0 ||
            (relative ? distance(picture, a, i) != distance(picture, b, i) : x->rank != y->rank))
            return false;
    }
    return true;
}

static bool are_alike(const struct picture *picture, const struct stance *a, const struct stance *b,
                      enum likeness likeness)
{
    if (a->state != b->state || strcmp(a->call, b->call) != 0) return false;
    if (likeness == SAME_CALL) return true;
    if (a->place.offset != b->place.offset || strcmp(a->place.module, b->place.module) != 0) return false;
    return likeness == SAME_SITE || await_alike(picture, a, b, false) ||
           (likeness == SAME_PATTERN && await_alike(picture, a, b, true));
}

struct grouping {
    int count;
    const struct stance *firsts[MOST_GROUPS];
    int *group_of; /* MOST_GROUPS for a stance that has found no room */
};

/* Says whether all have found room. */
static bool form_groups(const struct picture *picture, enum likeness likeness, struct grouping *grouping)
{
    bool all_fit = true;

    grouping->count = 0;
    for (int i = 0; i < picture->count; i++) {
        int group = 0;
        while (group < grouping->count && !are_alike(picture, grouping->firsts[group], &picture->stances[i], likeness))
            group++;
        if (group == grouping->count && group < MOST_GROUPS) grouping->firsts[grouping->count++] = &picture->stances[i];
        grouping->group_of[i] = group;
        all_fit &= group < MOST_GROUPS;
    }
    return all_fit;
}

static void print_peer(FILE *text, int rank)
{
    if (rank >= 0)
        fprintf(text, "rank %d", rank);
    else
        fputs(rank == MPI_ANY_SOURCE ? "any rank" : "a process of another job", text);
}

static void print_awaited(FILE *text, const struct awaited *awaited)
{
    if (awaited->kind == AWAITS_PURPOSE) {
        fprintf(text, "%s%s", awaited->purpose, awaited->rank >= 0 ? " from " : "");
        if (awaited->rank >= 0) print_peer(text, awaited->rank);
    } else if (awaited->kind == AWAITS_MESSAGE) {
        if (awaited->tag == MPI_ANY_TAG)
            fputs("any tag from ", text);
        else
            fprintf(text, "tag %d from ", awaited->tag);
        print_peer(text, awaited->rank);
    } else {
        print_peer(text, awaited->rank);
        if (awaited->kind == AWAITS_RECEIVER)
            fprintf(text, " to receive tag %d", awaited->tag);
        else
            fputs(" to take part", text);
    }
    if (*awaited->comm) fprintf(text, " on %s", awaited->comm);
}

/* What the first of a group does. Where the others' peers differ, it stands as an example. */
static void print_stance(const struct picture *picture, const struct stance *stance, bool is_example)
{
    FILE *text = picture->text;
    bool runs = stance->state == STANCE_RUNNING;
    char *where = place_describe(&stance->place);

    fputs(!runs ? ":" : picture->is_stuck ? ": polling" : ": running", text);
    if (*stance->call)
        fprintf(text, "%s %s%s", !runs ? "" : picture->is_stuck ? " with" : ", now in", stance->call, where);
    else if (stance->state == STANCE_LEFT)
        fputs(" exiting", text);
    free(where);
    for (int i = 0; i < awaited_shown(stance); i++) {
        if (i)
            fputs("\n    and for ", text);
        else if (is_example)
            fprintf(text, ", where for example rank %d waits for ", stance->rank);
        else
            fputs(", waiting for ", text);
        print_awaited(text, &stance->awaited[i]);
    }
    if (stance->awaited_count > AWAITED_SHOWN) fprintf(text, ", and %d more", stance->awaited_count - AWAITED_SHOWN);
}

static void print_group(const struct picture *picture, const struct grouping *grouping, int group)
{
    const struct stance *first = group < MOST_GROUPS ? grouping->firsts[group] : NULL;
    bool *members = NEW_ARRAY(bool, picture->size), is_example = false;

    for (int i = 0; i < picture->count; i++) {
        if (grouping->group_of[i] != group) continue;
        members[picture->stances[i].rank] = true;
        is_example |= first && !are_alike(picture, first, &picture->stances[i], SAME_PEERS);
    }
    fputc('\n', picture->text);
    print_ranks(picture->text, members, picture->size);
    if (first)
        print_stance(picture, first, is_example);
    else
        fputs(": in other calls", picture->text);
    free(members);
}

static void print_groups(const struct picture *picture)
{
    struct grouping grouping = {.group_of = NEW_ARRAY(int, picture->count)};
    bool all_fit = false;

    for (int likeness = SAME_PEERS; likeness <= SAME_CALL && !all_fit; likeness++)
        all_fit = form_groups(picture, likeness, &grouping);
    for (int group = 0; group < grouping.count + !all_fit; group++) print_group(picture, &grouping, group);
    free(grouping.group_of);
}

/* ---- The rest ---- */

void report_print_absent(FILE *text, const struct stance *stances, int count, const struct stacks *stacks, int job_size)
{
    bool *absent = NEW_ARRAY(bool, job_size);

    memset(absent, true, job_size);
    for (int i = 0; i < count; i++) absent[stances[i].rank] = false;
    for (int i = 0; i < stacks->count; i++) stack_group_mark(&stacks->groups[i], absent, false);
    if (memchr(absent, true, job_size)) {
        fputc('\n', text);
        print_ranks(text, absent, job_size);
        fputs(": no answer, so probably outside MPI", text);
    }
    free(absent);
}

static void print_near_misses(const struct picture *picture)
{
    int count = 0;

    for (int i = 0; i < picture->count; i++)
        if (*picture->stances[i].near_miss && count++ < MOST_NEAR_MISSES)
            fprintf(picture->text, "\nA near miss: %s.", picture->stances[i].near_miss);
    if (count > MOST_NEAR_MISSES) fprintf(picture->text, " There are %d more.", count - MOST_NEAR_MISSES);
}

static int by_rank(const void *a, const void *b)
{
    return ((const struct stance *)a)->rank - ((const struct stance *)b)->rank;
}

void report_print(FILE *text, struct stance *stances, int count, int job_size, bool is_stuck)
{
    struct picture picture = {text, stances, count, job_size, is_stuck};

    if (count) qsort(stances, count, sizeof *stances, by_rank);
    if (is_stuck) print_cause(&picture);
    print_groups(&picture);
    print_near_misses(&picture);
}
