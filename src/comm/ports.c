/* The client knocks, the server invites it when it accepts, and the client confirms unless it has given up. Either may
 * refuse, and does so from the progress loop, so a closed port is an error and no hang. */
#include "comm/ports.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/settings.h"
#include "base/text.h"
#include "comm/meeting.h"
#include "core/device.h"
#include "runtime/runtime.h"

#include <stdio.h>

#define SCHEME "weft:"

/* What a port's name spells in hexadecimal. */
struct address {
    struct device_card card;
    uint64_t port, checksum;
};

enum word { WORD_NONE, WORD_KNOCK, WORD_INVITE, WORD_CONFIRM, WORD_REFUSE };

struct port_notice {
    uint64_t word, port, visit;
    struct device_card card; /* of a client that knocks */
};

/* One attempt to connect, as either side sees it. */
struct visit {
    struct list link;
    uint64_t number, port; /* `port` is 0 unless it waits there to be invited */
    int process;
    enum word answer;
};

struct port {
    struct list link;
    uint64_t number;
};

_Static_assert(sizeof SCHEME + 2 * sizeof(struct address) <= MPI_MAX_PORT_NAME, "an address must fit a port's name");
_Static_assert(sizeof(struct port_notice) <= NOTICE_MINIMUM, "a knock must fit a notice");

static struct list ports = LIST_INITIALIZER(ports), visits = LIST_INITIALIZER(visits);

static uint64_t unique_number(void)
{
    static uint64_t last;
    uint64_t seed[] = {last, device_identity_of(job.rank), clock_now()};

    return last = label_add(0, seed, sizeof seed) | 1;
}

static uint64_t checksum_of(const struct address *address)
{
    return label_add(0, address, offsetof(struct address, checksum));
}

static int parse_name(const char *name, struct address *address)
{
    char *bare = text_trimmed(name);
    bool sound = strlen(bare) == strlen(SCHEME) + 2 * sizeof *address && !strncasecmp(bare, SCHEME, strlen(SCHEME));

    for (size_t i = 0; sound && i < sizeof *address; i++) {
        const char *digits = bare + strlen(SCHEME) + 2 * i;
        ((unsigned char *)address)[i] = strtoul((char[]){digits[0], digits[1], '\0'}, NULL, 16);
    }
    free(bare);
    if (sound && address->checksum == checksum_of(address)) return MPI_SUCCESS;
    return error_new(MPI_ERR_PORT, "\"%.40s\" is not the name of a port\nPass all of what MPI_Open_port gave.", name);
}

static struct port *find_port(uint64_t number)
{
    list_for_each(link, &ports)
        if (((struct port *)link)->number == number) return (struct port *)link;
    return NULL;
}

static struct visit *find_visit(int process, uint64_t number)
{
    list_for_each(link, &visits) {
        struct visit *visit = (struct visit *)link;
        if (visit->process == process && visit->number == number) return visit;
    }
    return NULL;
}

static struct visit *first_waiting_at(uint64_t port)
{
    list_for_each(link, &visits)
        if (((struct visit *)link)->port == port) return (struct visit *)link;
    return NULL;
}

static struct visit *visit_begin(int process, uint64_t number, uint64_t port)
{
    struct visit *visit = NEW(struct visit);

    *visit = (struct visit){.number = number, .port = port, .process = process};
    list_append(&visits, &visit->link);
    device_hold(process, 1);
    return visit;
}

static void visit_end(struct visit *visit)
{
    list_remove(&visit->link);
    device_hold(visit->process, -1);
    free(visit);
}

static int say(int process, enum word word, uint64_t visit, uint64_t port)
{
    struct port_notice notice = {.word = word, .port = port, .visit = visit};
    int err = word == WORD_KNOCK ? device_card_of(job.rank, &notice.card) : MPI_SUCCESS;

    return err ? err : device_notify(device_first_lane(), process, SERVICE_PORTS, &notice, sizeof notice, NULL, 0, 0);
}

static void hear_knock(const struct port_notice *notice)
{
    int process;

    if (device_introduce(&notice->card, &process)) return;
    if (find_port(notice->port))
        visit_begin(process, notice->visit, notice->port);
    else
        say(process, WORD_REFUSE, notice->visit, 0);
}

static void hear_answer(int process, const struct port_notice *notice)
{
    struct visit *visit = find_visit(process, notice->visit);

    if (notice->word == WORD_INVITE) say(process, visit ? WORD_CONFIRM : WORD_REFUSE, notice->visit, 0);
    if (!visit) return;
    if (visit->port)
        visit_end(visit);
    else
        visit->answer = notice->word == WORD_REFUSE ? WORD_REFUSE : WORD_CONFIRM;
}

