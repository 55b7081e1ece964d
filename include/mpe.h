/* MPE, the utilities that came with MPICH-1. Link with -lmpe. */
#ifndef WEFT_MPE_H
#define WEFT_MPE_H

#include <mpe_log.h>
#include <mpi.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MPE_SUCCESS 0
#define MPE_ERR_NOXCONNECT 1
#define MPE_ERR_BAD_ARGS 2
#define MPE_ERR_LOW_MEM 3

/* Between the two calls the ranks run in order, `ng` at a time. */
void MPE_Seq_begin(MPI_Comm comm, int ng);
void MPE_Seq_end(MPI_Comm comm, int ng);

/* Tags for a library's own use on `*comm_out`. The caller frees that communicator if it is a new one. */
int MPE_GetTags(MPI_Comm comm_in, int ntags, MPI_Comm *comm_out, int *first_tag);
int MPE_ReturnTags(MPI_Comm comm, int first_tag, int ntags);
int MPE_DelTag(MPI_Comm comm, int keyval, void *attr_val, void *extra_state);
int MPE_TagsEnd(void);

/* A rank's share of 1..n is *s..*e, inclusive. */
int MPE_Decomp1d(int n, int size, int rank, int *s, int *e);

void MPE_Comm_global_rank(MPI_Comm comm, int rank, int *grank);
void MPE_GetHostName(char *name, int nlen);

/* `%d` in the name becomes the rank. `mode` has the permissions of a new file. */
void MPE_IO_Stdout_to_file(const char *name, int mode);

/* The debugger is gdb, unless `dbg` or `args` names another. */
void MPE_Start_debugger(void);
void MPE_Errors_to_dbx(MPI_Comm *comm, int *code, ...);
void MPE_Errors_call_debugger(const char *pgm, const char *dbg, char **args);
void MPE_Errors_call_xdbx(const char *pgm, const char *display);
void MPE_Errors_call_dbx_in_xterm(const char *pgm, const char *display);
void MPE_Errors_call_gdb_in_xterm(const char *pgm, const char *display);
void MPE_Signals_call_debugger(void);

#ifdef __cplusplus
}
#endif

#endif
