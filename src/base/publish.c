/* Between cores that share no cache, stores that go straight to memory are several times faster than ordinary ones, and
 * between those that do they are slower. A virtual machine hides which it is, and may change it. So a few pages of the
 * destination always get the one kind, a few always the other, both are timed, and the rest follow the winner. */
#include "base/clock.h"
#include "base/copy.h"

_Thread_local struct publish_contest publish_contest;

#if defined(__x86_64__)
#include <immintrin.h>

/* A prime, so that buffers at any regular distance have their share of trials. */
enum { TRIAL_PERIOD = 61, CACHED_TRIAL = 0, STREAMED_TRIAL = TRIAL_PERIOD / 2 };

/* Streaming also slows the reader, so it has to win clearly, and more than once. */
enum { MARGIN = 2, VOTES_TO_STREAM = 3 };

static void stream(char *to, const char *from, size_t bytes)
{
    for (size_t done = 0; done < bytes; done += sizeof(__m128i))
        _mm_stream_si128((__m128i *)(to + done), _mm_loadu_si128((const __m128i *)(from + done)));
    _mm_sfence();
}

static int64_t time_page(void (*copy)(char *, const char *, size_t), char *to, const char *from)
{
    for (size_t line = 0; line < PUBLISHED_PAGE; line += CACHE_LINE) (void)*(const volatile char *)(from + line);
    _mm_mfence();

    int64_t start = clock_now();
    copy(to, from, PUBLISHED_PAGE);
    _mm_mfence();
    return clock_now() - start;
}

static void try_streaming(char *to, const char *from)
{
    int64_t time = time_page(stream, to, from), before = publish_contest.streamed_time;

    /* An interrupt or a page fault moves it only a little. */
    publish_contest.streamed_time = before ? MIN(time, before + before / 4) : time;
}

static void try_caching(char *to, const char *from)
{
    bool loses =
        time_page(copy_long, to, from) > MARGIN * publish_contest.streamed_time && publish_contest.streamed_time;

    publish_contest.votes =
        loses ? MIN(publish_contest.votes + 1, MOST_PUBLISH_VOTES) : MAX(publish_contest.votes - 1, 0);
}

static void follow_winner(char *to, const char *from, size_t bytes)
{
    size_t head = MIN(-(uintptr_t)to % CACHE_LINE, bytes), lines = (bytes - head) / CACHE_LINE * CACHE_LINE;

    if (publish_contest.votes < VOTES_TO_STREAM || !lines) {
        copy_bytes(to, from, bytes);
        return;
    }
    copy_bytes(to, from, head);
    copy_bytes(to + head + lines, from + head + lines, bytes - head - lines);
    stream(to + head, from + head, lines);
}

void publish_long(char *to, const char *from, size_t bytes)
{
    char *end = to + bytes;

    for (uintptr_t page = ROUND_UP((uintptr_t)to, PUBLISHED_PAGE) / PUBLISHED_PAGE;
         page < (uintptr_t)end / PUBLISHED_PAGE; page++) {
        if (page % TRIAL_PERIOD != CACHED_TRIAL && page % TRIAL_PERIOD != STREAMED_TRIAL) continue;

        size_t before = page * PUBLISHED_PAGE - (uintptr_t)to;
        follow_winner(to, from, before);
        (page % TRIAL_PERIOD == CACHED_TRIAL ? try_caching : try_streaming)(to + before, from + before);
        to += before + PUBLISHED_PAGE;
        from += before + PUBLISHED_PAGE;
    }
    follow_winner(to, from, end - to);
}

#else

void publish_long(char *to, const char *from, size_t bytes)
{
    copy_long(to, from, bytes);
}

#endif
