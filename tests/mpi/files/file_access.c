/* Opening, pointers, hints, and the forms of access that the model does not cover. */
#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static MPI_Offset position_of(MPI_File file, int (*get)(MPI_File, MPI_Offset *))
{
    MPI_Offset position;

    get(file, &position);
    return position;
}

static MPI_File reopen(const char *name, int amode)
{
    MPI_File file;

    EXPECT_ERROR(MPI_File_open(MPI_COMM_WORLD, name, amode, MPI_INFO_NULL, &file), MPI_SUCCESS);
    MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
    return file;
}

static void queries(void)
{
    MPI_File file = open_scratch(scratch_name(), MPI_INFO_NULL);
    char representation[MPI_MAX_DATAREP_STRING];
    MPI_Datatype etype, filetype;
    MPI_Group group, world;
    MPI_Offset displacement;
    MPI_Aint lb, extent;
    int value;

    MPI_File_get_amode(file, &value);
    EXPECT_EQUAL(value, MPI_MODE_RDWR | MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_DELETE_ON_CLOSE);
    MPI_File_get_group(file, &group);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_compare(group, world, &value);
    EXPECT_EQUAL(value, MPI_IDENT);
    MPI_Group_free(&group);
    MPI_Group_free(&world);

    MPI_File_get_view(file, &displacement, &etype, &filetype, representation);
    EXPECT(displacement == 0 && etype == MPI_BYTE && filetype == MPI_BYTE && !strcmp(representation, "native"));
    set_cyclic_view(file, 3, " External32 ");
    MPI_File_get_view(file, &displacement, &etype, &filetype, representation);
    EXPECT(etype == MPI_INT && !strcmp(representation, "external32"));
    MPI_Type_get_extent(filetype, &lb, &extent);
    EXPECT_EQUAL(extent, 12 * world_size);
    MPI_Type_free(&filetype);
    MPI_File_close(&file);
    EXPECT(file == MPI_FILE_NULL);
}

static void expect_hint(MPI_File file, const char *key, const char *expected)
{
    char value[MPI_MAX_INFO_VAL] = "";
    MPI_Info info;
    int found;

    MPI_File_get_info(file, &info);
    MPI_Info_get_string(info, key, &(int){sizeof value}, value, &found);
    if (strcmp(value, expected) != 0) FAIL("%s is \"%s\", not \"%s\"", key, value, expected);
    MPI_Info_free(&info);
}

static void hints(void)
{
    const char *name = scratch_name();
    MPI_Info info = info_of("cb_buffer_size", world_rank ? "1m" : " 64K", "cb_nodes", "1000", "file_perm", "0600",
                            "data_sieving", "False", "unknown", "1", NULL);
    MPI_File file = open_scratch(name, info);
    struct stat status;
    char ranks[16];

    snprintf(ranks, sizeof ranks, "%d", world_size);
    expect_hint(file, "filename", name);
    expect_hint(file, "cb_buffer_size", "65536");
    expect_hint(file, "cb_nodes", ranks);
    expect_hint(file, "data_sieving", "false");
    expect_hint(file, "unknown", "");
    EXPECT(!stat(name, &status) && (status.st_mode & 0777) == 0600);
    MPI_Info_free(&info);

    info = info_of("cb_buffer_size", "plenty", "collective_buffering", "true", NULL);
    MPI_File_set_info(file, info);
    expect_hint(file, "cb_buffer_size", "65536");
    expect_hint(file, "collective_buffering", "true");
    MPI_Info_free(&info);
    MPI_File_close(&file);
}

static void deletion_survives_a_change_of_directory(void)
{
    char name[80], *folder = getcwd(NULL, 0);

    snprintf(name, sizeof name, "ufs:%s", scratch_name());

    MPI_File file = open_scratch(name, MPI_INFO_NULL);

    EXPECT(!access(name + 4, F_OK) && !chdir("/"));
    MPI_File_close(&file);
    EXPECT(!chdir(folder) && access(name + 4, F_OK));
    free(folder);
}

