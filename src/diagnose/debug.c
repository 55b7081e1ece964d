#include "diagnose/debug.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/settings.h"
#include "runtime/runtime.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

static FILE *file;
static int64_t start;

bool debug_is_on(void)
{
    return settings.debug || *settings.debug_file;
}

int debug_open(void)
{
    start = clock_now();
    if (!*settings.debug_file) return MPI_SUCCESS;

    char *path = job.spawned ? memory_format("%s.%08x.%d", settings.debug_file, job.id, job.rank)
                             : memory_format("%s.%d", settings.debug_file, job.rank);
    int err = MPI_SUCCESS;
    if ((file = fopen(path, "we")))
        setvbuf(file, NULL, _IOLBF, 0); /* the job may well be killed */
    else
        err = error_new(MPI_ERR_IO, "cannot write the debug log to %s: %m\nChange WEFT_DEBUG_FILE.", path);
    free(path);
    return err;
}

void debug_close(void)
{
    if (file) fclose(file);
    file = NULL;
}

static PRINTF_LIKE(1) void record(const char *format, ...)
{
    char line[256];
    va_list arguments;

    if (!debug_is_on()) return;

    int64_t time = (clock_now() - start) / MICROSECOND;
    int length = sprintf(line, "%" PRId64 ".%06d ", time / 1000000, (int)(time % 1000000));
    va_start(arguments, format);
    vsnprintf(line + length, sizeof line - length, format, arguments);
    va_end(arguments);
    if (file)
        fprintf(file, "%s\n", line);
    else
        log_message("%s", line);
}

void debug_packet(int process, bool outgoing, const char *kind, struct packet_head head, size_t length)
{
    record("%s %s %s rank %d: context %" PRIu32 ", source %d, tag %d, %zu bytes", outgoing ? "sent" : "got", kind,
           outgoing ? "to" : "from", process, head.context, head.source, head.tag, length);
}

void debug_receive(const struct request *receive)
{
    record("posted a receive: context %" PRIu32 ", source %d, tag %d, %" PRId64 " bytes",
           receive->partner.comm->context * CHANNELS + receive->partner.channel, receive->partner.rank,
           receive->partner.tag, buffer_size(&receive->data));
}

void debug_match(const struct incoming *message)
{
    record("matched message %" PRIu32 " from rank %d: context %" PRIu32 ", tag %d, %" PRId64 " bytes", message->number,
           message->process, message->context * CHANNELS + message->channel, message->tag, message->bytes);
}
