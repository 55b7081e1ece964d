/* Random views, buffers, hints and forms of access, held against an array that stands for the file. Every rank draws
 * the same numbers, so each knows what all of them write. */
#include "support.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { TRIALS = 150, MOST_SLOTS = 400, MOST_ITEMS = 1500, MOST_RANKS = 16, FILE_ROOM = 1 << 16, UNTOUCHED = 0xee };

enum form { AT, AT_ALL, NEXT, ALL, NONBLOCKING_AT, NONBLOCKING_ALL, SPLIT, FORMS };

/* A tile has slots of one etype each. A rank sees some, and accesses `count` of those from the `first`. */
struct part {
    int seen[MOST_SLOTS], seen_count;
    int first, count, memory_stride;
};

struct trial {
    bool writes, external;
    enum form form;
    int width, slots, displacement;
    MPI_Datatype etype;
    struct part parts[MOST_RANKS];
};

static uint64_t state = 8;
static unsigned char model[FILE_ROOM];
static int model_size;

static int draw(int bound)
{
    return random_below(&state, bound);
}

static int offset_of(const struct trial *trial, const struct part *part, int item)
{
    int index = part->first + item;
    int slot = index / part->seen_count * trial->slots + part->seen[index % part->seen_count];

    return trial->displacement + slot * trial->width;
}

/* Writers have the slots to themselves, and readers share them freely. */
static void deal_slots(struct trial *trial)
{
    int longest = 1 + draw(draw(2) ? 3 : 60), owners = world_size + draw(2), turn = 0;
    bool regular = draw(2);

    for (int slot = 0; slot < trial->slots; turn++) {
        int end = slot + (regular ? longest : 1 + draw(longest)), owner = regular ? turn % owners : draw(owners);
        int sharers = trial->writes ? 0 : draw(1 << world_size);

        for (; slot < end && slot < trial->slots; slot++)
            for (int rank = 0; rank < world_size; rank++)
                if (rank == owner || sharers >> rank & 1)
                    trial->parts[rank].seen[trial->parts[rank].seen_count++] = slot;
    }
}

static void draw_trial(struct trial *trial)
{
    memset(trial, 0, sizeof *trial);
    trial->writes = draw(2);
    trial->external = !draw(4);
    trial->form = draw(FORMS);
    trial->width = draw(2) ? 4 : 1;
    trial->etype = trial->width == 4 ? MPI_INT32_T : MPI_BYTE;
    trial->slots = 1 + draw(MOST_SLOTS);
    trial->displacement = draw(1000);
    deal_slots(trial);
    for (struct part *part = trial->parts; part < trial->parts + world_size; part++) {
        part->memory_stride = 1 + draw(2);
        if (!part->seen_count || !draw(8)) continue;
        part->first = draw(3 * part->seen_count);
        part->count = draw(MOST_ITEMS);
        while (part->count && offset_of(trial, part, part->count) >= FILE_ROOM) part->count /= 2;
    }
}

static void set_view(MPI_File file, const struct trial *trial)
{
    static const char *const buffering[] = {"automatic", "automatic", "true", "false"};
    const struct part *part = &trial->parts[world_rank];
    MPI_Datatype slots, tile;
    char size[16], nodes[16];

    snprintf(size, sizeof size, "%d", 64 + draw(draw(2) ? 500 : 20000));
    snprintf(nodes, sizeof nodes, "%d", 1 + draw(world_size));

    MPI_Info info =
        info_of("cb_buffer_size", size, "cb_nodes", nodes, "collective_buffering", buffering[draw(4)], NULL);

    MPI_Info_set(info, "data_sieving", draw(4) ? "true" : "false");
    MPI_Type_create_indexed_block(part->seen_count, 1, part->seen, trial->etype, &slots);
    MPI_Type_create_resized(slots, 0, trial->slots * trial->width, &tile);
    MPI_Type_commit(&tile);
    MPI_File_set_view(file, trial->displacement, trial->etype, tile, trial->external ? "external32" : "native", info);
    MPI_File_set_atomicity(file, !draw(8));
    MPI_Type_free(&slots);
    MPI_Type_free(&tile);
    MPI_Info_free(&info);
}

