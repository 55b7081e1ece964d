#include "shm/porter.h"

#include "base/error.h"
#include "base/hash.h"
#include "base/list.h"
#include "base/memory.h"
#include "base/thread.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum { MOST_DESCRIPTORS = MOST_GIFTS * MOST_SEGMENT_FILES, MILLISECONDS_BETWEEN_KNOCKS = 100 };

/* A question or an answer. The segments' descriptors travel with it. */
struct letter {
    struct letter_text {
        uint64_t key, words[MOST_GIFTS];
        struct segment_shape shapes[MOST_GIFTS];
        char refusal[256];
    } text;
    struct sockaddr_un from;
    socklen_t from_length;
    int sender; /* its process id */
    struct segment segments[MOST_GIFTS];
};

union enclosures {
    struct cmsghdr first;
    char bytes[CMSG_SPACE(sizeof(struct ucred)) + CMSG_SPACE(MOST_DESCRIPTORS * sizeof(int))];
};

struct offered {
    struct list link;
    uint64_t key;
    struct segment segment;
    gift_taker *take;
    void *context;
};

static struct {
    int socket;
    uint64_t door, realm;
    pthread_t thread;
    _Atomic bool is_stopping;
    pthread_mutex_t mutex; /* for the list */
    struct list offered;
} porter = {.mutex = PTHREAD_MUTEX_INITIALIZER, .offered = LIST_INITIALIZER(porter.offered)};

/* ---- Letters ---- */

static int open_socket(uint64_t door, __typeof__(connect) *bind_or_connect)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    socklen_t length = offsetof(struct sockaddr_un, sun_path) + 1;
    int descriptor = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

    if (descriptor < 0) return -1;
    length += sprintf(address.sun_path + 1, "weft.%016" PRIx64, door);

    /* This also gives a caller's socket an address to be answered at. */
    setsockopt(descriptor, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int));
    if (!bind_or_connect(descriptor, (struct sockaddr *)&address, length)) return descriptor;

    int error = errno;
    close(descriptor);
    errno = error;
    return -1;
}

