/* A queue of packets in shared memory, from one process to one other.
 *
 * Each packet takes one cell, which is a cache line: a short payload and the stamp that announces it cross between the
 * cores together. Longer payloads go, in the same order, through a circle of bytes after the cells. Both ends work out
 * where, so a cell holds no offset. The functions are inline because they are the on-node fast path. */
#pragma once

#include "base/compiler.h"
#include "base/packet.h"

#include <stdatomic.h>
#include <stdbool.h>

enum { MOST_CELLS = 256, CIRCLE_BYTES_PER_CELL = 32, CELL_PAYLOAD = 40, CELLS_AHEAD = 4 };

/* A mark in a cell's length, for the ring's user. */
enum { CELL_HOLDS_PARCEL = 1 << 30 };

struct cell {
    _Alignas(CACHE_LINE) _Atomic uint32_t stamp; /* the packet's number, from 1 */
    uint32_t length;
    struct packet_head head;
    char payload[CELL_PAYLOAD];
};

/* Its parts are two lines apart, because processors fetch lines in pairs. The circle follows the cells. */
struct ring {
    _Alignas(2 * CACHE_LINE) _Atomic bool is_watched; /* the reader will see a packet without being told */
    _Atomic bool is_abandoned;                        /* the writer will send no more */
    _Alignas(2 * CACHE_LINE) _Atomic uint32_t cells_read, bytes_read;
    _Alignas(2 * CACHE_LINE) struct cell cells[];
};

/* One process's private view of a ring. All the counts wrap around. */
struct ring_end {
    struct ring *ring;
    uint32_t last_cell; /* one less than a power of two */
    uint32_t capacity;  /* of the circle: a power of two */
    uint32_t cells, bytes;
    uint32_t cells_read, bytes_read; /* the writer's last look at the reader's progress */
    char *circle;
};

static inline uint32_t ring_cell_count(uint32_t capacity)
{
    return MIN(capacity / CIRCLE_BYTES_PER_CELL, MOST_CELLS);
}

static inline size_t ring_size(uint32_t capacity)
{
    return sizeof(struct ring) + ring_cell_count(capacity) * sizeof(struct cell) + capacity;
}

/* Either end of a ring that is new. */
static inline struct ring_end ring_end_of(struct ring *ring, uint32_t capacity)
{
    uint32_t count = ring_cell_count(capacity);

    return (struct ring_end){ring, count - 1, capacity, .circle = (char *)(ring->cells + count)};
}

static inline uint32_t ring_longest_payload(uint32_t capacity)
{
    return capacity / 2;
}

/* The count of bytes at which the next long payload starts: it never wraps around the circle's end. */
static inline uint32_t ring_next_start(const struct ring_end *end, uint32_t length)
{
    uint32_t room = end->capacity - (end->bytes & (end->capacity - 1));

    return length <= room ? end->bytes : end->bytes + room;
}

static inline void ring_advance(struct ring_end *end, uint32_t length)
{
    end->cells++;
    if (length > CELL_PAYLOAD) end->bytes = ring_next_start(end, length) + ROUND_UP(length, CACHE_LINE);
}

static inline struct cell *ring_cell(const struct ring_end *end)
{
    return &end->ring->cells[end->cells & end->last_cell];
}

/* Where the payload of the next packet is, or goes. */
static inline char *ring_payload(const struct ring_end *end, uint32_t length)
{
    if (likely(length <= CELL_PAYLOAD)) return ring_cell(end)->payload;
    return end->circle + (ring_next_start(end, length) & (end->capacity - 1));
}

static inline bool ring_has_room(const struct ring_end *writer, uint32_t length)
{
    if (unlikely(writer->cells - writer->cells_read > writer->last_cell)) return false;
    return length <= CELL_PAYLOAD || ring_next_start(writer, length) + length - writer->bytes_read <= writer->capacity;
}

static inline void ring_look_at_reader(struct ring_end *writer)
{
    writer->cells_read = atomic_load_explicit(&writer->ring->cells_read, memory_order_acquire);
    writer->bytes_read = atomic_load_explicit(&writer->ring->bytes_read, memory_order_acquire);
}

/* Where to write the payload, or NULL while the ring is full. */
static inline void *ring_reserve(struct ring_end *writer, uint32_t length)
{
    if (unlikely(!ring_has_room(writer, length))) {
        ring_look_at_reader(writer);
        if (!ring_has_room(writer, length)) return NULL;
    }
    return ring_payload(writer, length);
}

static inline void ring_commit(struct ring_end *writer, struct packet_head head, uint32_t length, uint32_t marks)
{
    struct cell *cell = ring_cell(writer);

    cell->length = length | marks;
    cell->head = head;
    atomic_store_explicit(&cell->stamp, writer->cells + 1, memory_order_release);
    ring_advance(writer, length);

    /* In a burst, each cell would otherwise wait for its line to come back from the reader. */
    prefetch_to_write(&writer->ring->cells[(writer->cells + CELLS_AHEAD) & writer->last_cell]);
}

/* The next packet's cell, or NULL. */
static inline const struct cell *ring_peek(const struct ring_end *reader)
{
    const struct cell *cell = ring_cell(reader);

    return atomic_load_explicit(&cell->stamp, memory_order_acquire) == reader->cells + 1 ? cell : NULL;
}

static inline void ring_read_ahead(const struct ring_end *reader)
{
    __builtin_prefetch(&reader->ring->cells[(reader->cells + CELLS_AHEAD) & reader->last_cell]);
}

/* Gives the writer back all that the reader has advanced past. */
static inline void ring_report(const struct ring_end *reader)
{
    atomic_store_explicit(&reader->ring->bytes_read, reader->bytes, memory_order_release);
    atomic_store_explicit(&reader->ring->cells_read, reader->cells, memory_order_release);
}

static inline void ring_release(struct ring_end *reader, uint32_t length)
{
    ring_advance(reader, length);
    ring_report(reader);
}
