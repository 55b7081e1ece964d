#include "abi/weft.h"

#include "abi/commons.h"
#include "abi/dialect.h"
#include "api/fortran.h"
#include "base/log.h"
#include "base/text.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

struct weft_functions weft;
struct weft_fortran weft_fortran;

void refuse(const char *call, const char *format, ...)
{
    char story[MPI_MAX_ERROR_STRING];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(story, sizeof story, format, arguments);
    va_end(arguments);
    PMPI_Fortran.refuse(&(struct fortran_call){call, OBJECT_ERRHANDLER, (int)(intptr_t)MPI_ERRORS_ARE_FATAL},
                        MPI_ERR_UNSUPPORTED_OPERATION, story);
    abort();
}

void refuse_extension(const char *name)
{
    refuse(name, "this is an extension of %s, which Weft does not have\nBuild the program without it.", abi.title);
}

/* Each is looked for in that library itself, and not in this one. */
__attribute__((constructor)) static void load_c(void)
{
    static const char *const names[] = {
#define FUNCTION(name, symbol) #symbol,
#include "abi/c_functions.def"
#undef FUNCTION
    };
    void *library = dlopen("libmpi_abi.so.1", RTLD_LAZY | RTLD_NOLOAD), *functions[COUNT_OF(names)];
    const char *setting = getenv("WEFT_VERBOSE");
    bool verbose;

    for (size_t i = 0; i < COUNT_OF(names); i++) functions[i] = dlsym(library, names[i]);
    memcpy(&weft, functions, sizeof weft);
    dialects_prepare();
    dlopen(COMMONS_LIBRARY, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
    if (setting && text_parse_switch(setting, &verbose) && verbose)
        log_message("translating the ABI of %s for %s", abi.title, program_invocation_short_name);
}

static int note_if_fortrans(struct dl_phdr_info *object, size_t size, void *function)
{
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        if (segment->p_type != PT_LOAD || (uintptr_t)function - start >= segment->p_memsz) continue;
        weft_fortran.code = start;
        weft_fortran.code_bytes = segment->p_memsz;
        return true;
    }
    return false;
}

static void load_fortran(void)
{
    static const char *const names[] = {
#include "abi/fortran_functions.def"
    };
    static void (*functions[COUNT_OF(names)])(void);
    void *library = dlopen("libmpi_fortran.so.1", RTLD_LAZY);

    if (!library) refuse("Fortran", "%s\nBuild Weft with a Fortran compiler.", dlerror());
    for (size_t i = 0; i < COUNT_OF(names); i++) functions[i] = dlsym(library, names[i]);
    dl_iterate_phdr(note_if_fortrans, functions[0]);
    weft_fortran.functions = functions;
}

void weft_load_fortran(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, load_fortran);
}
