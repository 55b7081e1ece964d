/* Two-phase reads and writes. The file is cut into windows, which are dealt out to the aggregators in turn. Every rank
 * is a client: round by round it sends each aggregator the plan of its bytes in that one's window, and the data
 * follows in one direction or the other. An aggregator reads or writes each of its windows in one call.
 *
 * A client first greets its aggregators with the range of its windows, and one reduction tells each how many greetings
 * to expect. From then on both know who talks to whom, and a round needs no collective. */
#pragma once

#include "io/transfer.h"

struct exchange;

/* Collective, without waiting. `own` is this rank's footprint, with rising offsets, and all ranks' lie between `start`
 * and `end`. */
struct exchange *exchange_new(struct transfer *transfer, const struct footprint *own, MPI_Offset start, MPI_Offset end);

/* Takes any step that needs no waiting, and says whether there was one. */
bool exchange_advance(struct exchange *exchange);
bool exchange_is_over(const struct exchange *exchange);

/* Frees one that is over, and returns this rank's first error. */
int exchange_end(struct exchange *exchange);