static void hear(int process, const void *bytes, size_t length)
{
    const struct port_notice *notice = bytes;

    if (length != sizeof *notice) return;
    if (notice->word == WORD_KNOCK)
        hear_knock(notice);
    else
        hear_answer(process, notice);
}

int port_open(bool for_other_nodes, char name[MPI_MAX_PORT_NAME])
{
    struct address address = {.port = unique_number()};
    int err = for_other_nodes ? device_open_fabric() : MPI_SUCCESS;

    if (!err) err = device_card_of(job.rank, &address.card);
    if (err) return err;
    address.checksum = checksum_of(&address);
    name = stpcpy(name, SCHEME);
    for (size_t i = 0; i < sizeof address; i++) name += sprintf(name, "%02x", ((unsigned char *)&address)[i]);

    struct port *port = NEW(struct port);
    port->number = address.port;
    list_append(&ports, &port->link);
    device_serve(SERVICE_PORTS, hear);
    return MPI_SUCCESS;
}

static int check_open(uint64_t number)
{
    return find_port(number) ? MPI_SUCCESS
                             : error_new(MPI_ERR_PORT, "the port is closed, or another process opened it");
}

int port_close(const char *name)
{
    struct address address;
    int err = parse_name(name, &address);

    if (!err) err = check_open(address.port);
    if (err) return err;

    struct port *port = find_port(address.port);
    list_remove(&port->link);
    free(port);
    for (struct visit *visit; (visit = first_waiting_at(address.port)); visit_end(visit))
        say(visit->process, WORD_REFUSE, visit->number, 0);
    return MPI_SUCCESS;
}

/* Ends the visit, with a line to the other side if that agreed. Returns its answer. */
static enum word await_answer(struct visit *visit, const struct comm *comm, const char *purpose, int64_t patience,
                              struct partner *line)
{
    struct waiter waiter = {.purpose = purpose};
    int64_t start = clock_now();

    while (!visit->answer && !device_lost(device_first_lane(), visit->process) && !comm->collective_failure &&
           (!patience || clock_now() - start < patience))
        device_block(&waiter);

    enum word answer = visit->answer;
    if (answer == WORD_CONFIRM) *line = meeting_with(visit->process, visit->number);
    if (!answer) say(visit->process, WORD_REFUSE, visit->number, 0);
    visit_end(visit);
    return answer;
}

int port_accept(const char *name, const struct comm *comm, int64_t patience, struct partner *line)
{
    struct waiter waiter = {.purpose = "a client to connect"};
    struct address address;
    int64_t start = clock_now();
    int err = parse_name(name, &address);

    while (!err) {
        struct visit *visit = first_waiting_at(address.port);
        if (visit) {
            visit->port = 0;
            say(visit->process, WORD_INVITE, visit->number, 0);
            if (await_answer(visit, comm, "a client to confirm", settings.peer_timeout, line) == WORD_CONFIRM) break;
        } else if (patience && clock_now() - start > patience) {
            return error_new(MPI_ERR_PORT, "nobody connected within %g s", (double)patience / SECOND);
        }
        device_block(&waiter);
        err = comm->collective_failure ? comm->collective_failure : check_open(address.port);
    }
    return err;
}

static int knock(const struct address *address, int *server, uint64_t visit)
{
    int err = device_introduce(&address->card, server);

    if (err) return err;
    if (*server == job.rank) return error_new(MPI_ERR_PORT, "a process cannot connect to its own port");
    if (!device_is_near(device_first_lane(), *server)) err = device_open_fabric();
    device_serve(SERVICE_PORTS, hear);
    return err ? err : say(*server, WORD_KNOCK, visit, address->port);
}

static int unreachable(int err)
{
    return error_new(MPI_ERR_PORT, "cannot reach the port: %s",
                     error_story(err) ? error_story(err) : "its owner is gone");
}

int port_connect(const char *name, const struct comm *comm, int64_t patience, struct partner *line)
{
    struct address address;
    uint64_t number = unique_number();
    int server, err = parse_name(name, &address);

    if (err) return err;
    err = knock(&address, &server, number);
    if (err) return unreachable(err);

    enum word answer = await_answer(visit_begin(server, number, 0), comm, "the server to accept", patience, line);
    if (answer == WORD_CONFIRM) return MPI_SUCCESS;
    if (answer == WORD_REFUSE) return error_new(MPI_ERR_PORT, "the port is closed");
    if (comm->collective_failure) return comm->collective_failure;
    if (device_lost(device_first_lane(), server)) return unreachable(device_lost(device_first_lane(), server));
    return error_new(MPI_ERR_PORT,
                     "nobody accepted on the port within %g s\n"
                     "Is the server running? WEFT_CONNECT_TIMEOUT, or the info key timeout, sets the wait.",
                     (double)patience / SECOND);
}
