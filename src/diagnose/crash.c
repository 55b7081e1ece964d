/* The heap and its locks may be in any state here, so the handler allocates nothing, and leaves debug information to an
 * errand. It ends by raising the signal again where it arose, so the core file and the status are as without it. */
#include "diagnose/crash.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/log.h"
#include "diagnose/program/errand.h"
#include "diagnose/site.h"
#include "runtime/runtime.h"

#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

enum { STACK_BYTES = 1 << 20, GUARD_BYTES = 64 << 10, OWN_FRAMES = 16, ATTEMPT_SECONDS = 2 };

#define TURN (200 * MILLISECOND)
#define TIME_TO_SPEAK (8 * SECOND)

static const int fatal_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};

static pid_t owner; /* a forked child is not the rank */
static void (*fortrans_handler)(int);

static struct {
    _Atomic pid_t thread;
    const siginfo_t *cause;
    ucontext_t *context;
    sigjmp_buf *escape;
    struct frame frames[OWN_FRAMES + BACKTRACE_DEPTH + 1];
    bool is_overflow;
    struct errand errand;
} crash;

static void handle(int number, siginfo_t *cause, void *context);

/* Only an overflow needs another stack, and one that the program has set up for its own handlers may be small. */
static void take_signal(int number)
{
    int flags = SA_SIGINFO | (number == SIGSEGV ? SA_ONSTACK : 0);

    sigaction(number, &(struct sigaction){.sa_sigaction = handle, .sa_flags = flags}, NULL);
}

/* ---- Steps that may crash or hang in their turn ---- */

/* timer_create would allocate. */
static void attempt(void (*step)(void))
{
    struct sigevent alarm = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGABRT, ._sigev_un._tid = crash.thread};
    sigset_t fatal, before;
    sigjmp_buf escape;
    int timer = -1;

    sigemptyset(&fatal);
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++) {
        take_signal(fatal_signals[i]);
        sigaddset(&fatal, fatal_signals[i]);
    }
    syscall(SYS_timer_create, CLOCK_MONOTONIC, &alarm, &timer);
    if (!sigsetjmp(escape, true)) {
        crash.escape = &escape;
        pthread_sigmask(SIG_UNBLOCK, &fatal, &before);
        syscall(SYS_timer_settime, timer, 0, &(struct itimerspec){.it_value.tv_sec = ATTEMPT_SECONDS}, NULL);
        step();
        syscall(SYS_timer_settime, timer, 0, &(struct itimerspec){0}, NULL);
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    }
    crash.escape = NULL;
    syscall(SYS_timer_delete, timer);
}

/* ---- What happened ---- */

static bool has_address(void)
{
    return crash.cause->si_code > 0 && crash.cause->si_code != SI_KERNEL &&
           (crash.cause->si_signo == SIGSEGV || crash.cause->si_signo == SIGBUS);
}

/* A call through a bad pointer leaves no code to unwind by, so it is taken back. Says whether there was one. */
static bool undo_wild_call(mcontext_t *machine)
{
#if defined(__x86_64__)
    if (machine->gregs[REG_RIP] != (greg_t)crash.cause->si_addr) return false;
    machine->gregs[REG_RIP] = *(greg_t *)machine->gregs[REG_RSP] - 1;
    machine->gregs[REG_RSP] += sizeof(greg_t);
    return true;
#elif defined(__aarch64__)
    if (machine->pc != (uintptr_t)crash.cause->si_addr) return false;
    machine->pc = machine->regs[30] - 4;
    return true;
#else
    return false;
#endif
}

static void walk_stack(void)
{
    if (has_address() && undo_wild_call(&crash.context->uc_mcontext))
        backtrace_add(&crash.errand.backtrace, "", (uintptr_t)crash.cause->si_addr);
    frames_walk(crash.frames, COUNT_OF(crash.frames));
}

/* The walk may have ended in a frame that was overwritten. */
static void read_frames(void)
{
    const struct frame *first = crash.frames, *limit = crash.frames + COUNT_OF(crash.frames), *end;
    uintptr_t address = (uintptr_t)crash.cause->si_addr;

    while (first < limit && first->sp && !first->is_interrupted) first++;
    for (end = first; end < limit && end->sp;) end++;
    if (first == end) return;
    crash.is_overflow = has_address() && address + GUARD_BYTES >= first->sp && address < first->cfa;
    site_trace(&crash.errand.backtrace, first, (int)(end - first));
}

/* Ranks leave a loop or a recursion at different instructions. */
static uint64_t likeness(void)
{
    const struct backtrace *backtrace = &crash.errand.backtrace;

    if (crash.is_overflow) return 0;
    return hash_add(
        backtrace_hash(backtrace, backtrace->depth && module_is_libc(backtrace_module(backtrace, 0)) && has_address()),
        crash.cause->si_signo);
}

static const char *advice(void)
{
    const struct backtrace *backtrace = &crash.errand.backtrace;
    int frame = 0;

    if (crash.is_overflow)
        return "\nThe stack has overflowed. Raise `ulimit -s`, put large arrays on the heap, or end the recursion.";
    while (frame < backtrace->depth && module_is_libc(backtrace_module(backtrace, frame))) frame++;
    if (has_address() && frame < backtrace->depth && module_is_wefts(backtrace_module(backtrace, frame)))
        return "\nThat is inside MPI. Check the buffers, counts, types and handles of this call and of pending ones.";
    return "";
}

