/* The sets that --pset defines among the ranks of the first job. */
#pragma once

#include <pmix_server.h>

/* It leaves `result` alone unless it knows the answer. */
void process_sets_answer(const char *question, const pmix_query_t *query, pmix_info_t *result);
