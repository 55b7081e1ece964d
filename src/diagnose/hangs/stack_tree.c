/* Stacks as a tree, from main downwards. It branches where the ranks part. */
#include "base/memory.h"
#include "diagnose/hangs/stacks.h"
#include "diagnose/naming.h"

#include <string.h>

enum {
    MOST_TIPS = 12,
    MOST_NAMED = 64, /* at one fork, since looking a frame up takes time */
    FIRST_SHOWN = 3, /* of a long run of frames without a fork */
    LAST_SHOWN = 6,
};

struct tree {
    FILE *text;
    int job_size;
};

/* Groups that agree in their outer frames. */
struct branch {
    const struct stack_group **groups;
    int count, rank_count;
    struct frame_names *names; /* of the frame in which it leaves its fork, if it has been looked up */
};

static void branch_add(struct branch *branch, const struct stack_group *group)
{
    branch->groups = memory_resize(branch->groups, branch->count + 1, sizeof(struct stack_group *));
    branch->groups[branch->count++] = group;
    branch->rank_count += group->rank_count;
}

static void branch_absorb(struct branch *branch, struct branch *other)
{
    for (int i = 0; i < other->count; i++) branch_add(branch, other->groups[i]);
    free(other->groups);
    free(other->names);
    *other = (struct branch){0};
}

/* Levels count from the outermost frame. The index is negative below the innermost. */
static int index_at(const struct stack_group *group, int level)
{
    return group->stack.backtrace.depth - 1 - level;
}

static bool agree_at(const struct stack_group *a, const struct stack_group *b, int level)
{
    int i = index_at(a, level), j = index_at(b, level);

    if (i < 0 || j < 0) return i < 0 && j < 0;
    return a->stack.backtrace.offsets[i] == b->stack.backtrace.offsets[j] &&
           (!i && a->stack.is_vague) == (!j && b->stack.is_vague) &&
           !strcmp(backtrace_module(&a->stack.backtrace, i), backtrace_module(&b->stack.backtrace, j));
}

static bool goes_on_as_one(const struct branch *branch, int level)
{
    for (int i = 1; i < branch->count; i++)
        if (!agree_at(branch->groups[0], branch->groups[i], level)) return false;
    return index_at(branch->groups[0], level) >= 0;
}

/* ---- Lines ---- */

/* An innermost frame that has only an address goes by that of its function. */
static void name_frame(const struct stack_group *group, int level, struct frame_names *names)
{
    struct backtrace backtrace = group->stack.backtrace;
    int index = index_at(group, level);

    if (index < 0) {
        *names = (struct frame_names){1, .names = {"there"}};
        if (!level) COPY_TEXT(*names->names, "no stack could be read");
        return;
    }
    backtrace_name_frame(&backtrace, index, names);
    if (!index && !names->has_line && group->stack.function) {
        *backtrace.offsets = group->stack.function;
        backtrace_name_frame(&backtrace, index, names);
    } else if (!index && group->stack.is_vague) {
        size_t length = strlen(*names->names);
        snprintf(*names->names + length, sizeof *names->names - length, ", or near it");
    }
}

static void begin_line(const struct tree *tree, int indent)
{
    fprintf(tree->text, "\n%*s", 2 * indent, "");
}

static void print_members(const struct tree *tree, const struct branch *branch, int indent)
{
    bool *members = NEW_ARRAY(bool, tree->job_size);

    for (int i = 0; i < branch->count; i++) stack_group_mark(branch->groups[i], members, true);
    begin_line(tree, indent);
    print_ranks(tree->text, members, tree->job_size);
    fputs(": ", tree->text);
    free(members);
}

static void print_names(const struct tree *tree, const struct frame_names *names, int indent, bool continues_line)
{
    for (int i = names->count - 1; i >= 0; i--, continues_line = false) {
        if (!continues_line) begin_line(tree, indent);
        fputs(names->names[i], tree->text);
    }
}

/* ---- Forks ---- */

static int by_ranks(const void *a, const void *b)
{
    return ((const struct branch *)a)->rank_count - ((const struct branch *)b)->rank_count;
}

