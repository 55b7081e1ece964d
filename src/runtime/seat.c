#include "runtime/seat.h"

#include "base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static struct sockaddr_un name_of_seat(const struct words *environment)
{
    static const char *const marks[] = {"PMIX_NAMESPACE", "PMIX_RANK", "PMIX_SERVER_URI2", "PMI_RANK"};
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    struct words values = {0};

    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        const char *value = words_value(environment, marks[i]);
        words_add(&values, value ? value : "");
    }
    if (!*values.items[0]) words_format(&values, "%d", getpgrp()); /* PMI's variables name no job */

    char *all = words_join(&values, " ");
    sprintf(name.sun_path + 1, "weft.seat.%016" PRIx64, text_hash(all));
    free(all);
    words_free(&values);
    return name;
}

/* Returns the socket, or minus an errno. */
static int sit_down(const struct words *environment)
{
    struct sockaddr_un name = name_of_seat(environment);
    int seat = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (seat >= 0 && !bind(seat, (struct sockaddr *)&name, sizeof name)) return seat;

    int reason = errno;
    if (seat >= 0) close(seat);
    return -reason;
}

bool seat_take(void)
{
    if (!getenv("PMIX_NAMESPACE") && !getenv("PMI_FD")) return true;
    return sit_down(&(struct words){.items = environ}) != -EADDRINUSE;
}

bool seat_is_empty(const struct words *environment)
{
    int seat = sit_down(environment);

    return seat >= 0 && !close(seat);
}
