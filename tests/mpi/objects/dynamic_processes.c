/* The program spawns itself. Children are named 100 and up. */
#include "membership.h"

#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum { CHILDREN = 2, FIRST_CHILD = 100, LONG_MESSAGE = 1 << 18 };

static char *program;

/* The last parent and the last child, who do not lead, trade a message that needs a rendezvous. */
static void trade(MPI_Comm inter, int name, int their_name, int their_rank)
{
    static int data[LONG_MESSAGE];

    for (int i = 0; i < LONG_MESSAGE; i++) data[i] = name + i;
    MPI_Sendrecv_replace(data, LONG_MESSAGE, MPI_INT, their_rank, 1, their_rank, 1, inter, MPI_STATUS_IGNORE);
    for (int i = 0; i < LONG_MESSAGE; i++) EXPECT_EQUAL(data[i], their_name + i);
}

static void expect_family(MPI_Comm inter, int name, int parents)
{
    int expected[MOST_RANKS];
    MPI_Comm family;

    for (int i = 0; i < parents + CHILDREN; i++) expected[i] = i < parents ? i : FIRST_CHILD + i - parents;
    MPI_Intercomm_merge(inter, name >= FIRST_CHILD, &family);
    expect_members(family, name, expected, parents + CHILDREN);
    MPI_Comm_disconnect(&family);
}

/* It ends straight after its last send, with no disconnection. */
static int be_a_child(char **argv)
{
    int parents, *application, *universe, found;
    MPI_Comm parent;

    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_get_parent(&parent);
    MPI_Comm_remote_size(parent, &parents);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &application, &found);
    EXPECT(found && *application == world_rank);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_UNIVERSE_SIZE, &universe, &found);
    EXPECT(!found || *universe > CHILDREN);
    EXPECT_TEXT(argv[2], world_rank ? "two words; $HOME" : "");

    int name = FIRST_CHILD + world_rank;
    expect_range(parent, name, 0, 1, parents);
    if (world_rank == CHILDREN - 1) trade(parent, name, parents - 1, parents - 1);
    expect_family(parent, name, parents);
    MPI_Send(&name, 1, MPI_INT, 0, 2, parent);
    MPI_Finalize();
    return 0;
}

static void children_meet_their_parents(void)
{
    char *programs[] = {program, program};
    char **arguments[] = {(char *[]){"--child", "", NULL}, (char *[]){"--child", "two words; $HOME", NULL}};
    int codes[CHILDREN] = {-1, -1}, name;
    MPI_Comm children;

    MPI_Comm_get_parent(&children);
    EXPECT(children == MPI_COMM_NULL);
    MPI_Comm_spawn_multiple(2, programs, arguments, (int[]){1, 1}, (MPI_Info[]){MPI_INFO_NULL, MPI_INFO_NULL}, 1,
                            MPI_COMM_WORLD, &children, codes);
    EXPECT(codes[0] == MPI_SUCCESS && codes[1] == MPI_SUCCESS);
    expect_range(children, world_rank, FIRST_CHILD, 1, CHILDREN);
    if (world_rank == world_size - 1) trade(children, world_rank, FIRST_CHILD + CHILDREN - 1, CHILDREN - 1);
    expect_family(children, world_rank, world_size);
    for (int child = 0; world_rank == 0 && child < CHILDREN; child++) {
        MPI_Recv(&name, 1, MPI_INT, child, 2, children, MPI_STATUS_IGNORE);
        EXPECT_EQUAL(name, FIRST_CHILD + child);
    }
    MPI_Comm_free(&children);
}

static void a_missing_program_fails_everywhere(void)
{
    MPI_Comm comm, children;
    int code = MPI_SUCCESS;

    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    EXPECT_ERROR(MPI_Comm_spawn("./no such program", MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, comm, &children, &code),
                 MPI_ERR_SPAWN);
    EXPECT(children == MPI_COMM_NULL && (world_rank || code == MPI_ERR_SPAWN));
    MPI_Comm_free(&comm);
}

