#include "tools/mpiexec/output.h"

#include "base/clock.h"
#include "base/list.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHUNK = 64 << 10, LONGEST_HELD = 4 << 20, TICK_MILLISECONDS = 50 };
#define PROMPT_DELAY (100 * MILLISECOND)
#define PATIENCE (3 * SECOND) /* with an unfinished line that keeps others waiting */

/* A file that lines go to. Standard output and error share one when they are the same file. */
struct sink {
    struct stream *unfinished; /* whose line is partly written */
};

struct stream {
    struct list link; /* among `holding` while it has bytes */
    int pipe, destination;
    char *tag;
    bool may_prompt;
    char *bytes;
    size_t length;
    int64_t held_since;
};

static struct sink sinks[2], *sink_of[] = {[STDOUT_FILENO] = &sinks[0], [STDERR_FILENO] = &sinks[1]};
static int failures[STDERR_FILENO + 1]; /* the errno with which writing to each ended */
static struct list holding = LIST_INITIALIZER(holding);
static int poller, stop_request;
static pthread_t thread;

static void write_all(int destination, const char *bytes, size_t length)
{
    while (length && !failures[destination]) {
        ssize_t written = write(destination, bytes, length);
        if (written >= 0)
            bytes += written, length -= written;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){destination, POLLOUT, 0}, 1, -1);
        else if (errno != EINTR)
            failures[destination] = errno;
    }
}

static void write_tagged(const struct stream *stream, size_t length, bool starts_line)
{
    char *text;
    size_t size;
    FILE *file = open_memstream(&text, &size);

    for (const char *line = stream->bytes, *end = line + length; line < end; starts_line = true) {
        const char *newline = memchr(line, '\n', end - line);
        if (starts_line) fputs(stream->tag, file);
        line += fwrite(line, 1, (newline ? newline + 1 : end) - line, file);
    }
    fclose(file);
    write_all(stream->destination, text, size);
    free(text);
}

/* A stream is kept while it is open, has bytes or has left a line unfinished. */
static void free_if_spent(struct stream *stream)
{
    if (stream->pipe >= 0 || stream->length || sink_of[stream->destination]->unfinished == stream) return;
    free(stream->tag);
    free(stream);
}

static void end_unfinished_line(struct sink *sink)
{
    struct stream *stream = sink->unfinished;

    if (!stream) return;
    write_all(stream->destination, "\n", 1);
    sink->unfinished = NULL;
    free_if_spent(stream);
}

static void emit(struct stream *stream, size_t length)
{
    struct sink *sink = sink_of[stream->destination];

    if (sink->unfinished != stream) end_unfinished_line(sink);
    if (*stream->tag)
        write_tagged(stream, length, !sink->unfinished);
    else
        write_all(stream->destination, stream->bytes, length);
    sink->unfinished = stream->bytes[length - 1] == '\n' ? NULL : stream;

    stream->length -= length;
    memmove(stream->bytes, stream->bytes + length, stream->length);
    stream->held_since = clock_now();
    if (stream->length) return;
    list_remove(&stream->link);
    free(stream->bytes);
    stream->bytes = NULL;
    free_if_spent(stream);
}

/* How many of a stream's bytes should go out now. */
static size_t ripe_length(const struct stream *stream)
{
    const struct stream *unfinished = sink_of[stream->destination]->unfinished;
    int64_t age = clock_now() - stream->held_since;
    bool is_full = stream->length >= LONGEST_HELD;

    if (unfinished && unfinished != stream && unfinished->pipe >= 0 && age < PATIENCE && !is_full) return 0;
    if (stream->pipe < 0) return stream->length;

    const char *newline = memrchr(stream->bytes, '\n', stream->length);
    if (newline) return newline + 1 - stream->bytes;
    return unfinished == stream || is_full || (stream->may_prompt && age >= PROMPT_DELAY) ? stream->length : 0;
}

static void emit_ripe(void)
{
    list_for_each_safe(link, &holding) {
        struct stream *stream = CONTAINER_OF(link, struct stream, link);
        size_t length = ripe_length(stream);
        if (length) emit(stream, length);
    }
}

/* When nobody reads the destination any more, the rank's pipe breaks as well. */
static void take_in(struct stream *stream)
{
    static char chunk[CHUNK];
    ssize_t length = failures[stream->destination] ? 0 : read(stream->pipe, chunk, sizeof chunk);

    if (length <= 0) {
        epoll_ctl(poller, EPOLL_CTL_DEL, stream->pipe, NULL);
        close(stream->pipe);
        stream->pipe = -1;
        free_if_spent(stream);
        return;
    }
    if (!stream->length) {
        list_append(&holding, &stream->link);
        stream->held_since = clock_now();
    }
    stream->bytes = memory_resize(stream->bytes, stream->length + length, 1);
    memcpy(stream->bytes + stream->length, chunk, length);
    stream->length += length;
}

/* Takes in from the pipes that are ready, and returns how many those were. */
static int take_turn(int timeout, bool *stop)
{
    static struct epoll_event events[4096];
    int count = epoll_wait(poller, events, COUNT_OF(events), timeout);

    for (int i = 0; i < count; i++) {
        if (events[i].data.ptr)
            take_in(events[i].data.ptr);
        else
            *stop = true;
    }
    emit_ripe();
    return count;
}

static void *relay(void *unused)
{
    bool stop = false;

    while (!stop) take_turn(list_is_empty(&holding) ? -1 : TICK_MILLISECONDS, &stop);

    /* The ranks are gone, but something that they started may write for ever. */
    for (int turns = 0; turns < LONGEST_HELD / CHUNK && take_turn(0, &stop) > 0; turns++) continue;
    list_for_each_safe(link, &holding) {
        struct stream *stream = CONTAINER_OF(link, struct stream, link);
        emit(stream, stream->length);
    }
    return NULL;
}

void output_start(void)
{
    struct stat out, error;

    if (!fstat(STDOUT_FILENO, &out) && !fstat(STDERR_FILENO, &error) && out.st_dev == error.st_dev &&
        out.st_ino == error.st_ino)
        sink_of[STDERR_FILENO] = sink_of[STDOUT_FILENO];
    poller = epoll_create1(EPOLL_CLOEXEC);
    stop_request = eventfd(0, EFD_CLOEXEC);
    epoll_ctl(poller, EPOLL_CTL_ADD, stop_request, &(struct epoll_event){.events = EPOLLIN | EPOLLONESHOT});
    pthread_create(&thread, NULL, relay, NULL);
}

int output_open(int destination, const char *tag, bool may_prompt)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC)) return -1;

    struct stream *stream = NEW(struct stream);
    *stream = (struct stream){
        .pipe = ends[0], .destination = destination, .tag = memory_format("%s", tag), .may_prompt = may_prompt};
    epoll_ctl(poller, EPOLL_CTL_ADD, ends[0], &(struct epoll_event){EPOLLIN, {.ptr = stream}});
    return ends[1];
}

void output_end_error_line(void)
{
    end_unfinished_line(sink_of[STDERR_FILENO]);
}

int output_finish(void)
{
    eventfd_write(stop_request, 1);
    pthread_join(thread, NULL);
    return failures[STDOUT_FILENO];
}
