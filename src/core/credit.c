#include "core/credit.h"

#include "core/lane.h"
#include "runtime/runtime.h"

enum {
    FIRST_CREDITS_IN_LIMIT = 256,
    FIRST_CREDITS_SET_ASIDE = 32, /* most peers never use theirs, so the others are not */
    RETURNS_PER_WINDOW = 4,
    LOANS_IN_REST = 8,
};

void budget_open(struct budget *budget, int64_t limit, int lanes)
{
    int64_t first = limit / FIRST_CREDITS_IN_LIMIT;

    *budget = (struct budget){first, .spare = limit - first * MIN(job.size * lanes, FIRST_CREDITS_SET_ASIDE)};
}

static void set_window(struct account *account, int64_t window)
{
    account->window = window;
    account->owed_at_most = window / RETURNS_PER_WINDOW;
}

void account_open(struct peer *peer)
{
    set_window(&peer->account, peer->lane->budget.first_credit);
}

void account_close(struct peer *peer)
{
    struct budget *budget = &peer->lane->budget;

    budget->widened -= peer->account.window - budget->first_credit;
    budget->lent -= peer->account.loan;
}

static int64_t use_of(const struct budget *budget)
{
    return MAX(budget->widened + budget->lent, budget->held);
}

static int64_t rest_of(const struct budget *budget)
{
    int64_t rest = budget->spare - use_of(budget);

    for_each_lane(lane) if (&lane->budget != budget) rest -= lane->budget.claimed;
    return rest;
}

/* A window is never taken back, so together they stay under half of the budget, and the first leave room for more. */
static int64_t widen(struct budget *budget, struct account *account)
{
    int64_t growth = account->window;

    if (account->loan || 4 * growth > MIN(budget->spare / 2 / device.lane_count - budget->widened, rest_of(budget)))
        return 0;
    budget->widened += growth;
    set_window(account, account->window + growth);
    return growth;
}

static int64_t lend(struct budget *budget, struct account *account, int64_t lack)
{
    int64_t rest = rest_of(budget);
    int64_t loan = lack > rest ? 0 : MAX(MAX(lack, 0), MIN(account->window, rest / LOANS_IN_REST));

    budget->lent += loan;
    account->loan += loan;
    return loan;
}

NOINLINE void credit_return(struct peer *peer)
{
    struct budget *budget = &peer->lane->budget;
    struct account *account = &peer->account;
    int64_t repaid = MIN(account->owed, account->loan), credit = account->owed - repaid;
    struct packet_head head = {PACKET_CREDIT, .tag = CREDIT_RETURNED};

    if (!peer_can_be_addressed(peer)) return;
    account->owed = 0;
    account->loan -= repaid;
    budget->lent -= repaid;
    if (account->wish) {
        credit += lend(budget, account, account->wish - credit);
        head.tag = credit >= account->wish ? CREDIT_GRANTED : CREDIT_REFUSED;
        account->wish = 0;
    } else if (credit) {
        credit += widen(budget, account);
    }
    atomic_store_explicit(&budget->claimed, use_of(budget), memory_order_relaxed);
    if (credit || head.tag != CREDIT_RETURNED) peer_send_first(peer, head, PAYLOAD_OF(credit));
}

void credit_widen_to(struct peer *peer, int64_t window)
{
    struct budget *budget = &peer->lane->budget;
    int64_t credit = 0;

    for (int64_t growth = 1; growth && peer->account.window < window; credit += growth)
        growth = widen(budget, &peer->account);
    if (!credit) return;
    atomic_store_explicit(&budget->claimed, use_of(budget), memory_order_relaxed);
    peer_send_first(peer, (struct packet_head){PACKET_CREDIT, .tag = CREDIT_RETURNED}, PAYLOAD_OF(credit));
}

void credit_wish(struct peer *peer, int64_t cost)
{
    if (peer->is_wishing) return;
    peer->is_wishing = true;
    peer_send_first(peer, (struct packet_head){.kind = PACKET_WISH}, PAYLOAD_OF(cost));
}

bool credit_continue(struct peer *peer, struct packet_head head, const void *payload, size_t length)
{
    int64_t amount = length == sizeof amount ? *(const int64_t *)payload : -1;

    if (amount < 0 || amount > INT64_MAX - peer->credit) return false;
    if (head.kind == PACKET_WISH) {
        peer->account.wish = amount;
        credit_return(peer);
        return true;
    }
    peer->credit += amount;
    if (head.tag != CREDIT_RETURNED) peer->is_wishing = false;
    if (head.tag == CREDIT_REFUSED) backlog_do_without_credit(peer);
    return true;
}
