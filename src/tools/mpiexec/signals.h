/* The signals that mpiexec acts on, both when it runs ranks and when it watches another launcher. */
#pragma once

/* Blocks them, and returns a signalfd for them. */
int signals_catch(void);

/* For a child, before it becomes another program. */
void signals_release(void);

/* Stops this process after a SIGTSTP, unless a SIGCONT has come since. Returns when it is continued. */
void signals_suspend_self(void);

/* Lets them end mpiexec as they would anyone. */
void signals_stop_catching(int signals);
