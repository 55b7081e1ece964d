#include "runtime/pmi/wire.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

static int line_socket = -1;
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static enum barrier barrier = BARRIER_PASSED;

bool wire_is_offered(void)
{
    struct stat file;

    return getenv("PMI_FD") && text_parse_number(getenv("PMI_FD"), &line_socket) && !fstat(line_socket, &file) &&
           S_ISSOCK(file.st_mode) && fcntl(line_socket, F_GETFD) == 0;
}

void wire_open(void)
{
    fcntl(line_socket, F_SETFD, FD_CLOEXEC);
}

/* Slurm takes all that one read brings for one request, so a request waits until the barrier's has been read. */
static bool send_line(const char *format, va_list arguments)
{
    char line[WIRE_LINE];
    int length = vsnprintf(line, sizeof line - 1, format, arguments), unread;

    if (length >= WIRE_LINE - 1) return false;
    line[length++] = '\n';
    while (barrier == BARRIER_HOLDS && !ioctl(line_socket, SIOCOUTQ, &unread) && unread) usleep(100);
    for (ssize_t sent = 0, more; sent < length; sent += MAX(more, 0))
        if ((more = send(line_socket, line + sent, length - sent, MSG_NOSIGNAL)) < 0 && errno != EINTR) return false;
    return true;
}

/* `value` gets at most WIRE_LINE bytes. */
static bool find_field(const char *line, const char *name, char *value)
{
    size_t length = strlen(name);

    for (const char *at = line; *at; at += strcspn(at, " "), at += strspn(at, " ")) {
        if (strncmp(at, name, length) != 0 || at[length] != '=') continue;
        at += length + 1;
        return snprintf(value, WIRE_LINE, "%.*s", (int)strcspn(at, " "), at) < WIRE_LINE;
    }
    return false;
}

static bool has_field(const char *line, const char *name, const char *wanted)
{
    char value[WIRE_LINE];

    return find_field(line, name, value) && !strcmp(value, wanted);
}

static bool is_success(const char *answer)
{
    char code[WIRE_LINE];

    return !find_field(answer, "rc", code) || !strcmp(code, "0");
}

/* An answer holds a value of up to 1024 bytes, and more besides. */
struct answer {
    char text[2 * WIRE_LINE];
};

/* Takes no more than one line from the socket, so that poll knows whether there is another. */
static bool receive_line(struct answer *answer)
{
    for (size_t length = 0; length < sizeof answer->text;) {
        char *end = answer->text + length;
        poll(&(struct pollfd){line_socket, POLLIN, 0}, 1, -1);

        ssize_t more = recv(line_socket, end, sizeof answer->text - length, MSG_PEEK | MSG_DONTWAIT);
        if (more < 0 && errno == EAGAIN) continue;
        if (more <= 0) break;

        char *newline = memchr(end, '\n', more);
        length += recv(line_socket, end, newline ? newline + 1 - end : more, MSG_DONTWAIT);
        if (!newline) continue;
        *newline = '\0';
        return true;
    }
    return false;
}

/* Returns whether the line was the barrier's. */
static bool note_barrier(const struct answer *answer)
{
    if (!has_field(answer->text, "cmd", "barrier_out")) return false;
    barrier = is_success(answer->text) ? BARRIER_PASSED : BARRIER_FAILED;
    return true;
}

bool wire_ask(const char *field, char value[WIRE_LINE], const char *request, ...)
{
    struct answer answer;
    va_list arguments;

    pthread_mutex_lock(&turn);
    va_start(arguments, request);
    bool is_answered = send_line(request, arguments);
    va_end(arguments);
    while (is_answered && (is_answered = receive_line(&answer)) && note_barrier(&answer)) continue;
    pthread_mutex_unlock(&turn);
    return is_answered && is_success(answer.text) && (!field || find_field(answer.text, field, value));
}

/* It takes no turn, since a rank may abort while another of its threads waits at a barrier. */
void wire_tell(const char *request, ...)
{
    va_list arguments;

    va_start(arguments, request);
    send_line(request, arguments);
    va_end(arguments);
}

void wire_enter_barrier(void)
{
    pthread_mutex_lock(&turn);
    wire_tell("cmd=barrier_in");
    barrier = BARRIER_HOLDS;
    pthread_mutex_unlock(&turn);
}

enum barrier wire_test_barrier(bool waits)
{
    struct answer answer;

    pthread_mutex_lock(&turn);
    if (barrier == BARRIER_HOLDS && (waits || poll(&(struct pollfd){line_socket, POLLIN, 0}, 1, 0) > 0) &&
        !(receive_line(&answer) && note_barrier(&answer)))
        barrier = BARRIER_FAILED;

    enum barrier state = barrier;
    pthread_mutex_unlock(&turn);
    return state;
}
