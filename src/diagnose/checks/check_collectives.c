/* Before each collective a rank sends its arguments, as a stamp, to the next rank. If no two neighbours disagree, no
 * two ranks do. Where each pair has counts of its own, each pair exchanges stamps as well. */
#include "base/memory.h"
#include "diagnose/checks/check.h"
#include "diagnose/checks/finding.h"
#include "diagnose/checks/signature.h"
#include "diagnose/naming.h"
#include "diagnose/rescue.h"
#include "diagnose/site.h"
#include "runtime/runtime.h"

/* No collective's own messages have a negative tag. */
enum { TAG_NEIGHBOUR = -1000, TAG_PAIR };

struct stamp {
    int rank; /* in the job */
    int kind, root;
    int is_users; /* otherwise the library made it for another call, and only its kind is compared */
    char call[32], op[32];
    char place[96];        /* the call, and where it is made */
    struct signature data; /* its text is empty where there is nothing to compare */
    uint64_t counts;       /* a hash of the counts that all ranks must give alike */
};

struct comparison {
    struct stamp own, other;
};

static int pending_transfers;

/* ---- Comparing ---- */

/* The collective would hang or give nonsense, so the job ends here. */
static _Noreturn void condemn(const struct comparison *comparison, const struct comm *comm, const char *subject,
                              const char *own, const char *other)
{
    char name[COMM_NAME_SIZE];

    name_comm(comm, name);
    rescue_now();
    runtime_abort(EXIT_FAILURE,
                  memory_format("check: the ranks disagree on the %s of a collective on %s\nrank %d calls %s%s%s\n"
                                "rank %d calls %s%s%s",
                                subject, name, job.rank, comparison->own.place, *own ? " with " : "", own,
                                comparison->other.rank, comparison->other.place, *other ? " with " : "", other));
}

static const char *describe_root(int root)
{
    return root == MPI_ROOT ? "MPI_ROOT" : root == MPI_PROC_NULL ? "MPI_PROC_NULL" : memory_format("root %d", root);
}

static bool has_root(int kind)
{
    return kind == COLL_BCAST || kind == COLL_REDUCE || (kind >= COLL_GATHER && kind <= COLL_SCATTERV);
}

/* `sender` is the other's rank in the communicator. */
static bool roots_agree(const struct comm *comm, int own, int other, int sender)
{
    if (!comm_is_inter(comm)) return own == other;
    if (own >= 0) return other == (own == sender ? MPI_ROOT : MPI_PROC_NULL);
    return other >= 0 && (other == comm->rank) == (own == MPI_ROOT);
}

static void compare(const struct comparison *both, const struct comm *comm, int sender)
{
    const struct stamp *own = &both->own, *other = &both->other;

    if (own->kind != other->kind || own->is_users != other->is_users) condemn(both, comm, "call", "", "");
    if (!own->is_users) return;
    if (strcmp(own->call, other->call) != 0) condemn(both, comm, "call", "", "");
    if (has_root(own->kind) && !roots_agree(comm, own->root, other->root, sender))
        condemn(both, comm, "root", describe_root(own->root), describe_root(other->root));
    if (*own->op && *other->op && strcmp(own->op, other->op) != 0) condemn(both, comm, "operation", own->op, other->op);
    if (own->counts != other->counts) condemn(both, comm, "sizes", "one array of counts", "another");
    if (*own->data.text && *other->data.text && !signatures_agree(&own->data, &other->data))
        condemn(both, comm, own->data.bytes == other->data.bytes ? "type signature" : "size", own->data.text,
                other->data.text);
}

/* ---- Exchanging ---- */

static void finish_transfer(struct request *transfer)
{
    struct comparison *comparison = transfer->owner;

    if (inspect_is_receive(transfer) && !transfer->error) {
        END_TEXT(comparison->other.call);
        END_TEXT(comparison->other.place);
        END_TEXT(comparison->other.op);
        END_TEXT(comparison->other.data.text);
        compare(comparison, transfer->partner.comm, transfer->partner.rank);
    }
    pending_transfers--;
    free(comparison);
}

struct exchange {
    const struct collective *collective;
    struct comparison model;
};

static void start_transfer(const struct exchange *exchange, bool is_send, int rank, int tag)
{
    struct comparison *comparison = memory_duplicate(&exchange->model, sizeof *comparison);
    struct partner partner = {exchange->collective->comm, rank, tag, CHANNEL_COLLECTIVE};
    struct buffer stamp = buffer_of_bytes(is_send ? &comparison->own : &comparison->other, sizeof(struct stamp));
    struct request *transfer =
        is_send ? device_isend(&partner, &stamp, SEND_STANDARD) : device_ireceive(&partner, &stamp);

    pending_transfers++;
    transfer->owner = comparison;
    if (!is_send && exchange->collective->form == FORM_BLOCKING) device_wait(transfer);
    if (request_is_pending(transfer))
        transfer->then = finish_transfer;
    else
        finish_transfer(transfer);
    request_free(transfer);
}

