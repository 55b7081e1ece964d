/* Whatever a rank starts inherits the variables that make it a rank. So the first process to call MPI with them binds
 * a socket that is named after them, which the kernel frees when that process ends or becomes another program. */
#include "base/text.h"
#include "base/words.h"
#include "runtime/launcher.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

bool seat_take(void)
{
    static const char *const marks[] = {"PMIX_NAMESPACE", "PMIX_RANK", "PMIX_SERVER_URI2", "PMI_RANK"};
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    struct words values = {0};

    if (!getenv("PMIX_NAMESPACE") && !getenv("PMI_FD")) return true;
    for (size_t i = 0; i < COUNT_OF(marks); i++) words_add(&values, getenv(marks[i]) ? getenv(marks[i]) : "");
    if (!getenv("PMIX_NAMESPACE")) words_format(&values, "%d", getpgrp()); /* PMI's variables name no job */

    char *all = words_join(&values, " ");
    sprintf(name.sun_path + 1, "weft.seat.%016" PRIx64, text_hash(all));
    free(all);
    words_free(&values);

    int seat = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (seat < 0 || !bind(seat, (struct sockaddr *)&name, sizeof name)) return true;

    bool is_taken = errno == EADDRINUSE;
    close(seat);
    return !is_taken;
}
