/* For whom a call waits, while it is idle. */
#pragma once

#include "core/inspect.h"
#include "diagnose/profile/sheet.h"

/* The engine's observer of idleness. */
void waiting_see_idleness(const struct waiter *waiter, bool is_first);

/* A wait for one of several ranks was for the one that ends it. */
void waiting_see_arrival(const struct incoming *message);
void waiting_see_match(const struct incoming *message);

/* Books what the sheet's call has waited. */
void waiting_end(struct sheet *sheet);
