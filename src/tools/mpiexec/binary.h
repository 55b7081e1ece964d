/* Reads a program's ELF file, which may be damaged. */
#pragma once

#include <link.h>
#include <stdbool.h>

struct binary {
    const char *bytes;
    size_t size;
    const ElfW(Shdr) * sections;
    size_t section_count;
};

/* False for a file that cannot be read, and for any other kind of file. */
bool binary_open(const char *file, struct binary *binary);
void binary_close(struct binary *binary);

/* The text of one of the dynamic entries that have this tag, such as DT_NEEDED, or NULL after the last. */
const char *binary_entry(const struct binary *binary, int tag, int which);

/* False if the file is stripped. */
bool binary_defines(const struct binary *binary, const char *symbol);

/* Whether this is one of the program's string constants. */
bool binary_has_text(const struct binary *binary, const char *text);
