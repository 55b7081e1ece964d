#include "runtime/program.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/words.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Keeps symbolic links, since a program may act on the name that it was called by. */
static char *absolute(const char *path)
{
    char here[PATH_MAX];

    if (*path == '/' || !getcwd(here, sizeof here)) return memory_format("%s", path);
    return strcmp(path, ".") != 0 ? memory_format("%s/%s", here, path) : memory_format("%s", here);
}

int program_find_directory(const char *wanted, char **directory)
{
    char *inside = memory_format("%s/.", wanted ? wanted : ".");
    int reason = access(inside, X_OK) ? errno : 0;

    free(inside);
    if (reason && wanted)
        return error_new(MPI_ERR_SPAWN, "cannot use %s as the working directory: %s", wanted, strerror(reason));
    *directory = absolute(wanted ? wanted : ".");
    return MPI_SUCCESS;
}

static char *search(const char *name, const struct words *directories, bool *exists)
{
    char *found = NULL;

    for (int i = 0; i < directories->count && !found; i++) {
        char *file = *name == '/' ? memory_format("%s", name) : memory_format("%s/%s", directories->items[i], name);
        struct stat status;
        if (!stat(file, &status)) {
            *exists = true;
            if (S_ISREG(status.st_mode) && !access(file, X_OK)) found = absolute(file);
        }
        free(file);
    }
    return found;
}

static void add_search_path(struct words *directories, const char *path)
{
    if (path) words_split(directories, path, ":");
}

char *program_in_path(const char *name)
{
    struct words directories = {0};

    add_search_path(&directories, getenv("PATH"));
    char *file = search(name, &directories, &(bool){false});
    words_free(&directories);
    return file;
}

int program_find(const char *name, const char *path, const char *directory, char **file)
{
    struct words directories = {0};
    bool exists = false;

    if (!strchr(name, '/')) {
        add_search_path(&directories, path);
        add_search_path(&directories, getenv("PATH"));
    }
    words_add(&directories, directory);
    words_add(&directories, ".");
    *file = search(name, &directories, &exists);
    words_free(&directories);

    if (*file) return MPI_SUCCESS;
    if (exists)
        return error_new(MPI_ERR_SPAWN,
                         "cannot run %s: it is not an executable file\nCheck its name and its permissions.", name);
    return error_new(MPI_ERR_SPAWN, "cannot find the program %s\nGive its path, or put its directory in PATH.", name);
}
