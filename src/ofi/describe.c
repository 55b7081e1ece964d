#include "ofi/describe.h"

#include "base/error.h"
#include "ofi/library.h"
#include "ofi/provider.h"
#include "ofi/verbs.h"

static void describe_candidates(FILE *out)
{
    struct candidate *candidates;
    int count, err = provider_candidates(false, &candidates, &count);

    if (err) {
        fprintf(out, "  %s\n", error_story(err));
        return;
    }
    fprintf(out, "  libfabric %u.%u, best first:\n", FI_MAJOR(libfabric.version()), FI_MINOR(libfabric.version()));
    for (int i = 0; i < count; i++)
        fprintf(out, "    %s (%s)\n", candidates[i].info->fabric_attr->prov_name, candidates[i].device);
    provider_free_candidates(candidates, count);
}

void ofi_describe_providers(FILE *out)
{
    int count;
    const struct rdma_port *ports = verbs_ports(&count);
    const char *diagnosis = verbs_diagnosis();

    describe_candidates(out);
    fprintf(out, "  RDMA devices:%s\n", count ? "" : " none");
    for (int i = 0; i < count; i++)
        fprintf(out, "    %s port %d: %s, %s\n", ports[i].device, ports[i].number, ports[i].state,
                ports[i].has_address ? "with an IP address" : "no IP address");
    if (diagnosis) fprintf(out, "  %s\n", diagnosis);
}
