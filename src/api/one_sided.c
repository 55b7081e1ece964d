/* Put, Get and the accumulates. The plainest calls take a short way, which gives up at the first doubt; all others,
 * and every error, go through `perform`. */
#include "api/window_check.h"
#include "diagnose/races/window_checks.h"
#include "rma/atomics.h"

/* A buffer as the user gave it. */
struct given {
    const void *address;
    MPI_Count count;
    MPI_Datatype type;
};

enum call_kind { CALL_PUT, CALL_GET, CALL_ACCUMULATE, CALL_GET_ACCUMULATE, CALL_FETCH_AND_OP, CALL_COMPARE_AND_SWAP };

struct one_sided {
    enum call_kind kind;
    MPI_Win window;
    int rank;
    MPI_Aint displacement;
    struct given place, source, result;
    MPI_Op op;
    const void *compare;
    MPI_Request *request;
};

static int check_given(const struct given *given, const char *role, struct buffer *buffer)
{
    int err = check_buffer(given->address, given->count, given->type, buffer);

    return err ? error_add_context(err, role) : MPI_SUCCESS;
}

static int check_fits(const struct buffer *from, const char *from_role, const struct buffer *to, const char *to_role)
{
    if (buffer_size(from) <= buffer_size(to)) return MPI_SUCCESS;
    return error_new(MPI_ERR_TYPE,
                     "the %s buffer has %" PRId64 " bytes of data, and the %s buffer only %" PRId64
                     "\nMake their counts and datatypes match.",
                     from_role, buffer_size(from), to_role, buffer_size(to));
}

static int check_buffers(const struct one_sided *call, struct operation *operation)
{
    /* The target buffer has no address here, and any will do for the check. */
    struct given place = {call, call->place.count, call->place.type};
    bool sends = call->op != MPI_NO_OP || call->kind == CALL_ACCUMULATE;
    bool fetches = call->kind != CALL_PUT && call->kind != CALL_ACCUMULATE;
    const char *result_role = call->kind == CALL_GET ? "origin" : "result";
    int err = sends ? check_given(&call->source, "origin", &operation->source) : MPI_SUCCESS;

    if (!err && fetches) err = check_given(&call->result, result_role, &operation->result);
    if (!err) err = check_given(&place, "target", &operation->place);
    if (err || !operation->target) return err;

    if (sends) err = check_fits(&operation->source, "origin", &operation->place, "target");
    if (!err && fetches) err = check_fits(&operation->place, "target", &operation->result, result_role);
    if (!err && fetches && sends) err = check_fits(&operation->place, "target", &operation->source, "origin");
    operation->bytes = buffer_size(sends ? &operation->source : &operation->place);
    return err;
}

static int check_element(const struct buffer *buffer, const char *role, const struct datatype *element)
{
    if (!buffer->type || buffer->type->element == element) return MPI_SUCCESS;
    return error_new(MPI_ERR_TYPE, "the target datatype consists of %s, and the %s datatype does not",
                     datatype_describe(element), role);
}

static int check_op(const struct one_sided *call, struct operation *operation)
{
    struct datatype *type = operation->place.type;
    struct op *op;
    int err = check_handle(call->op, OBJECT_OP, "op", &op);

    if (err) return err;
    if (op->function) return error_new(MPI_ERR_OP, "op is the user's, and one-sided calls take only predefined ones");
    if (call->op == MPI_NO_OP && call->kind == CALL_ACCUMULATE)
        return error_new(MPI_ERR_OP, "op is MPI_NO_OP, which only calls that fetch take");
    if (!operation->bytes) return MPI_SUCCESS;

    /* Replacing and reading need no arithmetic, so they take a mixture of types as bytes. */
    if (type->element) operation->update.element = type->element;
    if (call->op == MPI_REPLACE || call->op == MPI_NO_OP) {
        if (operation->bytes % operation->update.element->size)
            operation->update.element = datatype_predefined(MPI_BYTE);
        return MPI_SUCCESS;
    }
    err = op_check(op, type);
    if (!err) err = check_element(&operation->source, "origin", type->element);
    return err ? err : check_element(&operation->result, "result", type->element);
}

static int check_swap(const struct one_sided *call, struct operation *operation)
{
    operation->update.element = operation->place.type->element;
    if (!can_be_swapped(operation->update.element))
        return error_new(MPI_ERR_TYPE, "datatype is %s, but only integer, logical and byte types can be compared",
                         datatype_describe(operation->update.element));
    return call->compare ? MPI_SUCCESS : error_new(MPI_ERR_BUFFER, "compare_addr is a null pointer");
}

