/* Letters between the processes that recover: of any length, outside every communicator, and read with the whole lock.
 */
#pragma once

#include "base/list.h"

#include <stddef.h>
#include <stdint.h>

enum subject { SUBJECT_GREETING, SUBJECT_DEATHS, SUBJECT_REVOCATION, SUBJECT_AGREEMENT, SUBJECTS };

struct letter {
    struct list link;
    int process; /* that wrote it */
    enum subject subject;
    size_t length, arrived;
    uint64_t words[];
};

/* A reader runs in the progress loop, and says whether it keeps the letter, to free it later. */
typedef bool letter_reader(struct letter *letter);
void post_open(letter_reader *const readers[SUBJECTS]);
void letter_free(struct letter *letter);

/* The letter is `head` followed by `body`. Both are copied. To a process that is lost it does nothing. */
void post_send(int process, enum subject subject, const void *head, size_t head_length, const void *body,
               size_t body_length);
