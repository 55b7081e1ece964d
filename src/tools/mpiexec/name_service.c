#include "tools/mpiexec/name_service.h"

#include "runtime/store.h"

#include <string.h>

static struct stored *names;

/* Weft's ranks send one name at a time, followed by PMIx's directives. */
pmix_status_t name_service_publish(const pmix_proc_t *sender, const pmix_info_t *entries, size_t count,
                                   pmix_op_cbfunc_t answer, void *answer_argument)
{
    if (!count || entries->value.type != PMIX_STRING || !entries->value.data.string) return PMIX_ERR_BAD_PARAM;
    if (store_find(names, entries->key)) return PMIX_ERR_DUPLICATE_KEY;
    store_add(&names, entries->key, entries->value.data.string, strlen(entries->value.data.string) + 1);
    answer(PMIX_SUCCESS, answer_argument);
    return PMIX_SUCCESS;
}

pmix_status_t name_service_lookup(const pmix_proc_t *sender, char **keys, const pmix_info_t *directives, size_t count,
                                  pmix_lookup_cbfunc_t answer, void *answer_argument)
{
    const struct stored *name = keys && *keys ? store_find(names, *keys) : NULL;

    if (!name) return PMIX_ERR_NOT_FOUND;

    pmix_pdata_t found = {.proc = *sender, .value = {PMIX_STRING, .data.string = (char *)name->value}};
    strcpy(found.key, name->key);
    answer(PMIX_SUCCESS, &found, 1, answer_argument);
    return PMIX_SUCCESS;
}

pmix_status_t name_service_unpublish(const pmix_proc_t *sender, char **keys, const pmix_info_t *directives,
                                     size_t count, pmix_op_cbfunc_t answer, void *answer_argument)
{
    if (!keys || !*keys || !store_remove(&names, *keys)) return PMIX_ERR_NOT_FOUND;
    answer(PMIX_SUCCESS, answer_argument);
    return PMIX_SUCCESS;
}
