#include "diagnose/naming.h"

enum { MOST_RANGES = 6 };

void name_comm(const struct comm *comm, char name[COMM_NAME_SIZE])
{
    const struct holder *holder = comm->errors_to ? comm->errors_to : &comm->holder;
    const char *kind = holder->object.kind == OBJECT_WIN    ? "a window"
                       : holder->object.kind == OBJECT_FILE ? "a file"
                       : comm_is_inter(comm)                ? "an intercommunicator"
                                                            : "a communicator";
    int size = comm->size + (comm_is_inter(comm) ? comm->remote_size : 0);

    if (*holder->name)
        snprintf(name, COMM_NAME_SIZE, "%.*s", COMM_NAME_SIZE - 1, holder->name);
    else
        snprintf(name, COMM_NAME_SIZE, "%s of %d rank%s", kind, size, plural(size));
}

void print_ranks(FILE *text, const bool *members, int size)
{
    int count = 0, ranges = 0;

    for (int rank = 0; rank < size; rank++) count += members[rank];
    fprintf(text, "rank%s", plural(count));
    for (int rank = 0; rank < size; rank++) {
        if (!members[rank]) continue;
        if (ranges == MOST_RANGES) {
            fprintf(text, ", ... (%d in all)", count);
            return;
        }
        int first = rank;
        while (rank + 1 < size && members[rank + 1]) rank++;
        fprintf(text, "%s %d", ranges++ ? "," : "", first);
        if (rank > first) fprintf(text, "-%d", rank);
    }
}
