#include "diagnose/checks/finding.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/settings.h"
#include "diagnose/naming.h"
#include "diagnose/site.h"
#include "runtime/runtime.h"

#include <pthread.h>
#include <search.h>
#include <stdarg.h>
#include <string.h>

enum { MOST_FINDINGS = 24, LINE_SIZE = 320 };

/* A thread that calls MPI when it may not has no other lock. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

bool finding_is_new(enum finding_kind kind, uintptr_t site)
{
    static struct {
        enum finding_kind kind;
        uintptr_t site;
    } told[MOST_FINDINGS];
    static int count;
    int i = 0;

    pthread_mutex_lock(&mutex);
    while (i < count && (told[i].kind != kind || told[i].site != site)) i++;

    bool is_new = i == count && count < MOST_FINDINGS;
    if (is_new) {
        told[count].kind = kind;
        told[count++].site = site;
    }
    pthread_mutex_unlock(&mutex);
    return is_new;
}

struct description {
    const char *call;
    const void *site;
    char *text;
};

static int by_call_and_site(const void *a, const void *b)
{
    return memcmp(a, b, offsetof(struct description, text));
}

const char *finding_place(const char *call, const void *site)
{
    static void *descriptions; /* a tree */
    struct description key = {call, site, NULL};

    pthread_mutex_lock(&mutex);

    struct description **entry = tfind(&key, &descriptions, by_call_and_site);
    key.text = entry ? (*entry)->text : site_describe(call, site);
    if (!entry) tsearch(memory_duplicate(&key, sizeof key), &descriptions, by_call_and_site);
    pthread_mutex_unlock(&mutex);
    return key.text;
}

void finding_report(const char *format, ...)
{
    va_list arguments;
    char *text;

    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0) text = memory_format("%s", format);
    va_end(arguments);
    if (settings.check == CHECK_FATAL) runtime_abort(EXIT_FAILURE, memory_format("check: %s", text));
    log_message("check: %s", text);
    free(text);
}

/* ---- Findings that wait for the end ---- */

struct kept {
    char text[LINE_SIZE - 1];
    bool is_leak;
};

static struct kept kept[MOST_FINDINGS];
static int kept_count;

/* A mistake takes the last place from a leak, since only it can fail the job. */
static void keep(bool is_leak, const char *format, va_list arguments)
{
    if (kept_count == MOST_FINDINGS && is_leak) return;
    if (kept_count < MOST_FINDINGS) kept_count++;
    kept[kept_count - 1].is_leak = is_leak;
    vsnprintf(kept[kept_count - 1].text, sizeof kept->text, format, arguments);
}

void finding_keep(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    keep(false, format, arguments);
    va_end(arguments);
}

void finding_keep_leak(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    keep(true, format, arguments);
    va_end(arguments);
}

struct digest {
    struct collection collection;
    int size, count, left_out;
    bool has_mistake;
    char lines[MOST_FINDINGS][sizeof kept->text];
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

    for (const struct kept *finding = piece; length >= sizeof *finding; finding++, length -= sizeof *finding) {
        const char *line = finding->text;
        int index = 0;
        digest->has_mistake |= !finding->is_leak;
        while (index < digest->count && strncmp(digest->lines[index], line, sizeof finding->text - 1) != 0) index++;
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
    if (digest.has_mistake && settings.check == CHECK_FATAL)
        runtime_abort(EXIT_FAILURE, "check: the job fails, since WEFT_CHECK is fatal and not all findings are leaks");
}
