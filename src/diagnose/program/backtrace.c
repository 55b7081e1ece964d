#include "diagnose/program/backtrace.h"

#include "base/compiler.h"
#include "base/hash.h"
#include "base/text.h"

#include <inttypes.h>
#include <string.h>

enum { LONGEST_RECURSION = 8 };

/* A path for which there is no room becomes the empty one. */
static uint16_t enter_path(struct backtrace *backtrace, const char *path)
{
    size_t at = 1, size = strlen(path) + 1;

    for (; backtrace->paths[at]; at += strlen(backtrace->paths + at) + 1)
        if (!strcmp(backtrace->paths + at, path)) return (uint16_t)at;
    if (!*path || at + size >= sizeof backtrace->paths) return 0;
    memcpy(backtrace->paths + at, path, size);
    return (uint16_t)at;
}

void backtrace_add(struct backtrace *backtrace, const char *module, uint64_t offset)
{
    if (backtrace->depth == BACKTRACE_DEPTH) {
        backtrace->is_cut = true;
        return;
    }
    backtrace->modules[backtrace->depth] = enter_path(backtrace, module);
    backtrace->offsets[backtrace->depth++] = offset;
}

bool module_is_wefts(const char *path)
{
    return strstr(path, "/libmpi_abi.so") || strstr(path, "/libmpi_fortran") || strstr(path, "/libmpe.so") ||
           strstr(path, "/libweft_");
}

bool module_is_libc(const char *path)
{
    return strstr(path, "/libc.so") || strstr(path, "/libpthread.so");
}

/* The main thread's outermost is the program's own _start. */
void backtrace_trim(struct backtrace *backtrace)
{
    int depth = backtrace->depth;

    if (backtrace->is_cut || depth < 2 || !module_is_libc(backtrace_module(backtrace, depth - 2))) return;
    for (depth--; depth && module_is_libc(backtrace_module(backtrace, depth - 1));) depth--;
    if (depth) backtrace->depth = depth;
}

uint64_t backtrace_hash(const struct backtrace *backtrace, int first)
{
    uint64_t hash = 0;

    for (int i = first; i < backtrace->depth; i++)
        hash = hash_add(hash_add(hash, text_hash(backtrace_module(backtrace, i))), backtrace->offsets[i]);
    return hash;
}

bool backtrace_check(struct backtrace *backtrace)
{
    backtrace->paths[sizeof backtrace->paths - 1] = 0;
    for (int i = 0; i < BACKTRACE_DEPTH; i++)
        if (backtrace->modules[i] >= sizeof backtrace->paths) return false;
    return backtrace->depth >= 0 && backtrace->depth <= BACKTRACE_DEPTH;
}

void backtrace_name_frame(const struct backtrace *backtrace, int index, struct frame_names *names)
{
    struct source sources[DEEPEST_INLINING];
    struct place place = {.offset = backtrace->offsets[index]};

    snprintf(place.module, sizeof place.module, "%s", backtrace_module(backtrace, index));
    names->count = place_find_sources(&place, sources);
    names->has_line = sources->line;

    const char *module = basename(place.module);
    for (int i = 0; i < names->count; i++) {
        const struct source *source = &sources[i];
        char *name = names->names[i];
        size_t size = sizeof *names->names;

        if (source->line)
            snprintf(name, size, "%.95s at %.95s:%d", *source->function ? source->function : "a function", source->file,
                     source->line);
        else if (*source->function)
            snprintf(name, size, "%.95s (%.95s)", source->function, module);
        else
            snprintf(name, size, "%.95s%s0x%" PRIx64, module, *module ? "+" : "", place.offset);
    }
}

static bool are_same(const struct backtrace *backtrace, int a, int b)
{
    return backtrace->offsets[a] == backtrace->offsets[b] && backtrace->modules[a] == backtrace->modules[b];
}

/* How many frames, from `index` on, only repeat those before them. */
static int count_repeated(const struct backtrace *backtrace, int index)
{
    for (int period = 1; period <= MIN(index, LONGEST_RECURSION); period++) {
        int count = 0;
        while (index + count < backtrace->depth && are_same(backtrace, index + count, index + count - period)) count++;
        if (count >= 2 * period) return count;
    }
    return 0;
}

void backtrace_print(FILE *text, const struct backtrace *backtrace, int most)
{
    struct frame_names names;
    bool has_lines = false;
    int index = 0, repeated = 0;

    for (int shown = 0; index < backtrace->depth && shown < most; shown++) {
        if ((repeated = count_repeated(backtrace, index))) {
            index += repeated;
            fprintf(text, "\n  and so on, for %s%d more calls",
                    index == backtrace->depth && backtrace->is_cut ? "over " : "", repeated);
            continue;
        }
        const char *module = backtrace_module(backtrace, index);
        backtrace_name_frame(backtrace, index, &names);
        for (int i = 0; i < names.count; i++) fprintf(text, "\n  %s %s", index || i ? "from" : "in", names.names[i]);
        has_lines |= names.has_line && !module_is_wefts(module) && !module_is_libc(module);
        index++;
    }
    if (index < backtrace->depth || (backtrace->is_cut && !repeated)) fputs("\n  ...", text);
    if (index && !has_lines) fputs("\nSource lines need a program that is compiled with -g, and libdw.", text);
}