/* In an intercommunicator, every rank hears from one of the other group. */
static void exchange_with_neighbours(const struct exchange *exchange)
{
    const struct comm *comm = exchange->collective->comm;

    if (comm_is_inter(comm)) {
        for (int rank = comm->rank; rank < comm->remote_size; rank += comm->size)
            start_transfer(exchange, true, rank, TAG_NEIGHBOUR);
        start_transfer(exchange, false, comm->rank % comm->remote_size, TAG_NEIGHBOUR);
    } else if (comm->size > 1) {
        start_transfer(exchange, true, (comm->rank + 1) % comm->size, TAG_NEIGHBOUR);
        start_transfer(exchange, false, (comm->rank + comm->size - 1) % comm->size, TAG_NEIGHBOUR);
    }
}

static bool is_given(const struct blocks *blocks)
{
    return blocks->first.type && !blocks_are_in_place(blocks);
}

static struct signature signature_of_block(const struct blocks *blocks, int rank)
{
    struct buffer block = blocks_shape(blocks, rank);

    return signature_of(&block);
}

static void exchange_in_pairs(struct exchange *exchange, bool is_send)
{
    const struct collective *call = exchange->collective;
    const struct blocks *blocks = is_send && !blocks_are_in_place(&call->send) ? &call->send : &call->receive;
    bool is_root = call->comm->rank == call->root;

    for (int rank = 0; rank < call->comm->size; rank++) {
        bool to_root = is_send ? rank == call->root : is_root, from_root = is_send ? is_root : rank == call->root;
        if (rank == call->comm->rank || (call->kind == COLL_GATHERV && !to_root) ||
            (call->kind == COLL_SCATTERV && !from_root))
            continue;
        exchange->model.own.data = signature_of_block(blocks, rank);
        start_transfer(exchange, is_send, rank, TAG_PAIR);
    }
}

/* ---- Stamps ---- */

static bool has_counts_in_pairs(const struct collective *call)
{
    return call->kind == COLL_GATHERV || call->kind == COLL_SCATTERV ||
           (call->kind == COLL_ALLTOALL && call->receive.spread);
}

/* The blocks that every rank must describe alike, or NULL. Of a reduction, they are its input. */
static const struct blocks *common_blocks(const struct collective *call)
{
    if (has_counts_in_pairs(call) || call->kind >= COLL_NEIGHBOR_ALLGATHER) return NULL;
    if (comm_is_inter(call->comm) && !has_root(call->kind) && call->kind != COLL_ALLREDUCE) return NULL;
    if (is_given(&call->receive) && !(call->op && is_given(&call->send))) return &call->receive;
    return is_given(&call->send) ? &call->send : NULL;
}

static void stamp_arguments(const struct collective *call, struct stamp *stamp)
{
    const struct blocks *common = common_blocks(call);

    stamp->root = call->root;
    if (call->op) COPY_TEXT(stamp->op, call->op->function ? "an operation of its own" : call->op->name);
    if (!common) return;
    stamp->data = signature_of_block(common, 0);
    for (int rank = 0; common->spread && rank < call->comm->size; rank++)
        stamp->counts = stamp->counts * 0x100000001b3 + (uint64_t)blocks_size(common, rank);
}

/* What a rank gives to itself. */
static void compare_own_blocks(const struct collective *call, struct comparison both)
{
    if (call->op || call->kind >= COLL_NEIGHBOR_ALLGATHER || !is_given(&call->send) || !is_given(&call->receive))
        return;
    both.other = both.own;
    both.own.data = signature_of_block(&call->send, call->comm->rank);
    both.other.data = signature_of_block(&call->receive, call->comm->rank);
    if (!signatures_agree(&both.own.data, &both.other.data))
        condemn(&both, call->comm, "size or type signature", memory_format("%s to send", both.own.data.text),
                memory_format("%s to receive", both.other.data.text));
}

void collectives_check(const struct collective *call, bool is_users)
{
    struct exchange exchange = {call, {.own = {job.rank, call->kind, .is_users = is_users}}};
    const struct comm *comm = call->comm;

    if (comm->context == CONTEXT_JOB || comm->context >= CONTEXT_MEETINGS || comm_has_strangers(comm)) return;

    const char *name = current_call ? current_call->name : collective_name(call->kind);
    COPY_TEXT(exchange.model.own.call, name);
    COPY_TEXT(exchange.model.own.place, finding_place(name, site_of_caller()));
    if (is_users) stamp_arguments(call, &exchange.model.own);
    exchange_with_neighbours(&exchange);
    if (!is_users || comm_is_inter(comm)) return;

    compare_own_blocks(call, exchange.model);
    if (!has_counts_in_pairs(call)) return;
    exchange_in_pairs(&exchange, true);
    exchange_in_pairs(&exchange, false);
}

void collectives_finish_checks(struct comm *everyone)
{
    struct waiter waiter = {.purpose = "the others to start its collectives", .comm = everyone, .rank = MPI_ANY_SOURCE};

    while (pending_transfers) device_block(&waiter);
}
