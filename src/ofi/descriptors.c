#include "ofi/descriptors.h"

#include "base/compiler.h"

#include <errno.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

/* Children inherit the limit, and some programs close every descriptor below it. */
enum { HIGHEST_LIMIT = 1 << 20 };

static struct rlimit limits(void)
{
    struct rlimit limit;

    getrlimit(RLIMIT_NOFILE, &limit);
    return limit;
}

void descriptors_raise_limit(void)
{
    struct rlimit limit = limits();

    limit.rlim_cur = MAX(limit.rlim_cur, MIN(limit.rlim_max, HIGHEST_LIMIT));
    setrlimit(RLIMIT_NOFILE, &limit);
}

const char *descriptors_diagnosis(void)
{
    static _Thread_local char text[192];
    int spare = eventfd(0, EFD_CLOEXEC);

    if (spare >= 0) close(spare);
    if (spare >= 0 || (errno != EMFILE && errno != ENFILE)) return NULL;
    if (errno == ENFILE) return "This node has reached its limit of open files. Raise fs.file-max with sysctl.";
    snprintf(text, sizeof text,
             "This rank has reached its limit of %llu open files, and needs one for each peer. Raise it with `ulimit "
             "-n`, under Slurm in slurmd's service file.",
             (unsigned long long)limits().rlim_cur);
    return text;
}

static bool listens_at(int descriptor, const struct sockaddr *own)
{
    struct sockaddr_in6 bound = {0}; /* IPv4 has its family and port in the same places */
    int listens = 0;

    getsockopt(descriptor, SOL_SOCKET, SO_ACCEPTCONN, &listens, &(socklen_t){sizeof listens});
    return listens && !getsockname(descriptor, (struct sockaddr *)&bound, &(socklen_t){sizeof bound}) &&
           !memcmp(&bound, own, offsetof(struct sockaddr_in, sin_addr));
}

bool descriptors_keep_a_caller_waiting(const struct sockaddr *own)
{
    for (int descriptor = 0, limit = (int)limits().rlim_cur; descriptor < limit; descriptor++)
        if (listens_at(descriptor, own)) return poll(&(struct pollfd){descriptor, POLLIN, 0}, 1, 0) > 0;
    return false;
}
