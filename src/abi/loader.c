/* The hook that makes the dynamic loader take Weft's libraries in place of other MPIs', whatever a program's search
 * path says and whenever it opens them. LD_AUDIT names it; rtld-audit(7) describes the interface.
 *
 * It is loaded into every process of a job, shells too. So it does without the C library, of which it would get a
 * second copy. */
#include "abi/libraries.h"

#include <fcntl.h>
#include <link.h>
#include <linux/limits.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define TUNABLES "GLIBC_TUNABLES="
#define TLS_TUNABLE "glibc.rtld.optional_static_tls="

enum { MOST_LINKS = 8, SPARE_TLS = 1024, SPOKESMANS_HEAD_START = 3 /* seconds */, EXIT_CANNOT_RUN = 127 };

static char **arguments, **environment;
static bool is_starting = true; /* no code of the program has run */

/* ---- In place of the C library ---- */

static long system_call(long number, long a, const void *b, const void *c, long d)
{
#if defined(__x86_64__)
    register long r10 __asm__("r10") = d;

    __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(r10) : "rcx", "r11", "memory");
    return number;
#else
    return syscall(number, a, b, c, d);
#endif
}

struct text {
    size_t length;
    char characters[PATH_MAX];
};

static void append_until(struct text *text, const char *more, char end)
{
    while (*more && *more != end && text->length < sizeof text->characters - 1)
        text->characters[text->length++] = *more++;
    text->characters[text->length] = '\0';
}

static void append(struct text *text, const char *more)
{
    append_until(text, more, '\0');
}

static void append_number(struct text *text, size_t number)
{
    if (number >= 10) append_number(text, number / 10);
    append(text, (char[]){(char)('0' + number % 10), '\0'});
}

/* What follows `prefix` in `text`, or NULL. */
static const char *after(const char *text, const char *prefix)
{
    while (*prefix)
        if (*text++ != *prefix++) return NULL;
    return text;
}

static const char *file_name(const char *path)
{
    const char *name = path;

    for (; *path; path++)
        if (*path == '/') name = path + 1;
    return name;
}

static void cut_to_folder(struct text *path)
{
    path->length = file_name(path->characters) - path->characters;
    path->characters[path->length] = '\0';
}

static const char *variable(const char *name_and_sign)
{
    for (char **entry = environment; *entry; entry++)
        if (after(*entry, name_and_sign)) return after(*entry, name_and_sign);
    return NULL;
}

static bool follow_link(struct text *path)
{
    char target[PATH_MAX];

    *target = '\0'; /* gcc takes what is passed as const for input */
    long length = system_call(SYS_readlinkat, AT_FDCWD, path->characters, target, sizeof target - 1);
    if (length <= 0) return false;
    target[length] = '\0';
    cut_to_folder(path);
    if (*target == '/') path->length = 0;
    append(path, target);
    return true;
}

/* ---- Finding libraries ---- */

static struct text own_path;

/* The program may change its environment later. */
__attribute__((constructor)) static void begin(int count, char **given, char **variables)
{
    arguments = given;
    environment = variables;
    for (const char *at = variable("LD_AUDIT="); at && *at; at += own_path.length + (at[own_path.length] == ':')) {
        own_path.length = 0;
        append_until(&own_path, at, ':');
        if (library_matches(file_name(own_path.characters), LOADER_LIBRARY)) break;
    }
    cut_to_folder(&own_path);
}

/* Every rank comes here. The others give rank 0 time to speak, and to end the job. */
static _Noreturn void refuse_library(const char *name)
{
    const char *rank = variable("PMIX_RANK=") ? variable("PMIX_RANK=") : variable("PMI_RANK=");
    static struct text message;

    if (rank && *rank != '0')
        system_call(SYS_nanosleep, (long)&(struct timespec){.tv_sec = SPOKESMANS_HEAD_START}, NULL, NULL, 0);
    append(&message, "weft: ");
    append(&message, *arguments);
    append(&message, " needs ");
    append(&message, name);
    append(&message, UNKNOWN_ABI "\n  " UNKNOWN_ABI_CURE "\n");
    system_call(SYS_write, STDERR_FILENO, message.characters, (void *)message.length, 0);
    for (;;) system_call(SYS_exit_group, EXIT_CANNOT_RUN, NULL, NULL, 0);
}