static void sizes_and_appending(void)
{
    const char *name = scratch_name();
    MPI_File file = open_scratch(name, MPI_INFO_NULL), appending;

    MPI_File_preallocate(file, 5000);
    EXPECT_EQUAL(size_of(file), 5000);
    MPI_File_preallocate(file, 0);
    EXPECT_EQUAL(size_of(file), 5000);
    MPI_File_set_size(file, 123);
    EXPECT_EQUAL(size_of(file), 123);

    appending = reopen(name, MPI_MODE_WRONLY | MPI_MODE_APPEND);
    EXPECT_EQUAL(position_of(appending, MPI_File_get_position), 123);
    EXPECT_EQUAL(position_of(appending, MPI_File_get_position_shared), 123);
    MPI_File_seek(appending, -23, MPI_SEEK_CUR);
    MPI_File_write(appending, "ab", 2, MPI_CHAR, MPI_STATUS_IGNORE);
    EXPECT_EQUAL(position_of(appending, MPI_File_get_position), 102);
    MPI_File_close(&appending);
    EXPECT_EQUAL(size_of(file), 123);
    MPI_File_close(&file);
}

static void offsets_above_4_gib(void)
{
    const MPI_Offset far = ((MPI_Offset)5 << 30) / 4 / world_size;
    MPI_File file = open_scratch(scratch_name(), MPI_INFO_NULL);
    int values[100], value;

    for (int i = 0; i < 100; i++) values[i] = i * world_size + world_rank;
    set_cyclic_view(file, 1, "native");
    MPI_File_write_at_all(file, far, values, 100, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_set_view(file, far * world_size * 4, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    EXPECT_EQUAL(size_of(file), (far + 100) * world_size * 4);
    for (int i = 0; i < 100 * world_size; i++) {
        MPI_File_read(file, &value, 1, MPI_INT, MPI_STATUS_IGNORE);
        EXPECT_EQUAL(value, i);
    }
    MPI_File_close(&file);
}

/* With the default hints, over many windows. */
static void block_decomposed_array(void)
{
    int grid[3] = {1, 0, 0}, sizes[3], block[3] = {50, 100, 110}, starts[3] = {0};
    int count = block[0] * block[1] * block[2], *values = malloc(count * sizeof *values);
    MPI_File file = open_scratch(scratch_name(), MPI_INFO_NULL);
    MPI_Datatype type;

    MPI_Dims_create(world_size, 3, grid);
    for (int i = 0; i < 3; i++) sizes[i] = grid[i] * block[i];
    starts[1] = world_rank / grid[2] * block[1];
    starts[2] = world_rank % grid[2] * block[2];
    for (int i = 0; i < count; i++) {
        int x = i % block[2], y = i / block[2] % block[1], z = i / block[2] / block[1];

        values[i] = (z * sizes[1] + starts[1] + y) * sizes[2] + starts[2] + x;
    }
    MPI_Type_create_subarray(3, sizes, block, starts, MPI_ORDER_C, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_File_set_view(file, 0, MPI_INT, type, "native", MPI_INFO_NULL);
    MPI_File_write_all(file, values, count, MPI_INT, MPI_STATUS_IGNORE);
    set_cyclic_view(file, 10, "native");
    MPI_File_read_all(file, values, count, MPI_INT, MPI_STATUS_IGNORE);
    for (int i = 0; i < count; i++) EXPECT_EQUAL(values[i], (i / 10 * world_size + world_rank) * 10 + i % 10);
    MPI_Type_free(&type);
    MPI_File_close(&file);
    free(values);
}

static void views_that_overlap_are_read(void)
{
    const int values[] = {0, 1, 2, 3, 4, 5}, expected[] = {0, 1, 2, 1, 2, 3, 4, 3};
    const char *name = scratch_name();
    MPI_File file = open_scratch(name, MPI_INFO_NULL), reading;
    MPI_Datatype twice;
    int found[8];

    MPI_File_write_all(file, values, 6, MPI_INT, MPI_STATUS_IGNORE);
    MPI_Type_indexed(2, (int[]){3, 1}, (int[]){0, 1}, MPI_INT, &twice);

    MPI_Datatype tile;

    MPI_Type_create_resized(twice, 0, 2 * sizeof(int), &tile);
    MPI_Type_commit(&tile);
    reading = reopen(name, MPI_MODE_RDONLY);
    MPI_File_set_view(reading, 0, MPI_INT, tile, "native", MPI_INFO_NULL);
    MPI_File_read_all(reading, found, 8, MPI_INT, MPI_STATUS_IGNORE);
    EXPECT(!memcmp(found, expected, sizeof found));
    MPI_Type_free(&twice);
    MPI_Type_free(&tile);
    MPI_File_close(&reading);
    MPI_File_close(&file);
}

static void shared_pointer_gives_each_record_a_place(void)
{
    enum { RECORDS = 40 };
    MPI_File file = open_scratch(scratch_name(), MPI_INFO_NULL);
    int records[RECORDS][2], *next = calloc(world_size, sizeof *next), record[2], sum = 0;
    MPI_Request requests[RECORDS];

    MPI_File_set_view(file, 10, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    for (int i = 0; i < RECORDS; i++) {
        records[i][0] = world_rank;
        records[i][1] = i;
        requests[i] = MPI_REQUEST_NULL;
        if (i % 4)
            MPI_File_iwrite_shared(file, records[i], 2, MPI_INT, &requests[i]);
        else
            MPI_File_write_shared(file, records[i], 2, MPI_INT, MPI_STATUS_IGNORE);
    }
    MPI_Waitall(RECORDS, requests, MPI_STATUSES_IGNORE);
    publish(file);
    EXPECT_EQUAL(position_of(file, MPI_File_get_position_shared), 2 * RECORDS * world_size);
    EXPECT_EQUAL(position_of(file, MPI_File_get_position), 0);
    for (int i = 0; i < RECORDS * world_size; i++) {
        MPI_File_read(file, record, 2, MPI_INT, MPI_STATUS_IGNORE);
        EXPECT_EQUAL(record[1], next[record[0]]++);
    }

    MPI_File_seek_shared(file, -2 * RECORDS * world_size, MPI_SEEK_END);
    for (int i = 0; i < RECORDS; i += 2) {
        MPI_File_iread_shared(file, records[0], 2, MPI_INT, requests);
        MPI_File_read_shared(file, record, 2, MPI_INT, MPI_STATUS_IGNORE);
        MPI_Wait(requests, MPI_STATUS_IGNORE);
        sum += records[0][1] + record[1];
    }
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    EXPECT_EQUAL(sum, world_size * RECORDS * (RECORDS - 1) / 2);
    MPI_File_close(&file);
    free(next);
}

/* Rank r has r items. */
static void ordered_and_sequential(void)
{
    const char *name = scratch_name();
    MPI_File file = open_scratch(name, MPI_INFO_NULL), stream = reopen(name, MPI_MODE_WRONLY | MPI_MODE_SEQUENTIAL);
    int total = world_size * (world_size - 1) / 2, first = world_rank * (world_rank - 1) / 2;
    int *values = calloc(2 * total + world_size, sizeof *values);
    MPI_Status status;

    if (world_rank == world_size - 1) MPI_File_write_shared(stream, "head:", 5, MPI_CHAR, MPI_STATUS_IGNORE);
    MPI_File_set_view(stream, MPI_DISPLACEMENT_CURRENT, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    for (int i = 0; i < world_rank; i++) values[i] = first + i;
    MPI_File_write_ordered(stream, values, world_rank, MPI_INT, &status);
    EXPECT_EQUAL(count_of(&status, MPI_INT), world_rank);
    for (int i = 0; i < world_rank; i++) values[i] += total;
    MPI_File_write_ordered_begin(stream, values, world_rank, MPI_INT);
    MPI_File_write_ordered_end(stream, values, MPI_STATUS_IGNORE);
    MPI_File_close(&stream);

    MPI_File_set_view(file, 5, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    MPI_File_read_all_begin(file, values, 2 * total + 1, MPI_INT);
    MPI_File_read_all_end(file, values, &status);
    EXPECT_EQUAL(count_of(&status, MPI_INT), 2 * total);
    for (int i = 0; i < 2 * total; i++) EXPECT_EQUAL(values[i], i);
    MPI_File_read_ordered(file, values, 1, MPI_INT, MPI_STATUS_IGNORE);
    EXPECT_EQUAL(values[0], world_rank);
    MPI_File_seek_shared(file, total - world_size, MPI_SEEK_CUR);
    MPI_File_read_ordered_begin(file, values, world_rank, MPI_INT);
    MPI_File_read_ordered_end(file, values, &status);
    for (int i = 0; i < world_rank; i++) EXPECT_EQUAL(values[i], total + first + i);
    MPI_File_close(&file);
    free(values);
}

/* Each rank starts its accesses only after the rank before it has started all of its own. */
static void nonblocking_collectives_do_not_wait(void)
{
    enum { PARTS = 3, LENGTH = 5000 };
    static int values[PARTS][LENGTH], found[PARTS * LENGTH];
    MPI_File file = open_scratch(scratch_name(), MPI_INFO_NULL);
    MPI_Request requests[PARTS];

    set_cyclic_view(file, 2, "native");
    if (world_rank) MPI_Recv(NULL, 0, MPI_INT, world_rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int part = 0; part < PARTS; part++) {
        for (int i = 0; i < LENGTH; i++) values[part][i] = (part * LENGTH + i) * world_size + world_rank;
        MPI_File_iwrite_all(file, values[part], LENGTH, MPI_INT, &requests[part]);
    }
    EXPECT_EQUAL(position_of(file, MPI_File_get_position), PARTS * LENGTH);
    if (world_rank + 1 < world_size) MPI_Send(NULL, 0, MPI_INT, world_rank + 1, 0, MPI_COMM_WORLD);

    /* They go on while some ranks wait for something else. */
    if (world_rank % 2) MPI_Wait(&requests[PARTS - 1], MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Waitall(PARTS, requests, MPI_STATUSES_IGNORE);
    MPI_File_iread_at_all(file, 0, found, PARTS * LENGTH, MPI_INT, requests);
    for (int done = 0; !done;) MPI_Test(requests, &done, MPI_STATUS_IGNORE);
    EXPECT(!memcmp(found, values, sizeof found));
    MPI_File_close(&file);
}

/* Everyone writes the same scattered bytes, in many pieces, and a reader must find one writer's. */
static void atomic_accesses_are_whole(void)
{
    enum { LENGTH = 2000 };
    MPI_Info info = info_of("cb_buffer_size", "256", NULL);
    MPI_File file = open_scratch(scratch_name(), info);
    MPI_Datatype sparse;
    int values[LENGTH], atomic;

    MPI_Type_create_resized(MPI_INT, 0, 8, &sparse);
    MPI_Type_commit(&sparse);
    MPI_File_set_view(file, 0, MPI_INT, sparse, "native", MPI_INFO_NULL);
    MPI_File_set_atomicity(file, 2);
    MPI_File_get_atomicity(file, &atomic);
    EXPECT(atomic);
    for (int round = 0; round < 40; round++) {
        for (int i = 0; i < LENGTH; i++) values[i] = round * world_size + world_rank;
        MPI_File_write_at(file, 0, values, LENGTH, MPI_INT, MPI_STATUS_IGNORE);
        MPI_File_read_at(file, 0, values, LENGTH, MPI_INT, MPI_STATUS_IGNORE);
        for (int i = 0; i < LENGTH; i++) EXPECT_EQUAL(values[i], values[0]);
    }
    MPI_Type_free(&sparse);
    MPI_Info_free(&info);
    MPI_File_close(&file);
}

/* Rank 0 writes single ints through a plain view, into the gaps that the others are sieving across. */
static void sieving_loses_no_other_write(void)
{
    enum { LENGTH = 4000 };
    static int values[LENGTH];
    MPI_File file = open_scratch(scratch_name(), MPI_INFO_NULL);

    for (int i = 0; i < LENGTH; i++) values[i] = 1 + i * world_size + world_rank;
    if (world_rank == 0) {
        MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
        for (int i = 0; i < LENGTH; i++)
            MPI_File_write_at(file, i * world_size, &values[i], 1, MPI_INT, MPI_STATUS_IGNORE);
    } else {
        set_cyclic_view(file, 1, "native");
        for (int i = 0; i < 50; i++) MPI_File_write_at(file, 0, values, LENGTH, MPI_INT, MPI_STATUS_IGNORE);
    }
    set_cyclic_view(file, 1, "native");
    MPI_File_read(file, values, LENGTH, MPI_INT, MPI_STATUS_IGNORE);
    for (int i = 0; i < LENGTH; i++) EXPECT_EQUAL(values[i], 1 + i * world_size + world_rank);
    MPI_File_close(&file);
}

TEST_MAIN(MPI_THREAD_SINGLE, CASE(queries), CASE(hints), CASE(deletion_survives_a_change_of_directory),
          CASE(sizes_and_appending), CASE(offsets_above_4_gib), CASE(block_decomposed_array),
          CASE(views_that_overlap_are_read), CASE(shared_pointer_gives_each_record_a_place),
          CASE(ordered_and_sequential), CASE(nonblocking_collectives_do_not_wait), CASE(atomic_accesses_are_whole),
          CASE(sieving_loses_no_other_write))
