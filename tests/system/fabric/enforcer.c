/* A stand-in for libfabric.so.1 that holds Weft to the demands of providers that cannot be run here, such as opx and
 * psm2, over a real software provider. It aborts at the first breach.
 *
 * It allows 16 bytes of inject, 60 tag bits and messages of 100,000 bytes. It owns each operation's context struct
 * until completion, picks the keys, and wants regions bound to the endpoint. It answers in bursts of -FI_EAGAIN, and
 * shuffles completions. With ENFORCER_LOCAL_REGIONS set it also wants every local buffer registered, as verbs does. */
#include "support/random.h"

#include <dlfcn.h>
#include <rdma/fabric.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { INJECT_SIZE = 16, LARGEST_MESSAGE = 100000, TAG_BITS = 60, HELD_COMPLETIONS = 32, SCRIBBLE = 0x5a };

#define DEMAND(condition) ((condition) ? (void)0 : breach(#condition, __func__))
#define REAL(function) ((__typeof__(function) *)real_function(#function))

/* The provider's own tables of operations, and the copies with ours put in. */
static struct tables {
    struct fi_ops_fabric fabric;
    struct fi_ops_domain domain;
    struct fi_ops_mr regions;
    struct fi_ops_cq completions;
    struct fi_ops_tagged tagged;
    struct fi_ops_rma rma;
} real, ours;

static uint64_t chance;

static _Noreturn void breach(const char *condition, const char *function)
{
    fprintf(stderr, "enforcer: %s demands %s\n", function, condition);
    abort();
}

static void *real_function(const char *name)
{
    static void *library;

    if (!library) library = dlopen(REAL_LIBFABRIC, RTLD_LAZY);
    DEMAND(library);
    return dlsym(library, name);
}

static bool wants_local_regions(void)
{
    return getenv("ENFORCER_LOCAL_REGIONS");
}

/* ---- Regions ---- */

struct region {
    struct fid_mr face, *real;
    const char *base;
    size_t bytes;
    uint64_t access;
    bool bound, enabled;
};

static int region_close(struct fid *fid)
{
    int error = fi_close(&((struct region *)fid)->real->fid);

    free(fid);
    return error;
}

static int region_bind(struct fid *fid, struct fid *endpoint, uint64_t flags)
{
    DEMAND(endpoint->fclass == FI_CLASS_EP);
    ((struct region *)fid)->bound = true;
    return 0;
}

static int region_control(struct fid *fid, int command, void *argument)
{
    struct region *region = (struct region *)fid;

    DEMAND(command == FI_ENABLE && region->bound);
    region->enabled = true;
    region->face.key = fi_mr_key(region->real);
    return 0;
}

static int region_open(struct fid *domain, const void *base, size_t bytes, uint64_t access, uint64_t offset,
                       uint64_t requested_key, uint64_t flags, struct fid_mr **face, void *context)
{
    static struct fi_ops operations = {sizeof operations, region_close, region_bind, .control = region_control};
    struct region *region = malloc(sizeof *region);

    DEMAND(base && bytes);
    *region =
        (struct region){{{FI_CLASS_MR, context, &operations}, region, FI_KEY_NOTAVAIL}, .base = base, bytes, access};
    *face = &region->face;
    return real.regions.reg(domain, base, bytes, access, offset, random_next(&chance) >> 1, flags, &region->real, NULL);
}

/* ---- Operations ---- */

static bool is_busy(void)
{
    static int burst;

    if (!burst && !random_below(&chance, 40)) burst = 1 + random_below(&chance, 8);
    return burst && burst--;
}

static bool is_scribbled(const struct fi_context2 *context)
{
    struct fi_context2 scribbled;

    return !memcmp(context, memset(&scribbled, SCRIBBLE, sizeof scribbled), sizeof scribbled);
}

/* Checks an operation, and says whether to let it through. */
static bool admit(const char *buffer, size_t bytes, const struct region *region, uint64_t access, uint64_t tag,
                  void *context)
{
    DEMAND(bytes <= LARGEST_MESSAGE && !(tag >> TAG_BITS));
    DEMAND(context && !is_scribbled(context));
    DEMAND(region || !wants_local_regions());
    DEMAND(!region || (region->enabled && region->access & access));
    DEMAND(!region || (buffer >= region->base && buffer + bytes <= region->base + region->bytes));
    return !is_busy();
}

