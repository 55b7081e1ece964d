/* The names of ports. Weft's end in more hexadecimal digits than MPICH's ABI has room for. Those are packed: after
 * PACKED, two characters stand for three digits, or if the first is ZEROS, the second counts triples of zeros. */
#include "abi/call.h"

#include <stdio.h>

enum { PACKED = '~', ZEROS = '.', BASE = 64 };

static const char alphabet[BASE + 1] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz+_";

static void pack(const char *name, char packed[MPI_MAX_PORT_NAME])
{
    const char *digits = name + strlen(name);

    while (digits - name >= 3 && strspn(digits - 3, "0123456789abcdef") >= 3) digits -= 3;
    packed += sprintf(packed, "%.*s%c", (int)(digits - name), name, PACKED);
    while (*digits) {
        size_t zeros = MIN(strspn(digits, "0") / 3, BASE - 1);
        long value = strtol((char[]){digits[0], digits[1], digits[2], '\0'}, NULL, 16);
        *packed++ = zeros ? ZEROS : alphabet[value / BASE];
        *packed++ = alphabet[zeros ? (long)zeros : value % BASE];
        digits += 3 * MAX(zeros, 1);
    }
    *packed = '\0';
}

static int value_of(char character)
{
    const char *at = character ? strchr(alphabet, character) : NULL;

    return at ? (int)(at - alphabet) : -1;
}

/* Says whether `packed` was a packed name. Programs may publish any text as one. */
static bool unpack(const char *packed, char name[MPI_MAX_PORT_NAME])
{
    const char *at = strchr(packed, PACKED);

    if (!at || strncmp(packed, "weft:", strlen("weft:")) != 0) return false;

    int length = sprintf(name, "%.*s", (int)(at - packed), packed);
    for (at++; (*at == ZEROS || value_of(*at) >= 0) && value_of(at[1]) >= 0; at += 2) {
        int digits = *at == ZEROS ? 3 * value_of(at[1]) : 3;
        if (length + digits >= MPI_MAX_PORT_NAME) return false;
        length += sprintf(name + length, "%0*x", digits, *at == ZEROS ? 0 : value_of(*at) * BASE + value_of(at[1]));
    }
    return true;
}

char *port_in(struct call *call, const char *theirs, size_t *length)
{
    char packed[MPI_MAX_PORT_NAME], *name = call_room(call, MPI_MAX_PORT_NAME, 1);

    if (!theirs) return NULL;
    snprintf(packed, sizeof packed, "%.*s", (int)MIN(length ? *length : SIZE_MAX, sizeof packed), theirs);
    if (!unpack(packed + strspn(packed, " "), name)) return (char *)theirs;
    if (length) *length = strlen(name);
    return name;
}

/* `count` is the length of Fortran's string. */
static void bring_port(struct outcome outcome, const struct result *result)
{
    char packed[MPI_MAX_PORT_NAME + 1], *name = result->wefts;
    size_t limit = abi.limits.MAX_PORT_NAME, length = MPI_MAX_PORT_NAME - 1;

    if (outcome.code) return;
    while (outcome.dialect == FORTRAN && length && name[length - 1] == ' ') length--;
    name[length] = '\0';
    if (strlen(name) >= limit) {
        pack(name, packed);
        name = packed;
    }
    if (strlen(name) >= limit)
        refuse("MPI_MAX_PORT_NAME",
               "the name of a port needs %zu characters, and the ABI of %s has room for %zu\n"
               "Build the program with Weft's mpicc.",
               strlen(name), abi.title, limit - 1);
    if (outcome.dialect == FORTRAN) memset(result->theirs, ' ', result->count);
    memcpy(result->theirs, name, outcome.dialect == C ? strlen(name) + 1 : MIN(strlen(name), (size_t)result->count));
}

char *port_out(struct call *call, char *theirs, size_t *length)
{
    MPI_Count room = length ? (MPI_Count)*length : 0;

    if (!theirs) return NULL;
    if (length) *length = MPI_MAX_PORT_NAME - 1;
    return call_expect(call, (struct result){bring_port, theirs, call_room(call, MPI_MAX_PORT_NAME, 1), .count = room});
}
