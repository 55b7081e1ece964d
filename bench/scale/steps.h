/* What a simulated job can do. Each step checks what it can of its result, and keeps what it has made. */
#pragma once

struct step {
    const char *name;
    void (*take)(void);
};

/* It ends with a step without a name. The first is MPI_Init. */
extern const struct step steps[];

/* How many sends of a burst were over before any receive was posted. */
extern long buffered_sends;
