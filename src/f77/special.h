/* The procedures whose arguments no general rule converts. Each gets the C function to call, by its MPI_ or its PMPI_
 * name, then Fortran's arguments without ierror. The generator finds them here. */
#pragma once

#include "f77/convert.h"

#define C_FUNCTION(name) __typeof__(MPI_##name) *call

/* callbacks.c */
int fortran_grequest_start(C_FUNCTION(Grequest_start), fortran_function *query, fortran_function *release,
                           fortran_function *cancel, MPI_Aint *extra_state, int *request);
int fortran_register_datarep(C_FUNCTION(Register_datarep), const char *datarep, fortran_function *read,
                             fortran_function *write, fortran_function *extent, const MPI_Aint *extra_state,
                             size_t length);
int fortran_register_datarep_c(C_FUNCTION(Register_datarep_c), const char *datarep, fortran_function *read,
                               fortran_function *write, fortran_function *extent, const MPI_Aint *extra_state,
                               size_t length);

/* strings.c */
int fortran_info_get(C_FUNCTION(Info_get), const int *info, const char *key, const int *valuelen, char *value,
                     int *flag, size_t key_length, size_t value_length);
int fortran_info_get_string(C_FUNCTION(Info_get_string), const int *info, const char *key, int *buflen, char *value,
                            int *flag, size_t key_length, size_t value_length);
int fortran_session_get_nth_pset(C_FUNCTION(Session_get_nth_pset), const int *session, const int *info, const int *n,
                                 int *pset_len, char *pset_name, size_t length);

/* spawn.c */
int fortran_comm_spawn(C_FUNCTION(Comm_spawn), const char *command, const char *argv, const int *maxprocs,
                       const int *info, const int *root, const int *comm, int *intercomm, int *errcodes,
                       size_t command_length, size_t argument_length);
int fortran_comm_spawn_multiple(C_FUNCTION(Comm_spawn_multiple), const int *count, const char *commands,
                                const char *argvs, const int *maxprocs, const int *infos, const int *root,
                                const int *comm, int *intercomm, int *errcodes, size_t command_length,
                                size_t argument_length);

/* removed.c */
int fortran_address(C_FUNCTION(Address), void *location, int *address);
int fortran_type_extent(C_FUNCTION(Type_extent), const int *datatype, int *extent);
int fortran_type_lb(C_FUNCTION(Type_lb), const int *datatype, int *displacement);
int fortran_type_ub(C_FUNCTION(Type_ub), const int *datatype, int *displacement);
int fortran_type_hindexed(C_FUNCTION(Type_hindexed), const int *count, const int *lengths, const int *displacements,
                          const int *oldtype, int *newtype);
int fortran_type_struct(C_FUNCTION(Type_struct), const int *count, const int *lengths, const int *displacements,
                        const int *types, int *newtype);
