/* The server's side of MPI_Publish_name and its kin. These run on PMIx's thread alone. */
#pragma once

#include <pmix_server.h>

pmix_status_t name_service_publish(const pmix_proc_t *sender, const pmix_info_t *entries, size_t count,
                                   pmix_op_cbfunc_t answer, void *answer_argument);
pmix_status_t name_service_lookup(const pmix_proc_t *sender, char **keys, const pmix_info_t *directives, size_t count,
                                  pmix_lookup_cbfunc_t answer, void *answer_argument);
pmix_status_t name_service_unpublish(const pmix_proc_t *sender, char **keys, const pmix_info_t *directives,
                                     size_t count, pmix_op_cbfunc_t answer, void *answer_argument);
