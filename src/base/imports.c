#include "base/imports.h"

#include <ctype.h>
#include <link.h>
#include <string.h>

static int names_it(struct dl_phdr_info *module, size_t size, void *beginning)
{
    const char *names = NULL;
    size_t bytes = 0, length = strlen(beginning);
    bool is_named = false;

    for (const ElfW(Phdr) *part = module->dlpi_phdr; part < module->dlpi_phdr + module->dlpi_phnum; part++) {
        if (part->p_type != PT_DYNAMIC) continue;
        for (const ElfW(Dyn) *entry = (const void *)(module->dlpi_addr + part->p_vaddr); entry->d_tag; entry++) {
            /* The loader has relocated it, unless it is read-only. */
            uintptr_t address = entry->d_un.d_ptr + (entry->d_un.d_ptr < module->dlpi_addr ? module->dlpi_addr : 0);

            if (entry->d_tag == DT_STRTAB) names = (const char *)address;
            if (entry->d_tag == DT_STRSZ) bytes = entry->d_un.d_val;
        }
    }
    for (const char *name = names; name && name < names + bytes; name += strlen(name) + 1) {
        if (tolower((unsigned char)*name) == 'p' && !strncasecmp(name + 1, beginning, length)) return false;
        is_named |= !strncasecmp(name, beginning, length);
    }
    return is_named;
}

bool program_imports(const char *beginning)
{
    return dl_iterate_phdr(names_it, (void *)beginning);
}
