#include "runtime/layout.h"

#include "base/memory.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

/* Consecutive ranks that lie on consecutive nodes, `each` on every one. */
struct stretch {
    int first_rank, first_node, nodes, each;
};

static bool reaches(const struct stretch *stretch, int node)
{
    return node >= stretch->first_node && node < stretch->first_node + stretch->nodes;
}

int layout_node_of(const struct layout *layout, int rank)
{
    if (layout->run) return rank / layout->run % layout->node_count;

    int low = 0, high = layout->stretch_count;
    while (high - low > 1) {
        int middle = (low + high) / 2;
        *(layout->stretches[middle].first_rank <= rank ? &low : &high) = middle;
    }
    const struct stretch *stretch = &layout->stretches[low];
    return stretch->first_node + (rank - stretch->first_rank) / stretch->each;
}

/* How many of the ranks below `end` lie on the node. */
static int count_below(const struct layout *layout, int node, int end)
{
    int run = layout->run, count = 0;

    if (run) {
        int round = run * layout->node_count;
        return end / round * run + MIN(MAX(end % round - node * run, 0), run);
    }
    for (const struct stretch *at = layout->stretches; at < layout->stretches + layout->stretch_count; at++)
        if (reaches(at, node))
            count += MIN(MAX(end - at->first_rank - (node - at->first_node) * at->each, 0), at->each);
    return count;
}

int layout_node_size(const struct layout *layout, int node)
{
    return count_below(layout, node, layout->size);
}

int layout_position(const struct layout *layout, int rank)
{
    return count_below(layout, layout_node_of(layout, rank), rank);
}

int layout_member(const struct layout *layout, int node, int position)
{
    int run = layout->run;

    if (run) return (position / run * layout->node_count + node) * run + position % run;
    for (const struct stretch *at = layout->stretches;; at++) {
        if (!reaches(at, node)) continue;
        if (position < at->each) return at->first_rank + (node - at->first_node) * at->each + position;
        position -= at->each;
    }
}

/* ---- Making one ---- */

/* Takes the ranks in order. */
struct dealer {
    struct layout layout; /* whose size counts the ranks that are in stretches */
    int node, waiting;    /* the last node that was dealt to, and its ranks that are in none yet */
    int *numbers;         /* for each host, one more than its node's, or 0 before its first rank */
    int host_limit;
};

static void settle(struct dealer *dealer)
{
    struct layout *layout = &dealer->layout;
    int count = layout->stretch_count;
    struct stretch *last = count ? &layout->stretches[count - 1] : NULL;

    if (!dealer->waiting) return;
    if (last && last->each == dealer->waiting && last->first_node + last->nodes == dealer->node) {
        last->nodes++;
    } else {
        if (!(count & (count - 1))) layout->stretches = memory_resize(layout->stretches, 2 * count + 1, sizeof *last);
        layout->stretches[layout->stretch_count++] = (struct stretch){layout->size, dealer->node, 1, dealer->waiting};
    }
    layout->size += dealer->waiting;
    dealer->waiting = 0;
}

static void deal(struct dealer *dealer, int host, int ranks)
{
    if (host >= dealer->host_limit) {
        int limit = 2 * host + 1;
        dealer->numbers = memory_resize(dealer->numbers, limit, sizeof(int));
        memset(dealer->numbers + dealer->host_limit, 0, (limit - dealer->host_limit) * sizeof(int));
        dealer->host_limit = limit;
    }
    if (!dealer->numbers[host]) dealer->numbers[host] = ++dealer->layout.node_count;
    if (dealer->numbers[host] - 1 != dealer->node) settle(dealer);
    dealer->node = dealer->numbers[host] - 1;
    dealer->waiting += ranks;
}

static struct layout conclude(struct dealer *dealer)
{
    struct layout *layout = &dealer->layout;
    int visits = 0;

    settle(dealer);
    free(dealer->numbers);
    layout->run = layout->stretches ? layout->stretches->each : 0;
    for (const struct stretch *at = layout->stretches; at < layout->stretches + layout->stretch_count; at++) {
        bool is_remainder = at->first_rank + at->each == layout->size && at->each < layout->run;
        if (at->first_node != visits % layout->node_count || (at->each != layout->run && !is_remainder))
            layout->run = 0;
        visits += at->nodes;
    }
    layout->is_in_blocks = visits == layout->node_count;
    if (layout->run) layout_free(layout);
    return *layout;
}

struct layout layout_of_one_node(int size)
{
    return (struct layout){.size = size, .node_count = 1, .run = size, .is_in_blocks = true};
}

struct layout layout_of_hosts(const int *hosts, int size)
{
    struct dealer dealer = {0};

    for (int rank = 0; rank < size; rank++) deal(&dealer, hosts[rank], 1);
    return conclude(&dealer);
}

/* Moves past `before` and a number. */
static bool read_number(const char **text, const char *before, int *number)
{
    size_t length = strlen(before);

    if (strncmp(*text, before, length) != 0 || !isdigit((unsigned char)(*text)[length])) return false;

    long value = strtol(*text + length, (char **)text, 10);
    *number = (int)value;
    return value < INT32_MAX / 4;
}

bool layout_read(const char *map, int size, struct layout *layout)
{
    static const char opening[] = "(vector";
    struct dealer dealer = {0};
    int left = size, first, hosts, each;

    if (strncmp(map, opening, strlen(opening)) != 0) return false;
    for (const char *at = map + strlen(opening); left;) {
        if (!strcmp(at, ")") && left < size) at = map + strlen(opening);
        if (!read_number(&at, ",(", &first) || !read_number(&at, ",", &hosts) || !read_number(&at, ",", &each) ||
            *at++ != ')')
            break;
        for (int host = first; host < first + hosts && each && left; host++) {
            deal(&dealer, host, MIN(each, left));
            left -= MIN(each, left);
        }
    }
    *layout = conclude(&dealer);
    if (left) layout_free(layout);
    return !left;
}

struct layout layout_divided(const struct layout *layout, int node_size)
{
    struct dealer dealer = {0};

    for (int rank = 0; rank < layout->size; rank++) {
        int position = layout_position(layout, rank);
        deal(&dealer, layout_member(layout, layout_node_of(layout, rank), position - position % node_size), 1);
    }
    return conclude(&dealer);
}

void layout_free(struct layout *layout)
{
    free(layout->stretches);
    layout->stretches = NULL;
    layout->stretch_count = 0;
}
