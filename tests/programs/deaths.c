/* Rank 0 calls MPI_Comm_size 1000 times, and then takes the steps that it is given. Other ranks wait for it.
 * Steps before "init" are taken before MPI_Init.
 * usage: deaths [STEP...] init [STEP...] */
#define _GNU_SOURCE
#include <mpi.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile int heap_is_locked, disk_hangs, is_crashing, holds_destructor, is_in_destructor;
static pthread_barrier_t together;
static char *page;
static sigjmp_buf safe_place;

static void say(const char *text)
{
    syscall(SYS_write, 1, text, strlen(text));
}

static void hang_if(int condition)
{
    while (condition)
        pause();
}

void *__libc_malloc(size_t), *__libc_realloc(void *, size_t), *__libc_calloc(size_t, size_t), __libc_free(void *);
void *malloc(size_t size) { return hang_if(heap_is_locked), __libc_malloc(size); }
void *calloc(size_t count, size_t size) { return hang_if(heap_is_locked), __libc_calloc(count, size); }
void *realloc(void *old, size_t size) { return hang_if(heap_is_locked), __libc_realloc(old, size); }
void free(void *old) { hang_if(heap_is_locked), __libc_free(old); }
ssize_t write(int file, const void *bytes, size_t count) { return hang_if(disk_hangs), syscall(SYS_write, file, bytes, count); }

static void returns(int signal) { say("handled\n"); }
static void exits(int signal) { say("handled\n"), _exit(9); }
static void jumps(int signal) { say("handled\n"), siglongjmp(safe_place, 1); }
static void gives_up(int number) { say("handled\n"), signal(number, SIG_DFL), raise(number); }

static void repairs(int signal, siginfo_t *info, void *context)
{
    say(info->si_addr == page && info->si_code == SEGV_ACCERR ? "repaired\n" : "wrong details\n");
    mprotect(page, 1, PROT_WRITE);
}

static void handle(int signal, void *handler, int flags)
{
    sigaction(signal, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
}

static int recurse(volatile char *above)
{
    volatile char frame[1000] = {*above};
    return recurse(frame) + frame[1];
}

static void describe(int signal)
{
    struct sigaction action;
    sigaction(signal, NULL, &action);
    void *handler = action.sa_handler;
    printf("%d: %s, flags %x\n", signal, handler == SIG_DFL ? "default" : handler == returns ? "ours" : "another's",
           action.sa_flags & (SA_SIGINFO | SA_ONSTACK | SA_RESETHAND | SA_RESTART | SA_NODEFER));
}

static void abort_on_error(MPI_Comm *comm, int *code, ...)
{
    MPI_Abort(*comm, 7);
}

static void *crash(void *unused)
{
    is_crashing = 1;
    *(volatile char *)page = 1;
    return unused;
}

__attribute__((destructor)) static void destructor(void)
{
    is_in_destructor = 1;
    hang_if(holds_destructor);
}

static void *exit_beside_destructor(void *unused)
{
    while (!is_in_destructor) usleep(1000);
    exit(8);
}

static void *exit_together(void *unused)
{
    pthread_barrier_wait(&together);
    exit(7);
}

static void take(const char *step)
{
#define ON(name) else if (!strcmp(step, name))
    static char own_stack[1 << 16];
    if (sigsetjmp(safe_place, 1))
        say("recovered\n");
    ON("segv") *(volatile char *)page = 1;
    ON("segv-on-thread") {
        pthread_create(&(pthread_t){0}, NULL, crash, NULL);
        while (!is_crashing) usleep(1000);
        usleep(300000);
    }
    ON("overflow") recurse("");
    ON("abort") abort();
    ON("term") kill(getpid(), SIGTERM), sleep(100);
    ON("raise") raise(SIGTERM);
    ON("real-time") raise(SIGRTMIN + 3);
    ON("linger") sleep(4);
    ON("kill") raise(SIGKILL);
    ON("exit") exit(7);
    ON("exit-twice") holds_destructor = 1, pthread_create(&(pthread_t){0}, NULL, exit_beside_destructor, NULL), exit(7);
    ON("exit-together") {
        pthread_barrier_init(&together, NULL, 40);
        for (int i = 1; i < 40; i++) pthread_create(&(pthread_t){0}, NULL, exit_together, NULL);
        exit_together(NULL);
    }
    ON("execl") execl("/bin/sh", "sh", "-c", "echo $*; exit 7", "0", "1", "2", "3", "4", "5", "6", NULL);
    ON("execvp") execvp("sh", (char *[]){"sh", "-c", "exit 7", NULL});
    ON("exec-fails") printf("%d %m\n", execv("/missing", (char *[]){"missing", NULL}));
    /* The pause lets the other rank reach its barrier. */
    ON("bad-rank") usleep(200000), MPI_Send(NULL, 0, MPI_INT, 99, 0, MPI_COMM_WORLD);
    ON("_exit") _exit(7);
    ON("quick_exit") quick_exit(7);
    ON("MPI_Abort") MPI_Abort(MPI_COMM_WORLD, 7);
    ON("handler-aborts") {
        MPI_Errhandler handler;
        MPI_Comm_create_errhandler(abort_on_error, &handler);
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
        MPI_Comm_call_errhandler(MPI_COMM_WORLD, MPI_ERR_OTHER);
    }
    ON("wait") say("waiting\n"), sleep(1000);
    ON("lock-heap") heap_is_locked = 1;
    ON("hang-disk") disk_hangs = 1;
    ON("allow-core") setrlimit(RLIMIT_CORE, &(struct rlimit){1 << 20, 1 << 20});
    ON("segv-default") signal(SIGSEGV, SIG_DFL);
    ON("segv-returns") handle(SIGSEGV, returns, 0);
    ON("segv-once") handle(SIGSEGV, returns, SA_RESETHAND);
    ON("segv-repairs") handle(SIGSEGV, repairs, SA_SIGINFO);
    ON("segv-jumps") handle(SIGSEGV, jumps, 0);
    ON("segv-gives-up") signal(SIGSEGV, gives_up);
    ON("segv-exits-on-own-stack")
    {
        sigaltstack(&(stack_t){.ss_sp = own_stack, .ss_size = sizeof own_stack}, NULL);
        handle(SIGSEGV, exits, SA_ONSTACK);
    }
    ON("abort-returns") signal(SIGABRT, returns);
    ON("term-ignored") signal(SIGTERM, SIG_IGN);
    ON("term-returns") signal(SIGTERM, returns);
    ON("term-once") __sysv_signal(SIGTERM, returns);
    ON("term-exits") signal(SIGTERM, exits);
    ON("term-gives-up") signal(SIGTERM, gives_up);
    ON("describe") describe(SIGSEGV), describe(SIGTERM), describe(SIGUSR2), fflush(stdout);
    ON("child")
    {
        int status;
        if (vfork() == 0)
            signal(SIGSEGV, exits), _exit(0);
        wait(&status);
        if (fork() == 0)
            raise(SIGUSR2), _exit(0);
        wait(&status), printf("child %d\n", status), fflush(stdout);
    }
    else say("unknown step\n"), _exit(99);
}

int main(int argc, char **argv)
{
    int rank, size;
    FILE *filter = fopen("/proc/self/coredump_filter", "w");
    fputs("0", filter), fclose(filter);
    page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    while (strcmp(*++argv, "init"))
        take(*argv);
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int call = 0; rank == 0 && call < 1000; call++)
        MPI_Comm_size(MPI_COMM_WORLD, &size);
    while (rank == 0 && *++argv)
        take(*argv);
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
