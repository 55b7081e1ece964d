/* What error codes mean: the library's own, and those that the program adds. */
#pragma once

#include <mpi.h>

/* The highest class that the program has added, or MPI_ERR_LASTCODE. */
extern int error_last_used_class;

/* The class of any code, or MPI_UNDEFINED for a number that is none. */
int error_code_class(int code);

/* Writes the text of any number, and returns its length. */
int error_code_describe(int code, char text[MPI_MAX_ERROR_STRING]);

/* What the program is given for one of the library's codes. Programs written for ULFM compare its errors with their
 * classes, so those lose their stories. */
int error_code_for_program(int code);
