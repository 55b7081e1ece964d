#include "tools/mpiexec/rank_output.h"

#include "base/error.h"
#include "base/memory.h"
#include "tools/mpiexec/plan.h"
#include "tools/tool.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool rank_output_is_pattern(const char *pattern)
{
    bool has_rank = false;

    for (const char *at = pattern; (at = strchr(at, '%')); at += 2) {
        if (!at[1] || !strchr("rh%", at[1])) return false;
        has_rank |= at[1] == 'r';
    }
    return has_rank;
}

static void put_literal(FILE *text, const char *path)
{
    for (const char *at = path; *at; at++) fprintf(text, *at == '%' ? "%%%c" : "%c", *at);
}

char *rank_output_anchor(const char *pattern, bool is_literal)
{
    char *anchored, directory[PATH_MAX];
    FILE *text = open_memstream(&anchored, &(size_t){0});

    if (!text || (*pattern != '/' && !getcwd(directory, sizeof directory)))
        tool_fail(EXIT_CANNOT_RUN, "cannot find the working directory: %m");
    if (*pattern != '/') {
        put_literal(text, directory);
        fputc('/', text);
    }
    if (is_literal)
        put_literal(text, pattern);
    else
        fputs(pattern, text);
    fclose(text);
    return anchored;
}

static char *expand(const char *pattern, int job_number, int rank)
{
    char *path, host[HOST_NAME_MAX + 1] = "";
    FILE *text = open_memstream(&path, &(size_t){0});

    if (!text) tool_fail(EXIT_CANNOT_RUN, "cannot name the output of rank %d: %m", rank);
    gethostname(host, sizeof host - 1);
    for (const char *at = pattern; *at; at++) {
        if (*at != '%' || *++at == '%')
            fputc(*at, text);
        else if (*at == 'h')
            fputs(host, text);
        else if (job_number)
            fprintf(text, "%d.%d", job_number, rank);
        else
            fprintf(text, "%d", rank);
    }
    fclose(text);
    return path;
}

static int open_file(const char *pattern, int job_number, int rank, int *file)
{
    char *path = expand(pattern, job_number, rank);
    int flags = O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, err = MPI_SUCCESS;

    *file = open(path, flags, DEFFILEMODE);
    for (char *slash = path; *file < 0 && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, ACCESSPERMS);
    }
    if (*file < 0 && (*file = open(path, flags, DEFFILEMODE)) < 0)
        err = error_new(MPI_ERR_SPAWN, "cannot write the output of rank %d to %s: %m\nName another place.", rank, path);
    free(path);
    return err;
}

int rank_output_open(int job_number, int rank, int *output, int *error)
{
    const char *out = plan.output_pattern, *errors = plan.merge_output ? out : plan.error_pattern;
    bool share_file = out && errors && !strcmp(out, errors);

    *output = *error = -1;

    int err = out ? open_file(out, job_number, rank, output) : MPI_SUCCESS;
    if (share_file) *error = *output;
    return err || share_file || !errors ? err : open_file(errors, job_number, rank, error);
}
