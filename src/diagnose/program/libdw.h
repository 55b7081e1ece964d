/* Debug information, read by elfutils' libdw, which is loaded when it is first wanted:
 *
 *     if (!libdw_enter()) return;
 *     Dwfl_Module *module = libdw.dwfl_addrmodule(libdw_process(), frame.pc);
 *     ...
 *     libdw_leave();
 *
 * frames.h walks the stack, and needs no libdw. */
#pragma once

#include "diagnose/program/frames.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

extern struct libdw {
#define FUNCTION(name) __typeof__(name) *(name);
#include "diagnose/program/libdw.def"
#undef FUNCTION
} libdw;

/* False where libdw is not installed. Otherwise this thread has it to itself until it leaves. The pairs may nest. */
bool libdw_enter(void);
void libdw_leave(void);

/* The modules that this process has loaded by now, static data included. A module and its DIEs last until it is
 * unloaded. */
Dwfl *libdw_process(void);

/* One without modules, or NULL. */
Dwfl *libdw_new_session(void);

/* A program or library that need not be loaded, at the addresses that it was linked for; or NULL. */
Dwfl_Module *libdw_file(const char *path);

/* The compilation unit of some code, or NULL. Addresses in its DIEs are less by `*bias`. */
Dwarf_Die *libdw_unit_at(Dwfl_Module *module, Dwarf_Addr address, Dwarf_Addr *bias);
