/* Small text files that people write: host files and files of commands. */
#pragma once

/* Calls `take` for each line, with `place` as "FILE, line N". Any line ending and a byte-order mark are understood.
 * A file that cannot be read as text is refused with an exit; `what` names its kind for that message. */
void lines_read(const char *path, const char *what, void (*take)(char *line, const char *place, void *),
                void *argument);

/* Cuts off a comment, and makes no-break spaces plain ones. */
void lines_tidy(char *line);
