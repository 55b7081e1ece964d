/* Serving a process that had no launcher, and has started mpiexec in order to spawn. It is the first job's only rank.
 * Standard input is a socket to it, which runtime/own_launcher.c describes. */
#pragma once

#include "tools/mpiexec/jobs.h"

/* Goes on in a new process, so that the program finds no child that it did not start. */
void adoption_detach(void);

void adoption_send_contact(const struct rank *parent);
void adoption_send_status(int status);
