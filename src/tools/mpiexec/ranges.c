#include "tools/mpiexec/ranges.h"

#include "base/text.h"
#include "base/words.h"

#include <stdlib.h>
#include <string.h>

static int scan(const char *text, int number, bool *is_member)
{
    struct words ranges = {0};
    int highest = RANGES_BAD;

    *is_member = text_find_choice(text, "all|*") >= 0;
    if (*is_member) return RANGES_ALL;
    words_split(&ranges, text, ",");
    for (int i = 0; i < ranges.count; i++) {
        char *end = ranges.items[i], *start = strsep(&end, "-");
        int first, last;
        if (!text_parse_number(start, &first) || !text_parse_number(end ? end : start, &last) || last < first) {
            highest = RANGES_BAD;
            break;
        }
        highest = MAX(highest, last);
        *is_member |= number >= first && number <= last;
    }
    words_free(&ranges);
    return highest;
}

int ranges_highest(const char *text)
{
    return scan(text, 0, &(bool){0});
}

bool ranges_contain(const char *text, int number)
{
    bool is_member;

    scan(text, number, &is_member);
    return is_member;
}