static int check_update(const struct one_sided *call, struct operation *operation)
{
    if (call->kind >= CALL_FETCH_AND_OP && !operation->place.type->permanent)
        return error_new(MPI_ERR_TYPE, "datatype is derived, and this call takes a predefined one\n"
                                       "Use MPI_Get_accumulate for more than one element.");
    return call->kind == CALL_COMPARE_AND_SWAP ? check_swap(call, operation) : check_op(call, operation);
}

static NOINLINE int perform(const struct one_sided *call)
{
    static const struct request_class one_sided = {.name = "one-sided operation", .keeps_to_lane = true};
    static const struct request_class checked = {.name = "one-sided operation",
                                                 .report = window_checks_report_request,
                                                 .destroy = window_checks_forget_request,
                                                 .keeps_to_lane = true};
    const struct window *window = (struct window *)call->window;
    struct operation operation = {.update = {call->op, datatype_predefined(MPI_BYTE), call->compare},
                                  .atomic = call->kind >= CALL_ACCUMULATE};
    struct request *request = NULL;
    int err = check_target(call->window, call->rank, "target_rank", &operation.target);

    if (!err) err = check_buffers(call, &operation);
    if (!err && operation.atomic) err = check_update(call, &operation);
    if (err) return err;

    if (call->request) {
        request = operation.request = request_new(window->checks ? &checked : &one_sided, window->comm);
        request->partner.rank = call->rank;
    }
    if (operation.target) err = (window->checks ? checked_perform : window_perform)(&operation, call->displacement);
    if (operation.request) request_complete(request, MPI_SUCCESS);
    if (request && err) request_free(request);
    if (request) *call->request = err ? MPI_REQUEST_NULL : (MPI_Request)request;
    return err;
}

static ALWAYS_INLINE bool is_plain_address(const void *address)
{
    return (uintptr_t)address > (uintptr_t)MPI_IN_PLACE;
}

/* The predefined type of a buffer that is surely sound, or NULL. */
static ALWAYS_INLINE struct datatype *plain_type(const void *address, MPI_Datatype handle)
{
    if (unlikely((uintptr_t)handle >= PREDEFINED_HANDLES || !is_plain_address(address))) return NULL;

    struct datatype *type = object_of(handle, OBJECT_DATATYPE);
    return likely(type && type->dense) ? type : NULL;
}

/* The target of a transfer of a predefined type that is within bounds, or NULL. */
static ALWAYS_INLINE struct target *plain_target(const void *address, MPI_Count count, MPI_Datatype handle, int rank,
                                                 MPI_Aint displacement, MPI_Win win, MPI_Aint *offset, size_t *bytes)
{
    struct datatype *type;

    if (unlikely((uint64_t)count > INT32_MAX) || !is_window(win) || !(type = plain_type(address, handle))) return NULL;
    *bytes = count * type->size;
    return window_reach((struct window *)win, rank, displacement, *bytes, offset);
}

NOINLINE int api_rput(const void *origin, MPI_Count count, MPI_Datatype type, int rank, MPI_Aint displacement,
                      MPI_Count target_count, MPI_Datatype target_type, MPI_Win handle, MPI_Request *request)
{
    return perform(&(struct one_sided){CALL_PUT, handle, rank, displacement, .place = {NULL, target_count, target_type},
                                       .source = {origin, count, type}, .op = MPI_REPLACE, .request = request});
}

NOINLINE int api_rget(void *origin, MPI_Count count, MPI_Datatype type, int rank, MPI_Aint displacement,
                      MPI_Count target_count, MPI_Datatype target_type, MPI_Win handle, MPI_Request *request)
{
    return perform(&(struct one_sided){CALL_GET, handle, rank, displacement, .place = {NULL, target_count, target_type},
                                       .result = {origin, count, type}, .op = MPI_NO_OP, .request = request});
}

NOINLINE int api_raccumulate(const void *origin, MPI_Count count, MPI_Datatype type, int rank, MPI_Aint displacement,
                             MPI_Count target_count, MPI_Datatype target_type, MPI_Op op, MPI_Win handle,
                             MPI_Request *request)
{
    return perform(&(struct one_sided){CALL_ACCUMULATE, handle, rank, displacement,
                                       .place = {NULL, target_count, target_type}, .source = {origin, count, type},
                                       .op = op, .request = request});
}

int api_rget_accumulate(const void *origin, MPI_Count count, MPI_Datatype type, void *result, MPI_Count result_count,
                        MPI_Datatype result_type, int rank, MPI_Aint displacement, MPI_Count target_count,
                        MPI_Datatype target_type, MPI_Op op, MPI_Win handle, MPI_Request *request)
{
    return perform(&(struct one_sided){CALL_GET_ACCUMULATE, handle, rank, displacement,
                                       .place = {NULL, target_count, target_type}, .source = {origin, count, type},
                                       .result = {result, result_count, result_type}, .op = op, .request = request});
}

