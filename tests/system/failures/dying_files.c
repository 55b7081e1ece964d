/* dying_files SCENE SEED: one rank dies at a random moment while all go through the rounds of a scene, on a file in the
 * working folder. Each call must return, and where it returns MPI_SUCCESS the data must be right. */
#include "survival.h"

enum { LONGEST = 1 << 14, RECORD = 16 };

static MPI_File file = MPI_FILE_NULL;
static int data[LONGEST], fetched[LONGEST];

static bool open_file(void)
{
    MPI_Info info;

    MPI_Info_create(&info);
    MPI_Info_set(info, "collective_buffering", "true");
    MPI_Info_set(info, "cb_buffer_size", random_below(&seed, 2) ? "4k" : "128k");

    int err = MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, info, &file);
    MPI_Info_free(&info);
    EXPECT((file == MPI_FILE_NULL) == (err != MPI_SUCCESS));
    return passes(err);
}

static bool close_file(void)
{
    bool passed = file == MPI_FILE_NULL || passes(MPI_File_close(&file));

    EXPECT(file == MPI_FILE_NULL);
    return passed;
}

static void fill(int count, int round)
{
    for (int i = 0; i < count; i++) data[i] = (round % 8192 * world_size + world_rank) * LONGEST + i;
    memset(fetched, -1, count * sizeof *fetched);
}

static void expect_data(int count)
{
    for (int i = 0; i < count; i++) EXPECT_EQUAL(fetched[i], data[i]);
}

/* The ranks' records alternate. */
static bool interleave(void)
{
    MPI_Datatype record, tile;

    MPI_Type_contiguous(RECORD, MPI_INT, &record);
    MPI_Type_create_resized(record, 0, world_size * sizeof(int[RECORD]), &tile);
    MPI_Type_commit(&tile);

    int err = MPI_File_set_view(file, world_rank * sizeof(int[RECORD]), MPI_INT, tile, "native", MPI_INFO_NULL);
    MPI_Type_free(&record);
    MPI_Type_free(&tile);
    return passes(err);
}

static bool write_together(int count, int form)
{
    MPI_Request request;

    if (form == 0) return passes(MPI_File_write_at_all(file, 0, data, count, MPI_INT, MPI_STATUS_IGNORE));
    if (form == 1)
        return passes(MPI_File_iwrite_at_all(file, 0, data, count, MPI_INT, &request)) &&
               passes(MPI_Wait(&request, MPI_STATUS_IGNORE));
    return passes(MPI_File_write_at_all_begin(file, 0, data, count, MPI_INT)) &&
           passes(MPI_File_write_at_all_end(file, data, MPI_STATUS_IGNORE));
}

static bool collectives(int round)
{
    int count = random_below(&seed, 2) ? LONGEST : 4 * RECORD;

    fill(count, round);
    if ((round == 1 && !interleave()) || !write_together(count, random_below(&seed, 3))) return false;
    TRY(MPI_File_read_at(file, 0, fetched, count, MPI_INT, MPI_STATUS_IGNORE));
    expect_data(count);
    fill(count, round);
    TRY(MPI_File_read_at_all(file, 0, fetched, count, MPI_INT, MPI_STATUS_IGNORE));
    expect_data(count);
    return true;
}

static bool opening(int round)
{
    fill(RECORD, round);
    if (!close_file() || !open_file()) return false;
    TRY(MPI_File_set_size(file, 0));
    TRY(MPI_File_set_atomicity(file, round % 2));
    if (!interleave()) return false;
    TRY(MPI_File_write(file, data, RECORD, MPI_INT, MPI_STATUS_IGNORE));
    if (round % 4 == 0) TRY(MPI_File_sync(file));
    TRY(MPI_File_read_at(file, 0, fetched, RECORD, MPI_INT, MPI_STATUS_IGNORE));
    expect_data(RECORD);
    return true;
}

static bool ordered(int round)
{
    fill(RECORD, round);
    TRY(MPI_File_seek_shared(file, round, MPI_SEEK_SET));
    TRY(MPI_File_write_ordered(file, data, RECORD, MPI_INT, MPI_STATUS_IGNORE));
    TRY(MPI_File_read_at(file, round + world_rank * sizeof(int[RECORD]), fetched, RECORD, MPI_INT, MPI_STATUS_IGNORE));
    expect_data(RECORD);
    fill(RECORD, round);
    TRY(MPI_File_seek_shared(file, round, MPI_SEEK_SET));
    TRY(MPI_File_read_ordered(file, fetched, RECORD, MPI_INT, MPI_STATUS_IGNORE));
    expect_data(RECORD);
    return true;
}

/* Rank 0, which keeps the pointer, may have closed the file while others still append. */
static bool shared(int round)
{
    MPI_Offset before, after;

    fill(RECORD, round);
    TRY(MPI_File_get_position_shared(file, &before));
    TRY(MPI_File_write_shared(file, data, RECORD, MPI_INT, MPI_STATUS_IGNORE));
    TRY(MPI_File_get_position_shared(file, &after));
    for (; before < after && *fetched != *data; before += sizeof(int[RECORD]))
        TRY(MPI_File_read_at(file, before, fetched, RECORD, MPI_INT, MPI_STATUS_IGNORE));
    expect_data(RECORD);
    return true;
}

static const struct scene scenes[] = {
    {"opening", opening, true}, {"collectives", collectives, true},
    {"ordered", ordered, true}, {"shared", shared, false},
    {NULL, NULL, false},
};

int main(int argc, char **argv)
{
    const struct scene *scene = begin(argc, argv, scenes);

    EXPECT(open_file());
    EXPECT(passes(MPI_File_set_size(file, 0)));
    play(scene);
    EXPECT(file == MPI_FILE_NULL || !close_file());
    return end();
}