static void list_addresses(struct errand *errand)
{
    size_t length = 0;

    *errand->text = 0;
    for (int i = 0; i < errand->backtrace.depth; i++)
        length +=
            snprintf(errand->text + length, sizeof errand->text - length, "\n  %s %.100s+0x%" PRIx64, i ? "from" : "in",
                     basename(backtrace_module(&errand->backtrace, i)), errand->backtrace.offsets[i]);
}

static void print_backtrace(void)
{
    struct errand *errand = &crash.errand;
    int number = crash.cause->si_signo;
    char detail[48] = "";

    errand->kind = ERRAND_DESCRIBE;
    errand->milliseconds = (int)((TIME_TO_SPEAK - SECOND) / MILLISECOND);
    if (!errand_run(errand)) list_addresses(errand);
    if (has_address())
        snprintf(detail, sizeof detail, " at address 0x%" PRIxPTR, (uintptr_t)crash.cause->si_addr);
    else if (crash.cause->si_code <= 0 && crash.cause->si_pid != owner)
        snprintf(detail, sizeof detail, ", which another process sent");
    log_message("crashed with SIG%s (%s)%s%s%s", sigabbrev_np(number), sigdescr_np(number), detail, errand->text,
                advice());
}

/* ---- Who says it ---- */

static void nap(int64_t nanoseconds)
{
    nanosleep(&(struct timespec){nanoseconds / SECOND, nanoseconds % SECOND}, NULL);
}

/* The name of an abstract socket is a lock for the whole host, which needs no file, and goes with its holder. Says
 * false only if another process has it. */
static bool take_name(uint64_t kind, int *descriptor)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};

    snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "weft.crash.%" PRIx32 ".%" PRIx64, job.id, kind);
    if (*descriptor < 0) *descriptor = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    return !bind(*descriptor, (struct sockaddr *)&name, sizeof name) || errno != EADDRINUSE;
}

/* The end of a rank ends the job, so the others wait for that of the one that speaks. */
static bool is_first_on_host(void)
{
    uint64_t kind = likeness();
    int descriptor = -1;

    if (take_name(kind, &descriptor)) return true;
    for (int64_t start = clock_now(); clock_now() - start < TIME_TO_SPEAK && !take_name(kind, &descriptor);)
        nap(20 * MILLISECOND);
    close(descriptor);
    return false;
}

/* Node 0 has the first turn, and each later turn has twice as many nodes. So few speak at once, whichever crash. */
static bool is_first_in_job(void)
{
    if (job.local_size == job.size) return true;

    int node = layout_node_of(&job.nodes, job.rank), turns = 32 - __builtin_clz(job.nodes.node_count - 1);
    if (node) nap((turns - __builtin_ctz(node)) * TURN);
    if (runtime_another_has_spoken()) {
        nap(TIME_TO_SPEAK / 2);
        return false;
    }
    attempt(runtime_take_floor);
    return true;
}

/* ---- The handler ---- */

static void raise_again(int number, siginfo_t *cause)
{
    signal(number, SIG_DFL);
    if (syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), number, cause)) raise(number);
}

static void report(siginfo_t *cause, ucontext_t *context)
{
    mcontext_t machine = context->uc_mcontext;

    crash.cause = cause;
    crash.context = context;
    attempt(walk_stack);
    context->uc_mcontext = machine;
    attempt(read_frames);

    if (!is_first_on_host() || !is_first_in_job()) return;
    if (fortrans_handler && !crash.is_overflow) /* of which it would list every call */
        fortrans_handler(cause->si_signo);
    else
        print_backtrace();
}

static void handle(int number, siginfo_t *cause, void *context)
{
    pid_t self = gettid(), first = 0;

    if (getpid() == owner) {
        if (atomic_compare_exchange_strong(&crash.thread, &first, self)) report(cause, context);
        if (first == self && crash.escape) siglongjmp(*crash.escape, 1);
        while (first && first != self) pause();
    }
    raise_again(number, cause);
}

/* ---- Setting up ---- */

static void provide_stack(void)
{
    stack_t stack;

    if (sigaltstack(NULL, &stack) || !(stack.ss_flags & SS_DISABLE)) return;

    char *memory = mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (memory != MAP_FAILED && !mprotect(memory + GUARD_BYTES, STACK_BYTES, PROT_READ | PROT_WRITE))
        sigaltstack(&(stack_t){.ss_sp = memory + GUARD_BYTES, .ss_size = STACK_BYTES}, NULL);
}

/* gfortran's runtime prints a backtrace of its own, but on every rank, and none when the stack has overflowed. */
static bool is_fortrans(void (*handler)(int))
{
    Dl_info module;

    return dladdr(handler, &module) && strstr(module.dli_fname, "/libgfortran");
}

void crashes_catch(void)
{
    if (owner) return;
    owner = getpid();
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++) {
        struct sigaction present;

        sigaction(fatal_signals[i], NULL, &present);
        if (present.sa_handler != SIG_DFL && !is_fortrans(present.sa_handler)) continue;
        if (present.sa_handler != SIG_DFL) fortrans_handler = present.sa_handler;
        take_signal(fatal_signals[i]);
        if (fatal_signals[i] == SIGSEGV) provide_stack();
    }
}
