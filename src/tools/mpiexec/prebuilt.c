#include "tools/mpiexec/prebuilt.h"

#include "abi/libraries.h"
#include "base/error.h"
#include "base/installation.h"
#include "base/memory.h"
#include "base/text.h"
#include "tools/mpiexec/binary.h"
#include "tools/tool.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define CONTAINER_TOOLS "apptainer|singularity|shifter|sarus|enroot|ch-run|podman|podman-hpc|docker|bwrap|chroot"

/* Text that only MPICH's and Open MPI's own code has, and that stripping leaves. */
#define MARKS_OF_MPIS "**mpi_init_thread|mpi_init:startup:internal-failure"

/* The hook cannot reach an MPI that is linked into a script's program, or lies in a container. These two would take
 * each rank for a job of one. Given nonsense for a setting, they stop in MPI_Init and quote it. */
#define OUT_OF_REACH "Weft-cannot-replace-this-MPI--it-is-linked-statically-or-in-a-container"
static const char *const guards[] = {"MPIR_CVAR_BARRIER_INTRA_ALGORITHM=" OUT_OF_REACH, "OMPI_MCA_pml=" OUT_OF_REACH};

enum treatment {
    TREAT_AS_IS,   /* it will load this Weft by itself, or the user wants no translation */
    TREAT_GUARDED, /* it enters a container, where Weft's files may be missing */
    TREAT_TRANSLATED,
};

/* The value that the program's ranks get, or NULL. */
static const char *variable_of(const struct program *program, const char *name)
{
    const char *own = words_value(&program->environment, name);

    return own ? own : plan_variable(name);
}

static bool is_wanted(const struct program *program)
{
    const char *setting = variable_of(program, "WEFT_TRANSLATE");
    bool wanted;

    return !setting || !text_parse_switch(setting, &wanted) || wanted;
}

static bool find_library_in(const char *folder, struct stat *found)
{
    char *path = memory_format("%s/" WEFT_LIBRARY, folder);
    bool exists = !stat(path, found);

    free(path);
    return exists;
}

/* Follows the loader's order of search. */
static bool finds_this_weft(const struct binary *binary, const char *library_path)
{
    const char *run_path = binary_entry(binary, DT_RUNPATH, 0);
    const char *paths[] = {run_path ? NULL : binary_entry(binary, DT_RPATH, 0), library_path, run_path};
    char *own_folder = installation_path(FOLDER_LIB);
    struct words folders = {0};
    struct stat own, found;
    int at = 0;

    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (paths[i]) words_split(&folders, paths[i], ":");
    while (at < folders.count && !strchr(folders.items[at], '$') && !find_library_in(folders.items[at], &found)) at++;

    bool is_own = at < folders.count && find_library_in(folders.items[at], &found) &&
                  find_library_in(own_folder, &own) && found.st_dev == own.st_dev && found.st_ino == own.st_ino;
    words_free(&folders);
    free(own_folder);
    return is_own;
}

static bool has_mpi_inside(const struct binary *binary)
{
    struct words marks = {0};
    bool has_mark = false;

    if (binary_defines(binary, "PMPI_Init")) return !binary_defines(binary, "PMPI_Fortran"); /* which is Weft's */
    words_split(&marks, MARKS_OF_MPIS, "|");
    for (int i = 0; i < marks.count; i++) has_mark |= binary_has_text(binary, marks.items[i]);
    words_free(&marks);
    return has_mark;
}

static int judge_binary(const struct binary *binary, const struct program *program, const char *file,
                        enum treatment *treatment)
{
    bool needs_weft = false, needs_other = false;
    const char *library;

    for (int i = 0; (library = binary_entry(binary, DT_NEEDED, i)); i++) {
        const char *stand_in = library_stand_in(basename(library));
        if (library_is_unknown_mpi(basename(library)))
            return error_new(MPI_ERR_SPAWN, "%s needs %s" UNKNOWN_ABI "\n" UNKNOWN_ABI_CURE, file, library);
        if (stand_in) *(strcmp(stand_in, library) ? &needs_other : &needs_weft) = true;
    }
    if (needs_weft && !needs_other && finds_this_weft(binary, variable_of(program, "LD_LIBRARY_PATH")))
        *treatment = TREAT_AS_IS;
    if (needs_weft || needs_other || !has_mpi_inside(binary)) return MPI_SUCCESS;
    return error_new(MPI_ERR_SPAWN,
                     "%s has another MPI linked into it statically, which Weft cannot replace\n"
                     "Link it with a shared MPI library, or use that MPI's own launcher.",
                     file);
}

static int judge(const struct program *program, const char *file, enum treatment *treatment)
{
    struct binary binary;

    *treatment = !is_wanted(program)                                      ? TREAT_AS_IS
                 : text_find_choice(basename(file), CONTAINER_TOOLS) >= 0 ? TREAT_GUARDED
                                                                          : TREAT_TRANSLATED;
    if (*treatment != TREAT_TRANSLATED || !binary_open(file, &binary)) return MPI_SUCCESS;

    int err = judge_binary(&binary, program, file, treatment);
    binary_close(&binary);
    return err;
}

/* Puts `item` first in a variable that is a list, unless an outer job has put it there. */
static void add_to_list(struct words *variables, const struct program *program, const char *name, const char *item,
                        char separator)
{
    const char *list = variable_of(program, name);

    if (!list || !*list)
        words_format(variables, "%s=%s", name, item);
    else if (!strstr(list, item))
        words_format(variables, "%s=%s%c%s", name, item, separator, list);
}

static void add_valgrind_options(struct words *variables, const struct program *program, bool has_hook)
{
    char *file = installation_path(FOLDER_DATA "/valgrind.supp");

    /* With any hook, the tidying that valgrind asks of glibc at exit frees memory wrongly, and the user is blamed. */
    const char *tidying = has_hook ? " --run-libc-freeres=no" : "";
    char *suppressions = memory_format("--suppressions=%s%s", file, tidying);

    /* It does not start if it cannot read a file, and has no way to quote a name. */
    bool can_read = !access(file, R_OK) && !strpbrk(file, " \t\n");
    add_to_list(variables, program, "VALGRIND_OPTS", can_read ? suppressions : tidying, ' ');
    free(suppressions);
    free(file);
}

int prebuilt_add_variables(struct words *variables, const struct program *program, const char *file)
{
    enum treatment treatment;
    int err = judge(program, file, &treatment);

    if (err) return err;
    if (treatment == TREAT_TRANSLATED || !strcmp(basename(file), "valgrind"))
        add_valgrind_options(variables, program, treatment == TREAT_TRANSLATED);
    if (treatment == TREAT_AS_IS) return MPI_SUCCESS;
    for (size_t i = 0; i < COUNT_OF(guards); i++) words_add(variables, guards[i]);
    if (treatment != TREAT_TRANSLATED) return MPI_SUCCESS;

    char *hook = installation_path(FOLDER_LIB "/" LOADER_LIBRARY);
    add_to_list(variables, program, "LD_AUDIT", hook, ':');
    free(hook);
    return MPI_SUCCESS;
}