int api_get_accumulate(const void *origin, MPI_Count count, MPI_Datatype type, void *result, MPI_Count result_count,
                       MPI_Datatype result_type, int rank, MPI_Aint displacement, MPI_Count target_count,
                       MPI_Datatype target_type, MPI_Op op, MPI_Win handle)
{
    return api_rget_accumulate(origin, count, type, result, result_count, result_type, rank, displacement, target_count,
                               target_type, op, handle, NULL);
}

FAST_PATH int api_put(const void *origin, MPI_Count count, MPI_Datatype type, int rank, MPI_Aint displacement,
                      MPI_Count target_count, MPI_Datatype target_type, MPI_Win handle)
{
    MPI_Aint offset;
    size_t bytes;

    if (unlikely(type != target_type || count != target_count))
        return api_rput(origin, count, type, rank, displacement, target_count, target_type, handle, NULL);

    struct target *target = plain_target(origin, count, type, rank, displacement, handle, &offset, &bytes);
    if (likely(target)) return window_put(target, offset, origin, bytes);
    return api_rput(origin, count, type, rank, displacement, count, type, handle, NULL);
}

FAST_PATH int api_get(void *origin, MPI_Count count, MPI_Datatype type, int rank, MPI_Aint displacement,
                      MPI_Count target_count, MPI_Datatype target_type, MPI_Win handle)
{
    MPI_Aint offset;
    size_t bytes;

    if (unlikely(type != target_type || count != target_count))
        return api_rget(origin, count, type, rank, displacement, target_count, target_type, handle, NULL);

    struct target *target = plain_target(origin, count, type, rank, displacement, handle, &offset, &bytes);
    if (likely(target)) return window_get(target, offset, origin, bytes);
    return api_rget(origin, count, type, rank, displacement, count, type, handle, NULL);
}

/* The short way for one element. `result` is NULL when it is not wanted. */
static ALWAYS_INLINE bool try_update(const void *origin, const void *compare, void *result, MPI_Datatype type, int rank,
                                     MPI_Aint displacement, MPI_Op op, MPI_Win handle)
{
    struct update update = {op, plain_type(op == MPI_NO_OP ? result : origin, type), compare};

    return likely(update.element) && is_window(handle) && likely(atomics_have_instruction(&update)) &&
           window_try_update((struct window *)handle, rank, displacement, &update, origin, result);
}

FAST_PATH int api_accumulate(const void *origin, MPI_Count count, MPI_Datatype type, int rank, MPI_Aint displacement,
                             MPI_Count target_count, MPI_Datatype target_type, MPI_Op op, MPI_Win handle)
{
    bool single = count == 1 && target_count == 1 && type == target_type;

    if (single && try_update(origin, NULL, NULL, type, rank, displacement, op, handle)) return MPI_SUCCESS;
    return api_raccumulate(origin, count, type, rank, displacement, target_count, target_type, op, handle, NULL);
}

static NOINLINE int fetch_in_full(const void *origin, void *result, MPI_Datatype type, int rank, MPI_Aint displacement,
                                  MPI_Op op, MPI_Win handle)
{
    return perform(&(struct one_sided){CALL_FETCH_AND_OP, handle, rank, displacement, .place = {NULL, 1, type},
                                       .source = {origin, 1, type}, .result = {result, 1, type}, .op = op});
}

FAST_PATH int api_fetch_and_op(const void *origin, void *result, MPI_Datatype type, int rank, MPI_Aint displacement,
                               MPI_Op op, MPI_Win handle)
{
    if (likely(is_plain_address(result) && try_update(origin, NULL, result, type, rank, displacement, op, handle)))
        return MPI_SUCCESS;
    return fetch_in_full(origin, result, type, rank, displacement, op, handle);
}

FAST_PATH int api_compare_and_swap(const void *origin, const void *compare, void *result, MPI_Datatype type, int rank,
                                   MPI_Aint displacement, MPI_Win handle)
{
    if (likely(is_plain_address(result) &&
               try_update(origin, compare, result, type, rank, displacement, MPI_OP_NULL, handle)))
        return MPI_SUCCESS;
    return perform(&(struct one_sided){CALL_COMPARE_AND_SWAP, handle, rank, displacement, .place = {NULL, 1, type},
                                       .source = {origin, 1, type}, .result = {result, 1, type}, .op = MPI_OP_NULL,
                                       .compare = compare});
}