#define BY_DIRECTION(before, after, ...) \
    (trial->writes ? MPI_File_##before##write##after(__VA_ARGS__) : MPI_File_##before##read##after(__VA_ARGS__))

/* Returns the number of etypes that moved. */
static int access_file(MPI_File file, const struct trial *trial, void *memory)
{
    const struct part *part = &trial->parts[world_rank];
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Datatype type;
    MPI_Status status;

    MPI_Type_vector(part->count, 1, part->memory_stride, trial->etype, &type);
    MPI_Type_commit(&type);
    MPI_File_seek(file, part->first, MPI_SEEK_SET);
    switch (trial->form) {
    case AT: BY_DIRECTION(, _at, file, part->first, memory, 1, type, &status); break;
    case AT_ALL: BY_DIRECTION(, _at_all, file, part->first, memory, 1, type, &status); break;
    case NEXT: BY_DIRECTION(, , file, memory, 1, type, &status); break;
    case ALL: BY_DIRECTION(, _all, file, memory, 1, type, &status); break;
    case NONBLOCKING_AT: BY_DIRECTION(i, _at, file, part->first, memory, 1, type, &request); break;
    case NONBLOCKING_ALL: BY_DIRECTION(i, _all, file, memory, 1, type, &request); break;
    default: BY_DIRECTION(, _at_all_begin, file, part->first, memory, 1, type);
    }
    MPI_Type_free(&type);
    if (trial->form == SPLIT) BY_DIRECTION(, _at_all_end, file, memory, &status);
    if (request != MPI_REQUEST_NULL) MPI_Wait(&request, &status);

    /* A read may end inside an etype. */
    return count_of(&status, MPI_BYTE) / trial->width;
}

static int place_in_memory(const struct trial *trial, const struct part *part, int item, int byte)
{
    return item * part->memory_stride * trial->width + (trial->external ? trial->width - 1 - byte : byte);
}

static void try_writing(MPI_File file, int descriptor, const struct trial *trial)
{
    static unsigned char memory[2 * 4 * MOST_ITEMS], found[FILE_ROOM];

    for (int rank = 0; rank < world_size; rank++) {
        const struct part *part = &trial->parts[rank];

        for (int i = 0; i < part->count * trial->width; i++) {
            int item = i / trial->width, byte = i % trial->width, offset = offset_of(trial, part, item) + byte;

            model[offset] = draw(256);
            if (offset >= model_size) model_size = offset + 1;
            if (rank == world_rank) memory[place_in_memory(trial, part, item, byte)] = model[offset];
        }
    }
    EXPECT_EQUAL(access_file(file, trial, memory), trial->parts[world_rank].count);
    MPI_Barrier(MPI_COMM_WORLD);
    EXPECT_EQUAL(pread(descriptor, found, sizeof found, 0), model_size);
    EXPECT(!memcmp(found, model, model_size));
}

static void try_reading(MPI_File file, const struct trial *trial)
{
    static unsigned char memory[2 * 4 * MOST_ITEMS], expected[sizeof memory];
    const struct part *part = &trial->parts[world_rank];
    int whole = 0;

    memset(memory, UNTOUCHED, sizeof memory);
    memset(expected, UNTOUCHED, sizeof expected);
    for (int item = 0; item < part->count; item++) {
        int offset = offset_of(trial, part, item);
        bool is_whole = offset + trial->width <= model_size;

        whole += is_whole;
        for (int byte = 0; byte < trial->width && offset + byte < model_size; byte++)
            if (is_whole || !trial->external) expected[place_in_memory(trial, part, item, byte)] = model[offset + byte];
    }
    EXPECT_EQUAL(access_file(file, trial, memory), whole);
    EXPECT(!memcmp(memory, expected, sizeof memory));
}

static void check_the_end(MPI_File file, const struct trial *trial)
{
    struct part part = trial->parts[world_rank];
    MPI_Offset position, offset;
    int before = 0;

    if (!part.seen_count) return;
    part.first = 0;
    while (offset_of(trial, &part, before) < model_size) before++;
    MPI_File_seek(file, 0, MPI_SEEK_END);
    MPI_File_get_position(file, &position);
    EXPECT_EQUAL(position, before);
    MPI_File_get_byte_offset(file, position, &offset);
    EXPECT_EQUAL(offset, offset_of(trial, &part, before));
}

static void accesses_match_the_model(void)
{
    static struct trial trial;
    const char *name = scratch_name();
    MPI_File file = open_scratch(name, MPI_INFO_NULL);
    int descriptor = open(name, O_RDONLY);

    EXPECT(world_size <= MOST_RANKS);
    for (int i = 0; i < TRIALS; i++) {
        if (!draw(3)) {
            model_size = draw(model_size + 100) % FILE_ROOM;
            memset(model + model_size, 0, FILE_ROOM - model_size);
            MPI_File_set_size(file, model_size);
        }
        draw_trial(&trial);
        set_view(file, &trial);
        if (trial.writes)
            try_writing(file, descriptor, &trial);
        else
            try_reading(file, &trial);
        check_the_end(file, &trial);
    }
    close(descriptor);
    MPI_File_close(&file);
}

TEST_MAIN(MPI_THREAD_SINGLE, CASE(accesses_match_the_model))
