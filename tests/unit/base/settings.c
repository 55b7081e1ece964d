#include "base/settings.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "support/unit.h"

static const struct setting *find(const char *name)
{
    const struct setting *setting = setting_table;

    while (strcmp(setting->name, name) != 0) setting++;
    return setting;
}

static int64_t size_of(const char *text)
{
    int64_t bytes;

    return text_parse_size(text, &bytes) ? bytes : -1;
}

static int64_t duration_of(const char *text)
{
    int64_t nanoseconds;

    return text_parse_duration(text, &nanoseconds) ? nanoseconds : -1;
}

static void sizes_as_people_type_them(void)
{
    const char *same[] = {"65536", "64k", "64K", " 64 KiB\r\n", "64kb", "0.0625m", "65536 bytes"};
    const char *bad[] = {"", "k", "-1", "64q", "1e3", "nan", "1.5", "64k 2", "1,024", "99999999999999999999g"};

    for (size_t i = 0; i < COUNT_OF(same); i++) CU_ASSERT_EQUAL(size_of(same[i]), 65536);
    for (size_t i = 0; i < COUNT_OF(bad); i++) CU_ASSERT_EQUAL(size_of(bad[i]), -1);
}

static void durations_default_to_seconds(void)
{
    CU_ASSERT_EQUAL(duration_of("10"), 10 * SECOND);
    CU_ASSERT_EQUAL(duration_of(".5"), 500 * MILLISECOND);
    CU_ASSERT_EQUAL(duration_of("250 MS"), 250 * MILLISECOND);
    CU_ASSERT_EQUAL(duration_of("2min"), 120 * SECOND);
    CU_ASSERT_EQUAL(duration_of("soon"), -1);
}

static void every_default_survives_formatting(void)
{
    char text[64];

    for (int i = 0; i < setting_count; i++) {
        CU_ASSERT_EQUAL(setting_assign(&setting_table[i], " "), MPI_SUCCESS);
        setting_format(&setting_table[i], text, sizeof text);
        CU_ASSERT_STRING_EQUAL(text, setting_table[i].default_text);
    }
}

static void a_bad_value_is_named_with_its_cure(void)
{
    CU_ASSERT_EQUAL(setting_assign(find("WEFT_DEADLOCK"), "Warn\r"), MPI_SUCCESS);

    int err = setting_assign(find("WEFT_DEADLOCK"), "maybe");
    CU_ASSERT_EQUAL(error_class_of(err), MPI_ERR_ARG);
    CU_ASSERT_STRING_EQUAL(error_story(err),
                           "WEFT_DEADLOCK has the bad value \"maybe\"\nSet it to one of abort|warn|off.");
    CU_ASSERT_EQUAL(settings.deadlock, 1);
}

static void near_misses_are_near(void)
{
    CU_ASSERT_EQUAL(text_distance("WEFT_VERBOS", "WEFT_VERBOSE"), 1);
    CU_ASSERT_EQUAL(text_distance("weft_shm", "WEFT_SHM"), 0);
    CU_ASSERT_EQUAL(text_distance("kitten", "sitting"), 3);
}

UNIT_TESTS(UNIT(sizes_as_people_type_them), UNIT(durations_default_to_seconds), UNIT(every_default_survives_formatting),
           UNIT(a_bad_value_is_named_with_its_cure), UNIT(near_misses_are_near))
