/* The deaths that this process knows of: spreading the news, and what it means for each communicator. */
#pragma once

#include "recovery/plight.h"
#include "recovery/post.h"

/* `review` runs for every communicator soon after each death, once its plight shows it. */
void deaths_open(struct comm *everyone, void (*review)(struct comm *));

/* Unless the launcher has announced it to the whole job, this process passes it on. */
void deaths_record(uint64_t identity, bool is_announced);
bool deaths_read(struct letter *letter);

/* Brings the communicator up to date with them. */
void deaths_review(struct comm *comm);
void deaths_tick(void);

/* Sets how many of its dead members the program has acknowledged. */
void deaths_acknowledge(struct comm *comm, int count);

/* As the job ends, processes exit that nobody need be told of. */
enum audience { AUDIENCE_ALL, AUDIENCE_JOB, AUDIENCE_NONE };
void deaths_narrow_audience(enum audience audience);