unsigned la_version(unsigned version)
{
    return MIN(version, LAV_CURRENT);
}

/* It hears the name that was asked for, and then each path that is tried. The loader's lock is held. */
char *la_objsearch(const char *name, uintptr_t *cookie, unsigned stage)
{
    static struct text path;
    const char *file = file_name(name), *stand_in;

    if (!after(file, "libmpi")) return (char *)name;

    /* A name without a version, such as libmpi.so, is a link to one that has it. */
    path.length = 0;
    append(&path, name);
    for (int links = 0; !(stand_in = library_stand_in(file_name(path.characters))); links++)
        if (file == name || links == MOST_LINKS || !follow_link(&path)) break;

    /* Later, the program may only be trying whether a library exists. */
    if (!stand_in && is_starting && library_is_unknown_mpi(file)) refuse_library(file);
    if (!stand_in) return (char *)name;
    path.length = 0;
    append(&path, own_path.characters);
    append(&path, stand_in);
    return path.characters;
}

/* ---- Looking at what was loaded ---- */

/* The loader has moved most addresses in the dynamic section already. */
static const void *dynamic_table(const struct link_map *object, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return (void *)(entry->d_un.d_ptr + (entry->d_un.d_ptr < object->l_addr ? object->l_addr : 0));
    return NULL;
}

static size_t dynamic_value(const struct link_map *object, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag) return entry->d_un.d_val;
    return 0;
}

static size_t static_tls_of(const struct link_map *object)
{
    const ElfW(Ehdr) *header = (void *)object->l_addr;

    if (!header || !(dynamic_value(object, DT_FLAGS) & DF_STATIC_TLS)) return 0;

    const ElfW(Phdr) *segments = (void *)(object->l_addr + header->e_phoff);
    for (int i = 0; i < header->e_phnum; i++)
        if (segments[i].p_type == PT_TLS) return segments[i].p_memsz + segments[i].p_align;
    return 0;
}

/* The last value counts. */
static size_t tls_asked_for(void)
{
    size_t bytes = 0;

    for (const char *at = variable(TUNABLES); at && *at; at++) {
        const char *digit = after(at, TLS_TUNABLE);
        if (digit) bytes = 0;
        for (; digit && *digit >= '0' && *digit <= '9'; digit++) bytes = bytes * 10 + (*digit - '0');
    }
    return bytes;
}

/* With any such hook, glibc sets thread-local storage aside before it knows how much the libraries need, and those of
 * ThreadSanitizer or jemalloc find too little. Nothing has run yet, so the program starts again and asks for more. */
static void restart_with_tls(size_t bytes)
{
    static struct text tunables, program = {.characters = "/proc/self/exe"};
    size_t count = 0, kept = 0;

    append(&tunables, TUNABLES);
    if (variable(TUNABLES)) append(&tunables, variable(TUNABLES));
    append(&tunables, variable(TUNABLES) ? ":" TLS_TUNABLE : TLS_TUNABLE);
    append_number(&tunables, bytes);
    while (environment[count]) count++;

    char *variables[count + 2];
    for (size_t i = 0; i < count; i++)
        if (!after(environment[i], TUNABLES)) variables[kept++] = environment[i];
    variables[kept++] = tunables.characters;
    variables[kept] = NULL;
    if (follow_link(&program)) system_call(SYS_execve, (long)program.characters, arguments, variables, 0);
}

unsigned la_objopen(struct link_map *object, Lmid_t namespace, uintptr_t *cookie)
{
    static size_t tls;
    size_t soname = dynamic_value(object, DT_SONAME);
    const char *name = soname ? (const char *)dynamic_table(object, DT_STRTAB) + soname : file_name(object->l_name);

    if (library_is_unknown_mpi(name)) refuse_library(name);
    if (is_starting && *object->l_name) tls += static_tls_of(object);
    if (is_starting && tls > SPARE_TLS + tls_asked_for()) restart_with_tls(tls + SPARE_TLS);
    return 0;
}

void la_activity(uintptr_t *cookie, unsigned state)
{
    if (state == LA_ACT_CONSISTENT) is_starting = false;
}
