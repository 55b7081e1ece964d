/* Partitioned communication. The sender greets the receiver once, with the user's tag, which is what pairs the two
 * requests. From then on each of the sender's partitions is a message with a tag of its own, so it leaves the moment
 * that it is ready, with no handshake, and a large one is not copied. */
#pragma once

#include "core/request.h"

/* Both make an inactive persistent request. `data` is all of the partitions. */
int partitioned_send_new(const struct partner *to, const struct buffer *data, int partitions, struct request **request);
struct request *partitioned_receive_new(const struct partner *from, const struct buffer *data, int partitions);

/* The partitions of a partitioned send, or of a partitioned receive. 0 for any other request. */
int partitions_to_send(const struct request *request);
int partitions_to_receive(const struct request *request);

/* Both are for an active request and a partition that it has. */
int partition_send(struct request *request, int partition);
bool partition_has_arrived(const struct request *request, int partition);