static ssize_t take_context(ssize_t error, void *context)
{
    if (!error) memset(context, SCRIBBLE, sizeof(struct fi_context2));
    return error;
}

static void return_context(void *context)
{
    DEMAND(is_scribbled(context));
    memset(context, 0, sizeof(struct fi_context2));
}

static ssize_t tagged_send(struct fid_ep *ep, const void *buffer, size_t bytes, void *region, fi_addr_t to,
                           uint64_t tag, void *context)
{
    if (!admit(buffer, bytes, region, FI_SEND, tag, context)) return -FI_EAGAIN;
    return take_context(real.tagged.send(ep, buffer, bytes, NULL, to, tag, context), context);
}

static ssize_t tagged_receive(struct fid_ep *ep, void *buffer, size_t bytes, void *region, fi_addr_t from, uint64_t tag,
                              uint64_t ignore, void *context)
{
    if (!admit(buffer, bytes, region, FI_RECV, tag | ignore, context)) return -FI_EAGAIN;
    return take_context(real.tagged.recv(ep, buffer, bytes, NULL, from, tag, ignore, context), context);
}

static ssize_t tagged_inject(struct fid_ep *ep, const void *buffer, size_t bytes, fi_addr_t to, uint64_t tag)
{
    DEMAND(bytes <= INJECT_SIZE && !(tag >> TAG_BITS));
    return is_busy() ? -FI_EAGAIN : real.tagged.inject(ep, buffer, bytes, to, tag);
}

static ssize_t rma_read(struct fid_ep *ep, void *buffer, size_t bytes, void *region, fi_addr_t from, uint64_t address,
                        uint64_t key, void *context)
{
    DEMAND(key != FI_KEY_NOTAVAIL);
    if (!admit(buffer, bytes, region, FI_READ, 0, context)) return -FI_EAGAIN;
    return take_context(real.rma.read(ep, buffer, bytes, NULL, from, address, key, context), context);
}

static ssize_t rma_write_message(struct fid_ep *ep, const struct fi_msg_rma *message, uint64_t flags)
{
    struct fi_msg_rma plain = *message;

    DEMAND(message->iov_count == 1 && message->rma_iov->key != FI_KEY_NOTAVAIL);
    if (!admit(message->msg_iov->iov_base, message->msg_iov->iov_len, *message->desc, FI_WRITE, 0, message->context))
        return -FI_EAGAIN;
    plain.desc = &(void *){NULL};
    return take_context(real.rma.writemsg(ep, &plain, flags), message->context);
}

static ssize_t rma_write(struct fid_ep *ep, const void *buffer, size_t bytes, void *region, fi_addr_t to,
                         uint64_t address, uint64_t key, void *context)
{
    struct fi_msg_rma message = {&(struct iovec){(void *)buffer, bytes},    &region, 1,       to,
                                 &(struct fi_rma_iov){address, bytes, key}, 1,       context, 0};

    return rma_write_message(ep, &message, FI_COMPLETION);
}

static ssize_t rma_inject(struct fid_ep *ep, const void *buffer, size_t bytes, fi_addr_t to, uint64_t address,
                          uint64_t key)
{
    DEMAND(bytes <= INJECT_SIZE && key != FI_KEY_NOTAVAIL);
    return is_busy() ? -FI_EAGAIN : real.rma.inject(ep, buffer, bytes, to, address, key);
}

/* ---- Completions ---- */

static ssize_t completions_read(struct fid_cq *queue, void *out, size_t room)
{
    static struct fi_cq_tagged_entry held[HELD_COMPLETIONS];
    static int count;
    struct fi_cq_tagged_entry *given = out;
    ssize_t fresh = 1;

    while (count < HELD_COMPLETIONS &&
           (fresh = real.completions.read(queue, held + count, HELD_COMPLETIONS - count)) > 0)
        count += (int)fresh;
    if (!count) return fresh;

    int giving = 1 + random_below(&chance, (size_t)count < room ? count : (int)room);
    for (int i = 0; i < giving; i++) {
        int pick = random_below(&chance, count);
        given[i] = held[pick];
        held[pick] = held[--count];
        return_context(given[i].op_context);
    }
    return giving;
}

