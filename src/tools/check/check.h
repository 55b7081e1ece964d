/* `weft-info check`: a job that tests the nodes that it runs on. */
#pragma once

/* Takes the arguments after "check". */
_Noreturn void check_nodes(char **arguments, void (*print_versions)(void));
