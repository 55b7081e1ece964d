/* Finding what a launcher is to run. Results are absolute paths, which the caller frees; failures are MPI_ERR_SPAWN. */
#pragma once

/* `wanted` may be NULL for the current directory. */
int program_find_directory(const char *wanted, char **directory);

/* Looks for a bare name in `path`, which may be NULL, then in PATH. Any name is then looked for in `directory`, where
 * the program will run, and in the current directory. */
int program_find(const char *name, const char *path, const char *directory, char **file);

/* The file that a shell would run for a bare name, or NULL. */
char *program_in_path(const char *name);
