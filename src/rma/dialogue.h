/* The messages between two ranks of a window. Commands gather in a draft, and travel together as one notice when it
 * is full, when something waits for them, or at the next turn of the progress loop. The receiver carries out each
 * command whole, and in order, so answers come back in the order of the questions. */
#pragma once

#include "rma/window.h"

enum command_kind {
    COMMAND_UPDATE,   /* a slice, then its operands */
    COMMAND_FETCH,    /* the same, and a question: the answer is the data as it was before */
    COMMAND_DESCRIBE, /* a part, then bytes of the datatype that later slices refer to */
    COMMAND_LOCATE,   /* a span, and a question: the answer is its remote address if the value asks for one */
    COMMAND_FLUSH,    /* a question with an empty answer */
    COMMAND_ANSWER,   /* the value has the flags below */
    COMMAND_LOCK,     /* the value says whether it is exclusive */
    COMMAND_INSIST,   /* see claim.h */
    COMMAND_GRANT,    /* the value says whether the claim overtook others */
    COMMAND_UNLOCK,
    COMMAND_POST, /* for these two, the value is the number of the epoch */
    COMMAND_COMPLETE,
    COMMAND_ASK_KEY, /* no question, since nothing waits for it */
    COMMAND_KEY,     /* the remote address of the sender's memory */
    COMMAND_DENY,    /* a rank that has died holds the lock */
    COMMAND_GONE,    /* see loss.h */
};

enum { ANSWER_REFUSED = 1, ANSWER_UPDATE_WAS_REFUSED = 2, ANSWER_IS_SPOILT = 4 /* see atomics.h */ };

/* A notice is this, then commands at multiples of 8 bytes. */
struct notice_head {
    uint64_t window;
    int64_t sender;
};

struct command {
    uint16_t kind, value;
    uint32_t length; /* of what follows */
};

/* A stretch of the packed form of an operation's target. The command's value is the handle of its MPI_Op. For
 * MPI_OP_NULL, which is compare-and-swap, the operands are the new value and then the old. */
struct slice {
    int64_t displacement, count, offset;
    uint32_t bytes : 31;
    uint32_t described : 1;  /* the items are of the described type, and not bytes */
    uint16_t element, index; /* handles; a pair without a name has those of its halves */
};

struct type_part {
    uint64_t offset, total;
};

/* What a command carries: a head, and then bytes of the packed form of `data`. Either may be missing. */
struct cargo {
    const void *head;
    size_t head_length;
    const struct buffer *data;
    MPI_Count offset;
    size_t bytes;
};

/* Where the answer to a question goes. */
struct question {
    struct list link;
    struct buffer result; /* holds a reference to its type */
    MPI_Count offset;
    size_t bytes;
    struct request *request; /* if not NULL, the answer completes it */
    size_t updates_before;   /* the bytes of updates that it paces */
    bool *refused;           /* if not NULL, a refusal is told here and is no error */
};

/* Commands that came while a neighbour was updating this rank's memory, or behind some that did. */
struct postponed {
    struct list link;
    size_t length;
    char commands[];
};

struct dialogue {
    struct target *target;
    struct task task;
    char *draft;
    size_t draft_length, notice_limit;

    /* As the origin */
    struct list questions;
    uint64_t asked, answered;
    size_t awaited_bytes;
    size_t unpaced_bytes;
    int awaited_requests;
    bool unconfirmed;           /* there are updates behind the last question */
    int error;                  /* for the next flush to report */
    struct datatype *described; /* a reference to the type that the target holds */

    /* As the target */
    struct datatype *type;
    char *type_bytes; /* of one that is still arriving */
    size_t type_length;
    bool refusing, refused_update;
    struct list postponed; /* of struct postponed */
    struct task resuming;
};

struct dialogue *dialogue_with(struct target *target);
void dialogue_end(struct target *target);

/* The most bytes of data in one command, beside the longest head. */
static inline size_t dialogue_room(const struct dialogue *dialogue)
{
    return (dialogue->notice_limit - sizeof(struct notice_head) - sizeof(struct command) - sizeof(struct slice)) & ~7UL;
}

/* None of these waits. A failure to send is kept for the next flush. `cargo` may be NULL. */
void dialogue_say(struct target *target, enum command_kind kind, unsigned value, const struct cargo *cargo);
void dialogue_ask(struct target *target, enum command_kind kind, unsigned value, const struct cargo *cargo,
                  const struct question *question);
void dialogue_send(struct target *target);
void dialogue_take_answer(struct target *target, unsigned flags, const void *bytes, size_t length);

/* Whether the target may have commands left to carry out on its memory. */
static inline bool dialogue_is_under_way(const struct dialogue *dialogue)
{
    return dialogue && (dialogue->unconfirmed || dialogue->answered < dialogue->asked);
}

/* Follows updates with a question now and then, so that a target which postpones them is not sent ever more. */
void dialogue_pace(struct target *target, size_t bytes);

/* Waits while too much is on its way in either direction. */
int dialogue_await_room(struct target *target);

/* Sends the draft, and waits until it has left and the questions so far are answered. */
int dialogue_await_answers(struct target *target);
