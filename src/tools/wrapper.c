/* mpicc, mpicxx and mpifort: the system's compiler, with the flags that find Weft. The name says which language. */
#include "base/installation.h"
#include "base/settings.h"
#include "base/text.h"
#include "base/words.h"
#include "tools/tool.h"

#include <mpi.h>
#include <string.h>

static const struct language {
    const char *names, *compiler, *override_options, *flags;
    const char *bindings; /* its library over libmpi_abi, if it has one */
    const char *setting_name;
    char *const *setting;
} languages[] = {
    {"mpicc", WEFT_C_COMPILER, "cc", "", NULL, "WEFT_CC", &settings.cc},
    {"mpicxx|mpic++", WEFT_CXX_COMPILER, "cxx", "", NULL, "WEFT_CXX", &settings.cxx},
    {"mpifort|mpif90|mpif77", WEFT_FORTRAN_COMPILER, "fc|f90|f77", WEFT_FORTRAN_FLAGS, "mpi_fortran", "WEFT_FC",
     &settings.fc},
};

/* The parts of the command, of which a question such as -showme:link picks some. */
enum { COMPILER = 1, COMPILE_FLAGS = 2, ARGUMENTS = 4, LINK_FLAGS = 8, EVERYTHING = 15 };

static const struct question {
    const char *spellings;
    int parts;
} questions[] = {
    {"show|showme|link-info|link_info|show-link-info", EVERYTHING},
    {"compile-info|compile_info|show-compile-info", EVERYTHING & ~LINK_FLAGS},
    {"showme:command", COMPILER},
    {"showme:compile", COMPILE_FLAGS},
    {"showme:link", LINK_FLAGS},
};

static const char *headers, *libraries; /* their folders */

/* Fortran with 8-byte INTEGERs has a library, an mpif.h and modules of its own. */
#define WIDE_HEADERS "%s/weft_i8"
static bool is_wide;

struct invocation {
    const struct language *language;
    const char *compiler;
    struct words arguments;
    int parts_to_show;
    bool links, has_input;
};

static const struct language *language_called(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(languages); i++)
        if (text_find_choice(name, languages[i].names) >= 0) return &languages[i];
    return NULL;
}

/* The last word on it counts, as for the compiler. */
static void note_width(char **words)
{
    for (; *words; words++)
        if (!strcmp(*words, "-fdefault-integer-8") || !strcmp(*words, "-fno-default-integer-8"))
            is_wide = !strstr(*words, "-fno-");
}

static void answer_plain_question(const char *option, const struct language *language)
{
    if (!strcmp(option, "showme:version"))
        printf("Weft %s\n", WEFT_VERSION);
    else if (!strcmp(option, "showme:incdirs") && is_wide)
        printf(WIDE_HEADERS " %s\n", headers, headers);
    else if (!strcmp(option, "showme:incdirs"))
        puts(headers);
    else if (!strcmp(option, "showme:libdirs"))
        puts(libraries);
    else if (!strcmp(option, "showme:libs") && language->bindings)
        printf("%s%s mpi_abi\n", language->bindings, is_wide ? "_i8" : "");
    else if (!strcmp(option, "showme:libs"))
        puts("mpi_abi");
    else
        return;
    tool_exit(EXIT_SUCCESS);
}

/* Says whether the option, given without its dashes, was the wrapper's own. */
static bool take_option(struct invocation *invocation, const char *option)
{
    char name[8];
    int length = 0;

    answer_plain_question(option, invocation->language);
    for (size_t i = 0; i < COUNT_OF(questions); i++) {
        if (text_find_choice(option, questions[i].spellings) < 0) continue;
        invocation->parts_to_show = questions[i].parts;
        return true;
    }
    if (sscanf(option, "%7[a-z0-9]=%n", name, &length) < 1 || !length) return false;
    if (text_find_choice(name, invocation->language->override_options) < 0) return false;
    invocation->compiler = option + length;
    return true;
}

static bool stops_before_linking(const char *argument)
{
    static const char *const options[] = {"-c", "-S", "-E", "-M", "-MM", "-fsyntax-only"};

    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (!strcmp(argument, options[i])) return true;
    return false;
}

static void read_arguments(struct invocation *invocation, char **arguments)
{
    for (; *arguments; arguments++) {
        const char *argument = *arguments;
        if (*argument == '-' && take_option(invocation, argument + strspn(argument, "-"))) continue;
        if (stops_before_linking(argument)) invocation->links = false;
        if (*argument != '-' || !argument[1] || argument[1] == 'l') invocation->has_input = true;
        words_add(&invocation->arguments, argument);
    }
}

static void add_link_flags(struct words *command, const struct language *language)
{
    words_format(command, "-L%s", libraries);
    if (strchr(libraries, ',')) {
        words_split(command, "-Xlinker -rpath -Xlinker", " ");
        words_add(command, libraries);
    } else {
        words_format(command, "-Wl,-rpath,%s", libraries);
    }
    /* Unlike a RUNPATH, an RPATH comes before LD_LIBRARY_PATH, where another MPI's libmpi_abi may be. */
    words_split(command, "-Wl,--disable-new-dtags " WEFT_SANITIZER_FLAGS, " ");
    if (language->bindings) words_format(command, "-l%s%s", language->bindings, is_wide ? "_i8" : "");
    words_add(command, "-lmpi_abi");
}

int main(int argc, char **argv)
{
    static struct invocation invocation = {.links = true};
    static struct words command;
    const struct language *language = language_called(basename(argv[0]));

    /* A link under some other name means what it points to. */
    if (!language) language = language_called(basename(tool_own_path()));
    invocation.language = language = language ? language : &languages[0];
    headers = installation_path(FOLDER_INCLUDE);
    libraries = installation_path(FOLDER_LIB);
    settings_load(); /* a bad setting for jobs does not stop a build */
    invocation.compiler = **language->setting ? *language->setting : language->compiler;
    if (language->bindings) note_width(argv + 1);
    read_arguments(&invocation, argv + 1);

    /* Without an input, as in `mpicc -v`, a library would make the compiler try to link. */
    int parts = invocation.parts_to_show ? invocation.parts_to_show : EVERYTHING;
    if (!invocation.links || !(invocation.has_input || invocation.parts_to_show)) parts &= ~LINK_FLAGS;

    if (parts & COMPILER) words_split(&command, invocation.compiler, " \t");
    if (parts & COMPILER && !command.count) tool_refuse("the compiler's name is empty");
    if (parts & COMPILE_FLAGS && is_wide) words_format(&command, "-I" WIDE_HEADERS, headers);
    if (parts & COMPILE_FLAGS) words_format(&command, "-I%s", headers);
    if (parts & COMPILE_FLAGS) words_split(&command, language->flags, " ");
    if (parts & ARGUMENTS) words_add_all(&command, invocation.arguments.items);
    if (parts & LINK_FLAGS) add_link_flags(&command, language);

    if (invocation.parts_to_show) {
        words_print(&command, stdout);
        tool_exit(EXIT_SUCCESS);
    }
    char cure[64];
    snprintf(cure, sizeof cure, "Install it, or name another compiler in %s.", language->setting_name);
    tool_become(command.items, cure);
}
