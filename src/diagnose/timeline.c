#include "diagnose/timeline.h"

#include "base/log.h"
#include "base/memory.h"

#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

enum { FIRST_CAPACITY = 1024, LONGEST_STRING = 256, LONGEST_EVENT = 16 * LONGEST_STRING };

void timeline_open(struct timeline *timeline, const struct courier *courier, const char *value_name, int64_t memory,
                   int64_t origin)
{
    *timeline =
        (struct timeline){courier, value_name, .limit = memory / sizeof(struct event), .opening.offset = -origin};
}

int timeline_read_clocks(struct timeline *timeline)
{
    return courier_read_clocks(timeline->courier, &timeline->opening);
}

int timeline_own_thread(void)
{
    static _Thread_local int number = -1;
    static int threads;

    return number < 0 ? (number = threads++) : number;
}

static bool grow(struct timeline *timeline)
{
    size_t capacity = MIN(MAX(2 * timeline->capacity, FIRST_CAPACITY), timeline->limit);
    struct event *events = capacity > timeline->count ? realloc(timeline->events, capacity * sizeof *events) : NULL;

    if (!events) return false;
    timeline->events = events;
    timeline->capacity = capacity;
    return true;
}

void timeline_add(struct timeline *timeline, const struct event *event)
{
    if (timeline->count < timeline->capacity || (!timeline->dropped && grow(timeline)))
        timeline->events[timeline->count++] = *event;
    else
        timeline->dropped++;
}

/* ---- JSON ---- */

/* The length of the well-formed UTF-8 character at `text`, or 0. */
static int character_length(const unsigned char *text)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    int length = *text < 0xc0 ? 0 : *text < 0xe0 ? 2 : *text < 0xf0 ? 3 : *text < 0xf8 ? 4 : 0;
    uint32_t code = *text & 0x7f >> length;

    if (*text < 0x80) return 1;
    for (int i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80) return 0;
        code = code << 6 | (text[i] & 0x3f);
    }
    return code >= least[length] && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff) ? length : 0;
}

static char *put_string(char *to, const char *key, const char *string)
{
    const unsigned char *start = (const unsigned char *)string;

    to += sprintf(to, "\"%s\":\"", key);
    for (const unsigned char *at = start; *at && at - start < LONGEST_STRING;) {
        int length = character_length(at);
        if (!length || *at < ' ' || *at == '"' || *at == '\\')
            to += sprintf(to, "\\u%04x", length ? *at : 0xfffd);
        else
            to = mempcpy(to, at, length);
        at += MAX(length, 1);
    }
    return stpcpy(to, "\"");
}

/* In integers, since the program may have chosen a locale with a decimal comma. */
static char *put_microseconds(char *to, const char *key, int64_t nanoseconds)
{
    return to + sprintf(to, ",\"%s\":%" PRId64 ".%03d", key, nanoseconds / 1000, (int)(nanoseconds % 1000));
}

struct writer {
    struct collection collection;
    const struct timeline *timeline;
    struct clock_reading closing;
    size_t written;
    bool has_begun;

    /* On rank 0 */
    FILE *file;
    int64_t dropped;
    int failure; /* an errno */
};

/* Clocks drift, so the offset is interpolated between its two readings. */
static int64_t common_time(const struct writer *writer, int64_t time)
{
    struct clock_reading first = writer->timeline->opening, last = writer->closing;
    double part = (double)MAX(time - first.moment, 0) / (double)MAX(last.moment - first.moment, 1);

    return MAX(time + first.offset + (int64_t)(part * (double)(last.offset - first.offset)), 0);
}

