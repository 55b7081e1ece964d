/* opener LIBRARY...: opens each late, as Python and Julia do. It has a function `play`, or is an MPI library, which
 * says what it is. */
#include <dlfcn.h>
#include <stdio.h>

static int try(const char *name)
{
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    char version[8192];

    if (!library) return puts(dlerror()) >= 0;

    int (*play)(const char *) = dlsym(library, "play");
    int (*describe)(char *, int *) = dlsym(library, "MPI_Get_library_version");
    return play ? play("") : describe(version, &(int){0}) || puts(version) < 0;
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        if (try(argv[i])) return 1;
    return 0;
}
