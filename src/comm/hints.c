#include "comm/hints.h"

#include "base/text.h"
#include "comm/memory_kinds.h"

static const char *const assertions[] = {"mpi_assert_no_any_tag", "mpi_assert_no_any_source", "mpi_assert_exact_length",
                                         "mpi_assert_allow_overtaking",
                                         "mpi_assert_strict_persistent_collective_ordering"};

static void keep(struct comm *comm, const char *key, const char *value)
{
    if (!comm->hints) comm->hints = info_new();
    info_set(comm->hints, key, value);
}

void comm_take_hints(struct comm *comm, const struct info *hints)
{
    if (!comm || !hints) return;
    for (size_t i = 0; i < COUNT_OF(assertions); i++) {
        const char *text = info_get(hints, assertions[i]);
        bool value;
        if (text && text_parse_switch(text, &value)) keep(comm, assertions[i], value ? "true" : "false");
    }

    const char *kinds = info_get(hints, MEMORY_KINDS_ASSERTED);
    if (kinds && memory_kinds_are_supported(kinds)) keep(comm, MEMORY_KINDS_ASSERTED, kinds);
}

struct info *comm_report_hints(const struct comm *comm)
{
    struct info *report = info_duplicate(comm->hints);

    for (size_t i = 0; i < COUNT_OF(assertions); i++)
        if (!info_get(report, assertions[i])) info_set(report, assertions[i], "false");
    info_set(report, MEMORY_KINDS, memory_kinds_of(comm));
    return report;
}
