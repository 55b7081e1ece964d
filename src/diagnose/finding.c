#include "diagnose/finding.h"

#include "base/log.h"
#include "base/memory.h"
#include "diagnose/naming.h"

#include <stdarg.h>
#include <string.h>

enum { MOST_FINDINGS = 24, LINE_SIZE = 320 };

bool finding_is_new(enum finding_kind kind, uintptr_t site)
{
    static struct {
        enum finding_kind kind;
        uintptr_t site;
    } told[MOST_FINDINGS];
    static int count;

    for (int i = 0; i < count; i++)
        if (told[i].kind == kind && told[i].site == site) return false;
    if (count == MOST_FINDINGS) return false;
    told[count].kind = kind;
    told[count++].site = site;
    return true;
}

static char kept[MOST_FINDINGS][LINE_SIZE];
static int kept_count;

void finding_keep(const char *format, ...)
{
    va_list arguments;

    if (kept_count == MOST_FINDINGS) return;
    va_start(arguments, format);
    vsnprintf(kept[kept_count++], LINE_SIZE, format, arguments);
    va_end(arguments);
}

struct digest {
    struct collection collection;
    int size, count, left_out;
    char lines[MOST_FINDINGS][LINE_SIZE];
    bool *ranks; /* a row for each line */
};

static size_t produce(struct collection *collection, void *piece)
{
    size_t length = kept_count * sizeof *kept;

    memcpy(piece, kept, length);
    kept_count = 0;
    return length;
}

static void take(struct collection *collection, int rank, const void *piece, size_t length)
{
    struct digest *digest = CONTAINER_OF(collection, struct digest, collection);

    for (const char *line = piece; length >= LINE_SIZE; line += LINE_SIZE, length -= LINE_SIZE) {
        int index = 0;
        while (index < digest->count && strncmp(digest->lines[index], line, LINE_SIZE - 1) != 0) index++;
        if (index == MOST_FINDINGS) {
            digest->left_out++;
            continue;
        }
        if (index == digest->count) {
            COPY_TEXT(digest->lines[index], line);
            digest->count++;
        }
        digest->ranks[index * digest->size + rank] = true;
    }
}

static void print_digest(const struct digest *digest)
{
    for (int i = 0; i < digest->count; i++) {
        char ranks[256] = "";
        FILE *text = fmemopen(ranks, sizeof ranks - 1, "w");
        if (text) {
            print_ranks(text, digest->ranks + i * digest->size, digest->size);
            fclose(text);
        }
        log_message("check: %s %s", ranks, digest->lines[i]);
    }
    if (digest->left_out) log_message("check: %d more findings are left out", digest->left_out);
}

void findings_print_kept(const struct courier *courier)
{
    struct digest digest = {.collection = {produce, take}, .size = courier->size};

    if (courier->rank == 0) digest.ranks = NEW_ARRAY(bool, MOST_FINDINGS * courier->size);
    courier_collect(courier, &digest.collection);
    print_digest(&digest);
    free(digest.ranks);
}
