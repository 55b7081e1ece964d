/* What the program has written, and its libraries still hold. */
#pragma once

/* A launcher's pipe is no terminal, so stdio would hold lines back, and a kill would lose them. */
void streams_pass_on_lines(void);

/* Writes out all C streams and Fortran units, for a process that will end without `exit`. */
void streams_flush(void);

/* Gives the launcher a moment to read what is in the pipes of standard output and error. */
void streams_await_reader(void);
