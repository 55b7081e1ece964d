/* Two-phase reads and writes. The file is cut into windows, which are dealt out to the aggregators in turn. Every rank
 * is a client: round by round it sends each aggregator the plan of its bytes in that one's window, and the data
 * follows in one direction or the other. An aggregator reads or writes each of its windows as one piece.
 *
 * All ranks know all footprints, so both sides know who talks to whom, and a round needs no collective. */
#pragma once

#include "io/transfer.h"

struct exchange;

/* `footprints` has one for each rank, with rising offsets, and `whole` covers them. They outlast the exchange. */
struct exchange *exchange_new(struct transfer *transfer, const struct footprint *footprints,
                              const struct footprint *whole);

/* Takes any step that needs no waiting, and says whether there was one. */
bool exchange_advance(struct exchange *exchange);
bool exchange_is_over(const struct exchange *exchange);

/* Frees one that is over, and returns this rank's first error. */
int exchange_end(struct exchange *exchange);
