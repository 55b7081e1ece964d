#include "shm/ring.h"

#include "support/unit.h"

#include <stdlib.h>

enum { CAPACITY = 4096, PACKETS = 50000 };

static uint32_t length_of(uint64_t number)
{
    return random_below(&number, number % 3 ? CELL_PAYLOAD + 2 : (int)ring_longest_payload(CAPACITY) + 1);
}

static bool read_one(struct ring_end *reader, int number)
{
    const struct cell *cell = ring_peek(reader);
    bool intact = cell && cell->head.tag == number && cell->length == length_of(number);

    for (uint32_t i = 0; intact && i < cell->length; i++)
        intact = ring_payload(reader, cell->length)[i] == (char)number;
    if (intact) ring_release(reader, cell->length);
    return intact;
}

/* The counts start just short of 2^32, so that they wrap around. */
static void packets_come_out_as_they_went_in(void)
{
    struct ring *ring = memset(aligned_alloc(_Alignof(struct ring), ring_size(CAPACITY)), 0, ring_size(CAPACITY));
    uint32_t cells = -1000U, bytes = -64000U;
    struct ring_end writer = ring_end_of(ring, CAPACITY);
    uint64_t state = 1;

    ring->cells_read = writer.cells = writer.cells_read = cells;
    ring->bytes_read = writer.bytes = writer.bytes_read = bytes;

    struct ring_end reader = writer;
    for (int written = 0, read = 0; read < PACKETS;) {
        char *room = random_below(&state, 5) < 3 ? ring_reserve(&writer, length_of(written)) : NULL;
        if (room) {
            memset(room, written, length_of(written));
            ring_commit(&writer, (struct packet_head){.tag = written}, length_of(written), 0);
            written++;
        } else if (read < written) {
            CU_ASSERT_FATAL(read_one(&reader, read++));
        } else {
            CU_ASSERT_FATAL(!ring_peek(&reader) && ring_reserve(&writer, ring_longest_payload(CAPACITY)));
        }
    }
    free(ring);
}

UNIT_TESTS(UNIT(packets_come_out_as_they_went_in))