/* Perfetto drops an arrow whose id is not a number of 64 bits. Scrambling the ranks keeps the pairs' ids apart. */
static uint64_t arrow_id(int sender, int receiver, int tag, uint32_t number)
{
    uint64_t pair = (uint64_t)sender << 32 | (uint32_t)receiver;

    for (int i = 0; i < 2; i++) pair = (pair ^ pair >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    return pair ^ ((uint64_t)tag << 32 | number);
}

static char *put_arrow(char *to, const struct event *event, int rank)
{
    bool is_tail = event->kind == EVENT_ARROW_TAIL;
    int peer = event->arrow.peer, tag = event->arrow.tag;
    uint64_t id = arrow_id(is_tail ? rank : peer, is_tail ? peer : rank, tag, event->arrow.number);

    return to + sprintf(to, ",\"ph\":%s,\"cat\":\"message\",\"id\":\"0x%" PRIx64 "\",\"args\":{\"tag\":%d",
                        is_tail ? "\"s\"" : "\"f\",\"bp\":\"e\"", id, tag);
}

static char *put_event(char *to, const struct writer *writer, const struct event *event)
{
    int rank = writer->timeline->courier->rank;
    int64_t start = common_time(writer, event->time);

    to = put_string(stpcpy(to, ",\n{"), "name", event->name);
    to += sprintf(to, ",\"pid\":%d,\"tid\":%d", rank, event->thread);
    to = put_microseconds(to, "ts", start);
    if (event->kind == EVENT_SLICE)
        to = put_microseconds(to, "dur", common_time(writer, event->time + event->duration) - start);
    if (event->kind == EVENT_SLICE || event->kind == EVENT_INSTANT) {
        to += sprintf(to, ",\"ph\":%s,\"args\":{", event->kind == EVENT_SLICE ? "\"X\"" : "\"i\",\"s\":\"t\"");
        if (*event->text) to = put_string(to, "text", event->text);
    } else {
        to = put_arrow(to, event, rank);
    }
    if (event->value)
        to += sprintf(to, "%s\"%s\":%" PRId64, to[-1] == '{' ? "" : ",", writer->timeline->value_name, event->value);
    return stpcpy(to, "}}");
}

/* Names the rank's track, and marks on it where events begin to be missing. */
static char *put_heading(char *to, const struct writer *writer)
{
    static const char form[] = ",\n{\"name\":\"process_%s\",\"ph\":\"M\",\"pid\":%d,\"tid\":0,\"ts\":0,\"args\":{";
    const struct timeline *timeline = writer->timeline;
    int rank = timeline->courier->rank;
    char host[64] = "", name[128];

    gethostname(host, sizeof host - 1);
    snprintf(name, sizeof name, "rank %d on %s", rank, host);
    to = put_string(to + sprintf(to, form, "name", rank), "name", name);
    to += sprintf(to, "}}");
    to += sprintf(to, form, "sort_index", rank);
    to += sprintf(to, "\"sort_index\":%d}}", rank);
    if (!timeline->dropped) return to;

    snprintf(name, sizeof name, "%" PRId64 " later events were dropped", timeline->dropped);
    int64_t time = timeline->count ? timeline->events[timeline->count - 1].time : timeline->opening.moment;
    return put_event(to, writer, &(struct event){EVENT_INSTANT, .time = time, .name = name});
}

/* A piece begins with a count of dropped events, which is 0 after the first. */
static size_t produce(struct collection *collection, void *piece)
{
    struct writer *writer = CONTAINER_OF(collection, struct writer, collection);
    const struct timeline *timeline = writer->timeline;
    int64_t dropped = writer->has_begun ? 0 : timeline->dropped;

    if (writer->has_begun && writer->written == timeline->count) return 0;

    char *to = mempcpy(piece, &dropped, sizeof dropped);
    if (!writer->has_begun) to = put_heading(to, writer);
    writer->has_begun = true;
    while (writer->written < timeline->count && to + LONGEST_EVENT < (char *)piece + PIECE_BYTES)
        to = put_event(to, writer, &timeline->events[writer->written++]);
    return to - (char *)piece;
}

/* ---- The file ---- */

static const char HEAD[] = "{\"traceEvents\":[\n{\"name\":\"thread_name\",\"ph\":\"M\",\"pid\":0,\"tid\":0,\"ts\":0,"
                           "\"args\":{\"name\":\"main\"}}";

/* Where the file can seek, each write brings a tail that the next overwrites. So a kill leaves a file that opens. */
static void append(struct writer *writer, const void *text, size_t length, bool is_last)
{
    int file = fileno(writer->file);
    char tail[128];
    struct iovec parts[] = {{(void *)text, length}, {tail, 0}};

    if (is_last || lseek(file, 0, SEEK_CUR) >= 0)
        parts[1].iov_len = sprintf(
            tail, "\n],\"displayTimeUnit\":\"ns\",\"otherData\":{\"droppedEvents\":%" PRId64 "}}\n", writer->dropped);

    off_t tail_length = (off_t)parts[1].iov_len;
    while (!writer->failure && parts[0].iov_len + parts[1].iov_len) {
        ssize_t written = TEMP_FAILURE_RETRY(writev(file, parts, COUNT_OF(parts)));
        if (written < 0) writer->failure = errno;
        for (struct iovec *part = parts; written > 0; part++) {
            size_t done = MIN((size_t)written, part->iov_len);
            *part = (struct iovec){(char *)part->iov_base + done, part->iov_len - done};
            written -= (ssize_t)done;
        }
    }
    lseek(file, -tail_length, SEEK_CUR);
}

void timeline_reserve_file(FILE *file)
{
    if (lseek(fileno(file), 0, SEEK_CUR) != 0) return;
    append(&(struct writer){.file = file}, HEAD, strlen(HEAD), true);
    lseek(fileno(file), 0, SEEK_SET);
}

static void take(struct collection *collection, int rank, const void *piece, size_t length)
{
    struct writer *writer = CONTAINER_OF(collection, struct writer, collection);
    const int64_t *dropped = piece;

    if (length < sizeof *dropped || !writer->file) return;
    writer->dropped += *dropped;
    append(writer, dropped + 1, length - sizeof *dropped, false);
}

static bool finish_file(struct writer *writer, const char *path)
{
    append(writer, "", 0, true);
    if (fclose(writer->file) && !writer->failure) writer->failure = errno;
    if (writer->failure) {
        log_message("cannot write the timeline to %s: %s", path, strerror(writer->failure));
        return false;
    }
    if (writer->dropped)
        log_message("%" PRId64 " events were dropped from %s for lack of room\nRaise WEFT_TRACE_LIMIT.",
                    writer->dropped, path);
    return true;
}

int timeline_close(struct timeline *timeline, FILE *file, const char *path)
{
    struct writer writer = {{produce, take}, timeline, timeline->opening, .file = file};
    int err = courier_read_clocks(timeline->courier, &writer.closing);

    if (!timeline->opening.moment) timeline->opening = writer.closing;
    if (file) append(&writer, HEAD, strlen(HEAD), false);

    int collecting_err = courier_collect(timeline->courier, &writer.collection);
    if (!err) err = collecting_err;
    if (file && !finish_file(&writer, path) && !err) err = -1;
    free(timeline->events);
    *timeline = (struct timeline){0};
    return err;
}
