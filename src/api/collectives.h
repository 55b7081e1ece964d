/* What the collectives' bodies share. One static function checks each collective and starts it, in any of its forms. */
#pragma once

#include "api/check.h"
#include "coll/start.h"

struct form {
    enum collective_form kind;
    MPI_Info info;
    MPI_Request *request;
};

#define BLOCKING ((struct form){FORM_BLOCKING, MPI_INFO_NULL, NULL})
#define NONBLOCKING(request) ((struct form){FORM_NONBLOCKING, MPI_INFO_NULL, request})
#define PERSISTENT(info, request) ((struct form){FORM_PERSISTENT, info, request})

/* The sending or the receiving arguments of a call, not yet checked: of the plain, the v and the w form. */
struct half {
    const void *address;
    MPI_Count count;
    MPI_Datatype type;
    const struct spread *spread;
    bool typed;
};

#define EVEN(address, count, type) (&(struct half){address, count, type, NULL, false})
#define UNEVEN(address, counts, displacements, type) \
    (&(struct half){address, 0, type, &(struct spread){counts, displacements, NULL}, false})
#define TYPED(address, counts, displacements, types) \
    (&(struct half){address, 0, MPI_BYTE, &(struct spread){counts, displacements, types}, true})

int check_spread(const struct half *half, int count, struct blocks *blocks);
COLD int refuse_alias(void);

/* Checks `count` blocks. `name` says in an error which half was wrong. */
static ALWAYS_INLINE int check_half(const struct half *half, int count, const char *name, struct blocks *blocks)
{
    int err = half->spread ? check_spread(half, count, blocks)
                           : check_buffer(half->address, half->count, half->type, &blocks->first);

    if (unlikely(err)) return error_nonzero(error_add_context(err, name));
    if (unlikely(half->address == MPI_IN_PLACE)) blocks->first.address = NULL; /* it passed because it is empty */
    return MPI_SUCCESS;
}

static ALWAYS_INLINE int check_send(const struct half *half, int count, struct collective *call)
{
    return check_half(half, count, "sendbuf", &call->send);
}

static ALWAYS_INLINE int check_receive(const struct half *half, int count, struct collective *call)
{
    return check_half(half, count, "recvbuf", &call->receive);
}

static inline bool is_in_place(const void *address, const struct collective *call)
{
    return address == MPI_IN_PLACE && !comm_is_inter(call->comm);
}

/* Refuses two buffers that plainly start at the same byte. */
static inline int check_apart(struct buffer a, struct buffer b)
{
    bool same = unlikely(a.address == b.address) && a.address && a.type == b.type && buffer_size(&a) && b.count;

    return same ? error_nonzero(refuse_alias()) : MPI_SUCCESS;
}

static ALWAYS_INLINE int begin_collective(enum collective_kind kind, MPI_Comm handle, struct form form,
                                          struct collective *call)
{
    struct info *hints;

    call->kind = kind;
    call->form = form.kind;
    call->send = call->receive = (struct blocks){0};
    call->op = NULL;
    call->root = 0;

    int err = check_comm(handle, &call->comm);
    return err ? err : check_hints(form.info, &hints);
}

/* A rank's part in a collective with a root. The root of an intracommunicator has both. */
struct role {
    bool is_root, is_member;
};

static inline int check_root(int root, struct collective *call, struct role *role)
{
    bool is_inter = comm_is_inter(call->comm), is_roots_group = is_inter && (root == MPI_ROOT || root == MPI_PROC_NULL);

    call->root = root;
    *role = (struct role){root == (is_inter ? MPI_ROOT : call->comm->rank), !is_roots_group};
    return is_roots_group ? MPI_SUCCESS : check_rank(call->comm, root, MPI_ERR_ROOT, "root");
}

static ALWAYS_INLINE int start_collective(const struct collective *call, struct form form)
{
    return collective_start(call, (struct request **)form.request);
}