static ssize_t completions_read_failure(struct fid_cq *queue, struct fi_cq_err_entry *failure, uint64_t flags)
{
    ssize_t count = real.completions.readerr(queue, failure, flags);

    if (count == 1 && failure->op_context) return_context(failure->op_context);
    return count;
}

/* ---- Putting ours in, object by object ---- */

#define INTERPOSE(table, pointer) (real.table = ours.table = *(pointer), (pointer) = &ours.table)

static int completions_open(struct fid_domain *domain, struct fi_cq_attr *attributes, struct fid_cq **queue,
                            void *context)
{
    int error = real.domain.cq_open(domain, attributes, queue, context);

    if (error) return error;
    DEMAND(attributes->format == FI_CQ_FORMAT_TAGGED);
    INTERPOSE(completions, (*queue)->ops);
    ours.completions.read = completions_read;
    ours.completions.readerr = completions_read_failure;
    return 0;
}

/* The provider's own description of itself, from which the one that Weft sees was made. */
static struct fi_info *true_info(const struct fi_info *info)
{
    static struct fi_info *copy;

    REAL(fi_freeinfo)(copy);
    copy = REAL(fi_dupinfo)(info);
    copy->mode = 0;
    copy->domain_attr->mr_mode &= ~(FI_MR_PROV_KEY | FI_MR_ENDPOINT | FI_MR_ALLOCATED | FI_MR_LOCAL);
    return copy;
}

static int endpoint_open(struct fid_domain *domain, struct fi_info *info, struct fid_ep **ep, void *context)
{
    int error = real.domain.endpoint(domain, true_info(info), ep, context);

    if (error) return error;
    INTERPOSE(tagged, (*ep)->tagged);
    INTERPOSE(rma, (*ep)->rma);

    /* Any operation that this file does not check is left null, so that its use is noticed. */
    ours.tagged =
        (struct fi_ops_tagged){sizeof ours.tagged, tagged_receive, .send = tagged_send, .inject = tagged_inject};
    ours.rma = (struct fi_ops_rma){sizeof ours.rma, rma_read, .write = rma_write, .writemsg = rma_write_message,
                                   .inject = rma_inject};
    return 0;
}

static int domain_open(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **domain, void *context)
{
    int error = real.fabric.domain(fabric, true_info(info), domain, context);

    if (error) return error;
    INTERPOSE(domain, (*domain)->ops);
    INTERPOSE(regions, (*domain)->mr);
    ours.domain.cq_open = completions_open;
    ours.domain.endpoint = endpoint_open;
    ours.regions.reg = region_open;
    return 0;
}

int fi_fabric(struct fi_fabric_attr *attributes, struct fid_fabric **fabric, void *context)
{
    int error = REAL(fi_fabric)(attributes, fabric, context);

    if (error) return error;
    const char *rank = getenv("PMIX_RANK");
    chance = rank ? strtoul(rank, NULL, 10) : 0;
    INTERPOSE(fabric, (*fabric)->ops);
    ours.fabric.domain = domain_open;
    return 0;
}

int fi_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags, const struct fi_info *hints,
               struct fi_info **answers)
{
    int region_mode = FI_MR_PROV_KEY | FI_MR_ENDPOINT | FI_MR_ALLOCATED | (wants_local_regions() ? FI_MR_LOCAL : 0);
    uint64_t mode = FI_CONTEXT | FI_CONTEXT2 | FI_ASYNC_IOV;
    int error = REAL(fi_getinfo)(version, node, service, flags, hints, answers);

    if (error || !hints) return error;
    DEMAND((hints->mode & mode) == mode && (hints->domain_attr->mr_mode & region_mode) == region_mode);
    for (struct fi_info *info = *answers; info; info = info->next) {
        info->mode = mode;
        info->domain_attr->mr_mode |= region_mode;
        info->tx_attr->inject_size = INJECT_SIZE;
        info->tx_attr->msg_order = info->rx_attr->msg_order = 0;
        info->ep_attr->max_msg_size = LARGEST_MESSAGE;
    }
    return 0;
}

struct fi_info *fi_dupinfo(const struct fi_info *info)
{
    return REAL(fi_dupinfo)(info);
}

void fi_freeinfo(struct fi_info *info)
{
    REAL(fi_freeinfo)(info);
}

const char *fi_strerror(int error)
{
    return REAL(fi_strerror)(error);
}

uint32_t fi_version(void)
{
    return REAL(fi_version)();
}