static void clients_find_a_published_port(void)
{
    char port[MPI_MAX_PORT_NAME], typed[MPI_MAX_PORT_NAME + 4];
    int parity = world_rank % 2;
    MPI_Comm half, inter;

    MPI_Comm_split(MPI_COMM_WORLD, parity, 0, &half);
    if (world_rank == 0) {
        MPI_Open_port(MPI_INFO_NULL, port);
        MPI_Publish_name("ocean model", MPI_INFO_NULL, port);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (parity) {
        MPI_Lookup_name("ocean model", MPI_INFO_NULL, port);
        snprintf(typed, sizeof typed, " %s\r\n", port);
        MPI_Comm_connect(typed, MPI_INFO_NULL, 0, half, &inter);
    } else {
        MPI_Comm_accept(world_rank ? NULL : port, MPI_INFO_NULL, 0, half, &inter);
    }
    expect_range(inter, world_rank, 1 - parity, 2, count_with_parity(1 - parity));
    MPI_Comm_disconnect(&inter);
    MPI_Comm_free(&half);
    if (world_rank) return;
    MPI_Unpublish_name("ocean model", MPI_INFO_NULL, port);
    MPI_Close_port(port);
}

static void connecting_in_vain_is_an_error(void)
{
    MPI_Info hurry = info_with("timeout", "20ms");
    char port[MPI_MAX_PORT_NAME];
    MPI_Comm inter;

    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    EXPECT_ERROR(MPI_Lookup_name("nobody", MPI_INFO_NULL, port), MPI_ERR_NAME);
    if (world_rank == 0) MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Bcast(port, sizeof port, MPI_CHAR, 0, MPI_COMM_WORLD);
    EXPECT_ERROR(MPI_Comm_connect(port, hurry, 0, MPI_COMM_SELF, &inter), MPI_ERR_PORT);
    MPI_Barrier(MPI_COMM_WORLD);

    /* Those who gave up do not take the place of one who comes later. */
    if (world_rank < 2) {
        EXPECT_ERROR((world_rank ? MPI_Comm_connect : MPI_Comm_accept)(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &inter),
                     MPI_SUCCESS);
        expect_range(inter, world_rank, 1 - world_rank, 1, 1);
        MPI_Comm_disconnect(&inter);
    }
    EXPECT_ERROR(MPI_Close_port(port), world_rank ? MPI_ERR_PORT : MPI_SUCCESS);
    MPI_Barrier(MPI_COMM_WORLD);
    EXPECT_ERROR(MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &inter), MPI_ERR_PORT);
    port[20] ^= 1;
    EXPECT_ERROR(MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &inter), MPI_ERR_PORT);
    MPI_Info_free(&hurry);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
}

/* That of rank 0's host, as rank 1 reaches it. */
static struct sockaddr_in meeting_address(void)
{
    char own[MPI_MAX_PROCESSOR_NAME] = "", other[MPI_MAX_PROCESSOR_NAME];
    struct addrinfo *found;
    int length, peer = 1 - world_rank;

    MPI_Get_processor_name(own, &length);
    MPI_Sendrecv(own, sizeof own, MPI_CHAR, peer, 0, other, sizeof other, MPI_CHAR, peer, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    const char *host = !strcmp(own, other) ? "127.0.0.1" : world_rank ? other : own;
    EXPECT(!getaddrinfo(host, NULL, &(struct addrinfo){.ai_family = AF_INET}, &found));

    struct sockaddr_in address = *(struct sockaddr_in *)found->ai_addr;
    freeaddrinfo(found);
    return address;
}

/* Between ranks 0 and 1, on a port that the kernel picks. */
static int connected_socket(void)
{
    struct sockaddr_in address = meeting_address();
    socklen_t length = sizeof address;
    int own = socket(AF_INET, SOCK_STREAM, 0);

    if (world_rank == 1) {
        MPI_Recv(&address.sin_port, 1, MPI_UINT16_T, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        EXPECT(!connect(own, (struct sockaddr *)&address, length));
        return own;
    }
    EXPECT(!bind(own, (struct sockaddr *)&address, length) && !listen(own, 1));
    getsockname(own, (struct sockaddr *)&address, &length);
    MPI_Ssend(&address.sin_port, 1, MPI_UINT16_T, 1, 0, MPI_COMM_WORLD);

    int accepted = accept(own, NULL, NULL);
    close(own);
    return accepted;
}

static void a_socket_joins_its_ends(void)
{
    MPI_Comm inter;
    char letter;

    if (world_rank > 1) return;

    int socket = connected_socket();
    MPI_Comm_join(socket, &inter);
    expect_range(inter, world_rank, 1 - world_rank, 1, 1);
    MPI_Comm_disconnect(&inter);
    EXPECT(write(socket, "x", 1) == 1 && read(socket, &letter, 1) == 1 && letter == 'x');
    close(socket);
}

int main(int argc, char **argv)
{
    /* Children come last, since prterun 3.0 may drop a look-up that is under way when their job ends. */
    static const struct test_case cases[] = {
        CASE(clients_find_a_published_port),      CASE(connecting_in_vain_is_an_error), CASE(a_socket_joins_its_ends),
        CASE(a_missing_program_fails_everywhere), CASE(children_meet_their_parents),    {NULL, NULL}};

    program = argv[0];
    return argc == 3 && !strcmp(argv[1], "--child") ? be_a_child(argv)
                                                    : run_cases(argc, argv, MPI_THREAD_SINGLE, cases);
}
