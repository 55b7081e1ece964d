#include "ofi/describe.h"

#include "base/error.h"
#include "ofi/library.h"
#include "ofi/provider.h"

#include <string.h>

static bool repeats_earlier(const struct candidate *candidates, int index)
{
    const struct fi_info *info = candidates[index].info;

    for (int i = 0; i < index; i++)
        if (!strcmp(candidates[i].info->fabric_attr->prov_name, info->fabric_attr->prov_name) &&
            !strcmp(candidates[i].info->domain_attr->name, info->domain_attr->name))
            return true;
    return false;
}

static void describe_candidates(FILE *out, const char *scope, bool one_host)
{
    struct candidate *candidates;
    int count, err = provider_candidates(one_host, &candidates, &count);

    fprintf(out, "  %s:\n", scope);
    if (err) {
        fprintf(out, "    %s\n", error_story(err));
        return;
    }
    for (int i = 0; i < count; i++)
        if (!repeats_earlier(candidates, i))
            fprintf(out, "    %s (%s)\n", candidates[i].info->fabric_attr->prov_name,
                    candidates[i].info->domain_attr->name);
    provider_free_candidates(candidates, count);
}

void ofi_describe_providers(FILE *out)
{
    if (!libfabric_load())
        fprintf(out, "  libfabric %u.%u\n", FI_MAJOR(libfabric.version()), FI_MINOR(libfabric.version()));
    describe_candidates(out, "Between hosts", false);
    describe_candidates(out, "On one host, with WEFT_SHM=0", true);
}