static bool post(int socket, struct letter_text *text, const struct segment *const segments[MOST_GIFTS],
                 const struct letter *answering, int flags)
{
    union enclosures enclosures = {.first = {.cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
    size_t bytes = 0;

    for (int i = 0; i < MOST_GIFTS && segments[i]; i++) {
        text->shapes[i] = segments[i]->shape;
        memcpy(enclosures.bytes + CMSG_LEN(bytes), segments[i]->descriptors, text->shapes[i].files * sizeof(int));
        bytes += text->shapes[i].files * sizeof(int);
    }
    enclosures.first.cmsg_len = CMSG_LEN(bytes);

    struct msghdr message = {.msg_name = answering ? (void *)&answering->from : NULL,
                             .msg_namelen = answering ? answering->from_length : 0,
                             .msg_iov = &(struct iovec){text, sizeof *text},
                             .msg_iovlen = 1,
                             .msg_control = &enclosures,
                             .msg_controllen = bytes ? CMSG_SPACE(bytes) : 0};
    while (sendmsg(socket, &message, flags | MSG_NOSIGNAL) < 0) {
        /* A user may have only so many descriptors on their way. */
        if (errno != EINTR && errno != ETOOMANYREFS) return false;
        poll(NULL, 0, 1);
    }
    return true;
}

static void unwrap(struct letter *letter, const int *descriptors, size_t count)
{
    for (int i = 0; i < MOST_GIFTS; i++) {
        struct segment *segment = &letter->segments[i];
        segment->shape = letter->text.shapes[i];
        segment->shape.files = MIN(segment->shape.files, MIN(count, MOST_SEGMENT_FILES));
        memcpy(segment->descriptors, descriptors, segment->shape.files * sizeof(int));
        descriptors += segment->shape.files;
        count -= segment->shape.files;
    }
    while (count--) close(*descriptors++);
}

/* An error leaves the letter's text, but not all of its segments. */
static int collect(int socket, struct letter *letter)
{
    union enclosures enclosures;
    struct msghdr message = {&letter->from,
                             sizeof letter->from,
                             &(struct iovec){&letter->text, sizeof letter->text},
                             1,
                             .msg_control = &enclosures,
                             .msg_controllen = sizeof enclosures};

    *letter = (struct letter){0};
    if (recvmsg(socket, &message, MSG_CMSG_CLOEXEC) < 0) return segment_error("hear from another process");
    letter->from_length = message.msg_namelen;
    for (struct cmsghdr *part = CMSG_FIRSTHDR(&message); part; part = CMSG_NXTHDR(&message, part)) {
        if (part->cmsg_type == SCM_RIGHTS)
            unwrap(letter, (const int *)CMSG_DATA(part), (part->cmsg_len - CMSG_LEN(0)) / sizeof(int));
        if (part->cmsg_type == SCM_CREDENTIALS) letter->sender = ((const struct ucred *)CMSG_DATA(part))->pid;
    }
    errno = EMFILE;
    return message.msg_flags & MSG_CTRUNC ? segment_error("take another process's shared memory") : MPI_SUCCESS;
}

/* ---- The porter's side ---- */

static struct offered *find(uint64_t key)
{
    list_for_each(link, &porter.offered)
        if (((struct offered *)link)->key == key) return (struct offered *)link;
    return NULL;
}

static void answer(const struct letter *question, int err)
{
    const struct offered *offered = find(question->text.key);
    struct gifts gifts = {{question->text.words[0], question->text.words[1]},
                          {&question->segments[0], &question->segments[1]}};
    struct letter_text text = {0};

    if (offered && offered->take) err = offered->take(offered->context, &gifts, err);
    if (!offered || err)
        snprintf(text.refusal, sizeof text.refusal, "%s", offered ? error_story(err) : "no longer shares that memory");

    /* A stranger that never reads must not hold the porter up. */
    post(porter.socket, &text, (const struct segment *[MOST_GIFTS]){*text.refusal ? NULL : &offered->segment}, question,
         offered ? 0 : MSG_DONTWAIT);
}

static void *serve(void *unused)
{
    while (!porter.is_stopping) {
        struct letter question;
        int err = collect(porter.socket, &question);

        pthread_mutex_lock(&porter.mutex);
        if (question.text.key) answer(&question, err);
        pthread_mutex_unlock(&porter.mutex);
        for (int i = 0; i < MOST_GIFTS; i++) segment_close(&question.segments[i]);
    }
    return NULL;
}

/* One kernel, and one network namespace in it. */
static uint64_t find_realm(void)
{
    struct stat network = {0};
    FILE *boot = fopen("/proc/sys/kernel/random/boot_id", "re");

    stat("/proc/self/ns/net", &network);

    uint64_t realm = hash_add(0, network.st_ino);
    for (int letter; boot && (letter = getc(boot)) != EOF;) realm = hash_add(realm, letter);
    if (boot) fclose(boot);
    return realm | 1;
}

/* Were a forked child to keep the socket, a dead process would seem to be there. */
static void close_door(void)
{
    if (porter.realm) close(porter.socket);
    porter.realm = 0;
}

int porter_start(void)
{
    porter.door = random_word() | 1;
    porter.socket = open_socket(porter.door, bind);
    if (porter.socket < 0) return segment_error("open a Unix socket");
    porter.realm = find_realm();
    porter.is_stopping = false;
    pthread_atfork(NULL, NULL, close_door);
    if (!(errno = thread_start(&porter.thread, "porter", serve))) return MPI_SUCCESS;

    int err = segment_error("start a thread");
    close_door();
    return err;
}

void porter_stop(void)
{
    if (!porter.realm) return;
    porter.is_stopping = true;
    shutdown(porter.socket, SHUT_RDWR);
    pthread_join(porter.thread, NULL);
    close_door();
}

uint64_t porter_realm(void)
{
    return porter.realm;
}

void porter_offer(struct segment *segment, gift_taker *take, void *context, struct segment_name *name)
{
    struct offered *offered = NEW(struct offered);
    *offered = (struct offered){.key = random_word() | 1, .segment = *segment, .take = take, .context = context};
    *name = (struct segment_name){porter.realm ? porter.door : 0, offered->key};
    pthread_mutex_lock(&porter.mutex);
    list_append(&porter.offered, &offered->link);
    pthread_mutex_unlock(&porter.mutex);
}

void porter_withdraw(const struct segment_name *name)
{
    pthread_mutex_lock(&porter.mutex);
    struct offered *offered = find(name->key);
    if (offered) list_remove(&offered->link);
    pthread_mutex_unlock(&porter.mutex);
    if (offered) segment_close(&offered->segment);
    free(offered);
}

/* ---- The caller's side ---- */

/* Nothing wakes the caller when the other dies, but an empty letter is refused then. */
static bool await_answer(int socket)
{
    struct pollfd arrival = {socket, POLLIN, 0};

    while (poll(&arrival, 1, MILLISECONDS_BETWEEN_KNOCKS) <= 0)
        if (send(socket, "", 0, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 && errno != EAGAIN) return false;
    return true;
}

static int ask(int socket, uint64_t key, const struct gifts *gifts, struct letter *answer)
{
    struct letter_text text = {key, {gifts->words[0], gifts->words[1]}, .refusal = ""};

    if (socket >= 0 && post(socket, &text, gifts->segments, NULL, 0) && await_answer(socket))
        return collect(socket, answer);
    if (errno != ECONNREFUSED && errno != EPIPE && errno != ECONNRESET) return segment_error("call another process");
    return error_new(MPI_ERR_PROC_ABORTED, "its process has ended");
}

bool porter_is_there(const struct segment_name *name)
{
    int socket = open_socket(name->door, connect);

    return socket < 0 ? errno != ECONNREFUSED : !close(socket);
}

int porter_fetch(const struct segment_name *name, const struct gifts *gifts, struct segment *segment, int *owner)
{
    if (!name->door) return error_new(MPI_ERR_NO_MEM, "that process cannot share memory\nWEFT_VERBOSE=1 says why.");

    struct letter answer = {0};
    int socket = open_socket(name->door, connect);
    int err = ask(socket, name->key, gifts ? gifts : &(struct gifts){0}, &answer);

    if (socket >= 0) close(socket);
    if (!err && *answer.text.refusal) err = error_new(MPI_ERR_NO_MEM, "that process %.255s", answer.text.refusal);
    segment_close(&answer.segments[1]);
    if (err) segment_close(&answer.segments[0]);
    *segment = answer.segments[0];
    *owner = answer.sender;
    return err;
}
