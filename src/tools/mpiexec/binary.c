#include "tools/mpiexec/binary.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

typedef ElfW(Shdr) section_header;

static bool lies_within(const struct binary *binary, size_t offset, size_t bytes, size_t alignment)
{
    return offset <= binary->size && bytes <= binary->size - offset && offset % alignment == 0;
}

static bool is_sound(const struct binary *binary, const ElfW(Ehdr) * header)
{
    return binary->size >= sizeof *header && !memcmp(header->e_ident, ELFMAG, SELFMAG) &&
           header->e_shentsize == sizeof(section_header) && header->e_shstrndx < header->e_shnum &&
           lies_within(binary, header->e_shoff, header->e_shnum * sizeof(section_header), sizeof(void *));
}

bool binary_open(const char *file, struct binary *binary)
{
    int descriptor = open(file, O_RDONLY | O_CLOEXEC);
    struct stat status;

    if (descriptor < 0) return false;
    binary->size = fstat(descriptor, &status) ? 0 : status.st_size;
    binary->bytes = mmap(NULL, binary->size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    close(descriptor);
    if (binary->bytes == MAP_FAILED) return false;

    const ElfW(Ehdr) *header = (const void *)binary->bytes;
    if (!is_sound(binary, header)) {
        binary_close(binary);
        return false;
    }
    binary->sections = (const void *)(binary->bytes + header->e_shoff);
    binary->section_count = header->e_shnum;
    return true;
}

void binary_close(struct binary *binary)
{
    munmap((void *)binary->bytes, binary->size);
}

/* The string at `offset` in the section numbered `strings`, or an empty one. */
static const char *string_at(const struct binary *binary, size_t strings, size_t offset)
{
    const section_header *table = strings < binary->section_count ? &binary->sections[strings] : NULL;

    if (!table || !lies_within(binary, table->sh_offset, table->sh_size, 1) || offset >= table->sh_size) return "";
    return binary->bytes[table->sh_offset + table->sh_size - 1] ? "" : binary->bytes + table->sh_offset + offset;
}

/* An empty one if there is none. */
static section_header section_named(const struct binary *binary, const char *name, size_t alignment)
{
    size_t names = ((const ElfW(Ehdr) *)binary->bytes)->e_shstrndx;

    for (const section_header *section = binary->sections; section < binary->sections + binary->section_count;
         section++)
        if (!strcmp(string_at(binary, names, section->sh_name), name) &&
            lies_within(binary, section->sh_offset, section->sh_size, alignment))
            return *section;
    return (section_header){0};
}

const char *binary_entry(const struct binary *binary, int tag, int which)
{
    section_header section = section_named(binary, ".dynamic", sizeof(void *));
    const ElfW(Dyn) *entries = (const void *)(binary->bytes + section.sh_offset);

    for (size_t i = 0; i < section.sh_size / sizeof *entries; i++)
        if (entries[i].d_tag == tag && which-- == 0) return string_at(binary, section.sh_link, entries[i].d_un.d_val);
    return NULL;
}

bool binary_defines(const struct binary *binary, const char *symbol)
{
    section_header section = section_named(binary, ".symtab", sizeof(void *));
    const ElfW(Sym) *symbols = (const void *)(binary->bytes + section.sh_offset);

    for (size_t i = 0; i < section.sh_size / sizeof *symbols; i++)
        if (symbols[i].st_shndx != SHN_UNDEF && !strcmp(string_at(binary, section.sh_link, symbols[i].st_name), symbol))
            return true;
    return false;
}

bool binary_has_text(const struct binary *binary, const char *text)
{
    section_header section = section_named(binary, ".rodata", 1);
    const char *start = binary->bytes + section.sh_offset;
    const char *found = memmem(start, section.sh_size, text, strlen(text) + 1);

    return found && (found == start || !found[-1]);
}
