/* Spawning, whose lists of strings mean something only at the root. */
#include "f77/special.h"

/* A list of arguments ends with a blank one. `stride` is the bytes from one to the next. */
static char **arguments_of(const char *characters, size_t length, size_t stride)
{
    int count = 0;

    for (;; count++) {
        char *argument = string_of(characters + count * stride, length);
        bool blank = !*argument;

        free(argument);
        if (blank) break;
    }

    char **arguments = PMPI_Fortran.allocate(count + 1, sizeof *arguments);
    for (int i = 0; i < count; i++) arguments[i] = string_of(characters + i * stride, length);
    return arguments;
}

static void free_list(char **list)
{
    for (int i = 0; list && list[i]; i++) free(list[i]);
    free(list);
}

static int *errcodes_of(int *errcodes)
{
    return errcodes == &PMPI_Fortran_sentinels.errcodes_ignore ? MPI_ERRCODES_IGNORE : errcodes;
}

int fortran_comm_spawn(C_FUNCTION(Comm_spawn), const char *command, const char *argv, const int *maxprocs,
                       const int *info, const int *root, const int *comm, int *intercomm, int *errcodes,
                       size_t command_length, size_t argument_length)
{
    bool at_root = PMPI_Fortran.is_root(handle_of(*comm), *root);
    bool has_arguments = at_root && argv != &PMPI_Fortran_sentinels.argv_null;
    char *c_command = string_of(command, at_root ? command_length : 0);
    char **c_argv = has_arguments ? arguments_of(argv, argument_length, argument_length) : MPI_ARGV_NULL;
    MPI_Comm result = NULL;
    int err = call(c_command, c_argv, at_root ? *maxprocs : 0, at_root ? handle_of(*info) : MPI_INFO_NULL, *root,
                   handle_of(*comm), &result, errcodes_of(errcodes));

    handle_store(result, intercomm);
    free_list(c_argv);
    free(c_command);
    return err;
}

int fortran_comm_spawn_multiple(C_FUNCTION(Comm_spawn_multiple), const int *count, const char *commands,
                                const char *argvs, const int *maxprocs, const int *infos, const int *root,
                                const int *comm, int *intercomm, int *errcodes, size_t command_length,
                                size_t argument_length)
{
    int stated = PMPI_Fortran.is_root(handle_of(*comm), *root) ? *count : 0, programs = MAX(stated, 0);
    bool has_arguments = argvs != &PMPI_Fortran_sentinels.argvs_null;
    char **c_commands = PMPI_Fortran.allocate(programs + 1, sizeof *c_commands);
    char ***c_argvs = PMPI_Fortran.allocate(programs + 1, sizeof *c_argvs);
    struct handles c_infos;
    MPI_Comm result = NULL;

    handles_begin(&c_infos, infos, programs);
    for (int i = 0; i < programs; i++) {
        c_commands[i] = string_of(commands + i * command_length, command_length);
        if (has_arguments)
            c_argvs[i] = arguments_of(argvs + i * argument_length, argument_length, programs * argument_length);
    }

    int err = call(stated, c_commands, has_arguments ? c_argvs : MPI_ARGVS_NULL, maxprocs, (MPI_Info *)c_infos.items,
                   *root, handle_of(*comm), &result, errcodes_of(errcodes));

    handle_store(result, intercomm);
    for (int i = 0; i < programs; i++) free_list(c_argvs[i]);
    free(c_argvs);
    free_list(c_commands);
    handles_end(&c_infos);
    return err;
}