/* The commonest comes first, and then the rarest, since an odd rank is often the cause. Empty ones are dropped. */
static int put_in_order(struct branch *branches, int count)
{
    int kept = 0;

    for (int i = 0; i < count; i++)
        if (branches[i].count) branches[kept++] = branches[i];
    qsort(branches, kept, sizeof *branches, by_ranks);

    struct branch commonest = branches[kept - 1];
    memmove(branches + 1, branches, (kept - 1) * sizeof *branches);
    *branches = commonest;
    return kept;
}

static bool read_alike(const struct frame_names *a, const struct frame_names *b)
{
    for (int i = 0; i < MIN(a->count, b->count); i++)
        if (strcmp(a->names[i], b->names[i]) != 0) return false;
    return a->count == b->count;
}

/* Gives the number of branches. Frames at different addresses of one line make one. */
static int fork_at(const struct branch *trunk, int level, struct branch *branches)
{
    int count = 0;

    for (int i = 0; i < trunk->count; i++) {
        int at = 0;
        while (at < count && !agree_at(*branches[at].groups, trunk->groups[i], level)) at++;
        count += at == count;
        branch_add(&branches[at], trunk->groups[i]);
    }
    put_in_order(branches, count);
    for (int i = 0; i < MIN(count, MOST_NAMED); i++) {
        int twin = 0;
        name_frame(*branches[i].groups, level, branches[i].names = NEW(struct frame_names));
        while (twin < i && !(branches[twin].names && read_alike(branches[twin].names, branches[i].names))) twin++;
        if (twin < i) branch_absorb(&branches[twin], &branches[i]);
    }
    return put_in_order(branches, count);
}

static void print_from(const struct tree *tree, const struct branch *trunk, int level, int indent, int tips);

static void print_fork(const struct tree *tree, const struct branch *trunk, int level, int indent, int tips)
{
    struct branch *branches = NEW_ARRAY(struct branch, trunk->count), rest = {0};
    int count = fork_at(trunk, level, branches), shown = count > tips ? tips - 1 : count, wishes = 0;

    for (int i = shown; i < count; i++) branch_absorb(&rest, &branches[i]);
    for (int i = 0; i < shown; i++) wishes += branches[i].count - 1;
    for (int i = 0, spare = MAX(tips - count, 0); i < shown; i++) {
        struct branch *branch = &branches[i];
        int wish = branch->count - 1, share = wish ? (spare * wish + wishes - 1) / wishes : 0;

        spare -= share;
        wishes -= wish;
        if (!branch->names) name_frame(*branch->groups, level, branch->names = NEW(struct frame_names));
        if (count > 1) print_members(tree, branch, indent);
        print_names(tree, branch->names, indent + (count > 1), count > 1);
        print_from(tree, branch, level + 1, indent + (count > 1), 1 + share);
        free(branch->groups);
        free(branch->names);
    }
    if (rest.count) {
        print_members(tree, &rest, indent);
        fprintf(tree->text, "in %d %splaces", count - shown, shown ? "other " : "");
    }
    free(rest.groups);
    free(branches);
}

static void print_from(const struct tree *tree, const struct branch *trunk, int level, int indent, int tips)
{
    struct frame_names names;
    int end = level;
    bool goes_on = false;

    while (goes_on_as_one(trunk, end)) end++;
    for (int first = level; level < end; level++) {
        if (level == first + FIRST_SHOWN && end - level > LAST_SHOWN + 1) {
            begin_line(tree, indent);
            fputs("...", tree->text);
            level = end - LAST_SHOWN;
        }
        name_frame(*trunk->groups, level, &names);
        print_names(tree, &names, indent, false);
    }
    for (int i = 0; i < trunk->count; i++) goes_on |= index_at(trunk->groups[i], level) >= 0;
    if (goes_on) print_fork(tree, trunk, level, indent, tips);
}

void stacks_print(FILE *text, const struct stacks *stacks, int job_size)
{
    struct tree tree = {text, job_size};
    struct branch all = {0};
    bool has_any = false;

    if (!stacks->count) return;
    for (int i = 0; i < stacks->count; i++) {
        branch_add(&all, &stacks->groups[i]);
        has_any |= stacks->groups[i].stack.backtrace.depth;
    }
    print_members(&tree, &all, 0);
    fputs(has_any ? "outside MPI, in" : "outside MPI, where no stack could be read: that needs libdw and ptrace", text);
    print_from(&tree, &all, 0, 1, MOST_TIPS);
    free(all.groups);
}
