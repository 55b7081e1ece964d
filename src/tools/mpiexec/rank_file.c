#include "tools/mpiexec/rank_file.h"

#include "base/memory.h"
#include "base/text.h"
#include "tools/mpiexec/binding.h"
#include "tools/mpiexec/lines.h"
#include "tools/mpiexec/plan.h"
#include "tools/tool.h"

#include <string.h>

#define FORM "Write each line as in `rank 0=HOST slot=0-3`, or with a socket as in `slot=1:0-3`."

struct seat {
    int rank, line;
    char *host, *cores;
};

struct seats {
    struct seat *items;
    int count;
};

static char *read_host(const char *word, const char *place)
{
    struct hosts *one = NULL;
    int index;

    if (strncasecmp(word, "+n", 2) != 0) {
        hosts_add_entry(&one, word, place);
        if (!one || one->slots > 1) tool_refuse("%s: \"%s\" is not a host name\n" FORM, place, word);

        char *name = one->items->name;
        free(one->items);
        free(one);
        return name;
    }
    if (!text_parse_number(word + 2, &index) || !plan.hosts || index >= plan.hosts->count)
        tool_refuse("%s: there is no host %s among the %d that were named\nName them with --hosts or --hostfile.",
                    place, word, plan.hosts ? plan.hosts->count : 0);
    return memory_format("%s", plan.hosts->items[index].name);
}

/* Spaces within them mean nothing. */
static char *read_cores(char *const *words, const char *place)
{
    if (!*words) return memory_format("*");

    struct words rest = {0};
    words_add_all(&rest, words + 1);

    char *cores = words_join(&rest, "");
    words_free(&rest);
    if (text_find_choice(*words, "slot|slots") < 0) tool_refuse("%s: \"%s\" means nothing here\n" FORM, place, *words);
    if (!binding_can_read(cores)) tool_refuse("%s: \"%s\" is not a list of cores\n" FORM, place, cores);
    return cores;
}

static void take_line(char *line, const char *place, void *context)
{
    struct seats *seats = context;
    struct seat seat = {.line = (int)strtol(strrchr(place, ' '), NULL, 10)};
    struct words words = {0};

    lines_tidy(line);
    line += strspn(line, " \t");
    if (!*line) return;
    if (!strncasecmp(line, "rank", strlen("rank"))) words_split(&words, line + strlen("rank"), " \t=");
    if (words.count < 2 || !text_parse_number(words.items[0], &seat.rank))
        tool_refuse("%s: this is not a rank and its host\n" FORM, place);
    seat.host = read_host(words.items[1], place);
    seat.cores = read_cores(words.items + 2, place);
    words_free(&words);
    if (!(seats->count & (seats->count - 1)))
        seats->items = memory_resize(seats->items, 2 * (size_t)seats->count + 1, sizeof seat);
    seats->items[seats->count++] = seat;
}

static int by_rank(const void *a, const void *b)
{
    const struct seat *first = a, *second = b;

    return first->rank != second->rank ? first->rank - second->rank : first->line - second->line;
}

static void check_ranks(const struct seats *seats, const char *path, int size)
{
    for (int i = 1; i < seats->count; i++)
        if (seats->items[i].rank == seats->items[i - 1].rank)
            tool_refuse("%s, line %d: rank %d is in line %d too", path, seats->items[i].line, seats->items[i].rank,
                        seats->items[i - 1].line);
    for (int rank = 0; rank < MAX(size, 1); rank++)
        if (rank == seats->count || seats->items[rank].rank != rank)
            tool_refuse("the rank file %s has no line for rank %d\n" FORM, path, rank);
}

void rank_file_read(const char *path)
{
    struct seats seats = {NEW(struct seat), 0};
    bool binds = false;

    lines_read(path, "rank file", take_line, &seats);
    qsort(seats.items, seats.count, sizeof *seats.items, by_rank);
    for (int i = 0; i < plan.program_count; i++) {
        if (plan.programs[i].hosts) tool_refuse("a rank file places all programs\nLeave out their --host.");
        if (!plan.programs[i].count) plan.programs[i].count = plan.program_count > 1 ? 1 : seats.count;
    }
    check_ranks(&seats, path, plan_size());
    if (plan.ranks_per_host || plan.spread_over || plan.placement || plan.rank_by)
        tool_refuse("a rank file places every rank\nLeave out --ppn, --map-by and --rank-by.");

    plan.hosts = NULL;
    for (const struct seat *seat = seats.items; seat < seats.items + seats.count; seat++) {
        if (seat->rank < plan_size()) {
            hosts_add_entry(&plan.hosts, seat->host, path);
            words_add(&plan.hosts_of_ranks, seat->host);
            words_add(&plan.cores_of_ranks, seat->cores);
            binds |= strcmp(seat->cores, "*") != 0;
        }
        free(seat->host);
        free(seat->cores);
    }
    free(seats.items);
    if (!binds) words_free(&plan.cores_of_ranks);
}
