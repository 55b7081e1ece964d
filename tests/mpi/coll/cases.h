#pragma once

/* bits.c */
void sums_have_the_documented_bits(void);
void pairs_with_padding_are_reduced(void);

/* lifetimes.c */
void no_rank_leaves_a_barrier_early(void);
void many_are_pending_at_once(void);
void persistent_ones_start_in_any_order(void);
void arguments_may_be_freed_while_pending(void);
void roots_run_ahead_of_slow_ranks(void);
void more_busy_communicators_than_arenas(void);
void forms_never_match_each_other(void);
void addresses_may_be_absolute(void);

/* errors.c */
void bad_arguments_are_refused(void);
void sizes_that_differ_are_errors(void);
