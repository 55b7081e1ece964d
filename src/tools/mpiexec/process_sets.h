/* The sets that --pset defines among the ranks of the first job. */
#pragma once

#include <pmix_server.h>

/* Runs on PMIx's thread, and reads only what is fixed before any rank starts. */
pmix_status_t process_sets_query(pmix_proc_t *sender, pmix_query_t *queries, size_t count, pmix_info_cbfunc_t answer,
                                 void *answer_argument);
