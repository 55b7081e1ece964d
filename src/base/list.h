/* Intrusive circular lists. A list's head and its members' links have the same type. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>

struct list {
    struct list *next, *previous;
};

#define LIST_INITIALIZER(head) \
    {                          \
        &(head), &(head)       \
    }

#define list_for_each(link, head) for (struct list *link = (head)->next; link != (head); link = link->next)

/* The body may remove `link`. */
#define list_for_each_safe(link, head) \
    for (struct list *link = (head)->next, *after = link->next; link != (head); link = after, after = link->next)

static inline void list_init(struct list *head)
{
    head->next = head->previous = head;
}

static inline bool list_is_empty(const struct list *head)
{
    return head->next == head;
}

static inline void list_append(struct list *head, struct list *link)
{
    link->next = head;
    link->previous = head->previous;
    head->previous->next = link;
    head->previous = link;
}

static inline void list_remove(struct list *link)
{
    link->previous->next = link->next;
    link->next->previous = link->previous;
}

/* Removes and returns the first link of a list that is not empty. */
static inline struct list *list_pop(struct list *head)
{
    struct list *first = head->next;

    head->next = first->next;
    first->next->previous = head;
    return first;
}
