/* two_jobs server|client FILE: unrelated jobs meet at a port whose name is in a file. The client's ranks send and exit
 * without disconnecting, and the server receives only after the script has seen them go and removed the file. */
#include "support/expect.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void serve(const char *path)
{
    char port[MPI_MAX_PORT_NAME];
    int clients, value;
    MPI_Comm inter;

    if (world_rank == 0) {
        MPI_Open_port(MPI_INFO_NULL, port);
        FILE *file = fopen(path, "w");
        EXPECT(file && fprintf(file, "%s\n", port) > 0 && !fclose(file));
    }
    MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &inter);
    while (!access(path, F_OK)) {
        MPI_Iprobe(MPI_ANY_SOURCE, 1, inter, &value, MPI_STATUS_IGNORE); /* for progress: connections need it */
        usleep(1000);
    }
    MPI_Comm_remote_size(inter, &clients);
    for (int client = 0; client < clients; client++) {
        MPI_Recv(&value, 1, MPI_INT, client, 0, inter, MPI_STATUS_IGNORE);
        EXPECT_EQUAL(value, client);
    }
    MPI_Comm_free(&inter);
    if (world_rank == 0) MPI_Close_port(port);
}

static void visit(const char *path)
{
    char port[MPI_MAX_PORT_NAME];
    FILE *file = fopen(path, "r");
    int servers;
    MPI_Comm inter;

    EXPECT(file && fgets(port, sizeof port, file) && !fclose(file));
    MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &inter);
    MPI_Comm_remote_size(inter, &servers);
    for (int server = 0; server < servers; server++) MPI_Send(&world_rank, 1, MPI_INT, server, 0, inter);
    MPI_Comm_free(&inter);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    (strcmp(argv[1], "server") ? visit : serve)(argv[2]);
    MPI_Finalize();
    return 0;
}
