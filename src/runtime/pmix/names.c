/* The name service. A process without a launcher keeps its own names. */
#include "base/error.h"
#include "base/memory.h"
#include "runtime/dynamic.h"
#include "runtime/pmix/client.h"
#include "runtime/store.h"

#define KEY_PREFIX "mpi."

/* What this process has published, and so may withdraw. */
static struct stored *own_names;

static int make_key(const char *service, int error_class, pmix_key_t key)
{
    if (snprintf(key, sizeof(pmix_key_t), KEY_PREFIX "%s", service) <= PMIX_MAX_KEYLEN) return MPI_SUCCESS;
    return error_new(error_class, "the service name %.40s... is too long\nUse at most %zu characters.", service,
                     PMIX_MAX_KEYLEN - strlen(KEY_PREFIX));
}

static int explain(pmix_status_t status, int error_class, const char *service)
{
    switch (status) {
    case PMIX_SUCCESS: return MPI_SUCCESS;
    case PMIX_ERR_NOT_FOUND: return error_new(error_class, "the service \"%s\" is not published", service);
    case PMIX_ERR_DUPLICATE_KEY: return error_new(error_class, "the service \"%s\" is published already", service);
    case PMIX_ERR_NOT_SUPPORTED:
        return error_new(error_class,
                         "this job's launcher has no name service\n"
                         "Pass the port name some other way, or use mpiexec on one host or prterun on several.");
    default: return error_new(error_class, "the name service failed on \"%s\": %s", service, PMIx_Error_string(status));
    }
}

static int publish(const char *service, const char *port)
{
    pmix_info_t entry = {.value = {PMIX_STRING, .data.string = (char *)port}};
    int err = make_key(service, MPI_ERR_SERVICE, entry.key);

    if (err || membership.launcher == &no_launcher) return err;
    return explain(client.launched ? PMIx_Publish(&entry, 1) : PMIX_ERR_NOT_SUPPORTED, MPI_ERR_SERVICE, service);
}

int names_hand_over(void)
{
    int err = MPI_SUCCESS;

    for (const struct stored *name = own_names; name && !err; name = name->next) err = publish(name->key, name->value);
    return err;
}

int runtime_name_publish(const char *service, const char *port)
{
    int err = store_find(own_names, service) ? explain(PMIX_ERR_DUPLICATE_KEY, MPI_ERR_SERVICE, service)
                                             : publish(service, port);

    if (!err) store_add(&own_names, service, port, strlen(port) + 1);
    return err;
}

int runtime_name_unpublish(const char *service)
{
    pmix_key_t key;
    int err = make_key(service, MPI_ERR_SERVICE, key);

    if (!err && !store_remove(&own_names, service))
        err = error_new(MPI_ERR_SERVICE, "this process has not published the service \"%s\"", service);
    if (!err && client.launched)
        err = explain(PMIx_Unpublish((char *[]){key, NULL}, NULL, 0), MPI_ERR_SERVICE, service);
    return err;
}

int runtime_name_lookup(const char *service, char **port)
{
    const struct stored *own = store_find(own_names, service);

    if (own) {
        *port = memory_duplicate(own->value, own->size);
        return MPI_SUCCESS;
    }

    pmix_pdata_t entry = {0};
    int err = make_key(service, MPI_ERR_NAME, entry.key);
    if (err) return err;

    pmix_status_t status = membership.launcher == &no_launcher ? PMIX_ERR_NOT_FOUND : PMIX_ERR_NOT_SUPPORTED;
    if (client.launched) status = PMIx_Lookup(&entry, 1, NULL, 0);
    if (status == PMIX_SUCCESS && entry.value.type != PMIX_STRING) status = PMIX_ERR_NOT_FOUND;
    if (status == PMIX_SUCCESS) *port = memory_format("%s", entry.value.data.string);
    PMIx_Value_destruct(&entry.value);
    return explain(status, MPI_ERR_NAME, service);
}
