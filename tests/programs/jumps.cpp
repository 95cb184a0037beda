// Instrumented functions that are left by exceptions and longjmp, and called where nothing may be recorded.
#define OMPI_SKIP_MPICXX
#include <csetjmp>
#include <csignal>
#include <mpi.h>
#include <pthread.h>
#include <unistd.h>

#define SEPARATE __attribute__((noinline))

static std::jmp_buf back;
static volatile int calls;

static void inlined() { calls = calls + 1; }

namespace solver {
SEPARATE void thrower(int depth) {
    if (depth == 0) throw 1;
    thrower(depth - 1);
}
}

extern "C" {
SEPARATE static void jumper(int depth) {
    if (depth == 0) std::longjmp(back, 1);
    jumper(depth - 1);
}

SEPARATE static void large() {
    volatile char room[4096];
    room[0] = 1;
    inlined();
}

SEPARATE static void catches() {
    for (int i = 0; i < 2; i++) try {
            solver::thrower(2);
        } catch (int) {
        }
    large();
}

SEPARATE static void jumps() {
    if (!setjmp(back)) jumper(1);
    MPI_Barrier(MPI_COMM_WORLD);
    if (!setjmp(back)) jumper(1);
    large();
    if (!setjmp(back)) jumper(0);
}

SEPARATE static void handler(int) { large(); }

SEPARATE static void *outlasting(void *started) {
    pthread_barrier_wait(static_cast<pthread_barrier_t *>(started));
    for (;;) pause();
}

SEPARATE static void *quitting(void *) { pthread_exit(nullptr); }

SEPARATE static void start() {
    large();
    if (!setjmp(back)) jumper(1);
    MPI_Init(nullptr, nullptr);
}
}

int main() {
    start();
    catches();
    jumps();
    std::signal(SIGUSR1, handler);
    std::raise(SIGUSR1);
    std::signal(SIGABRT, handler);
    std::raise(SIGABRT);
    static pthread_barrier_t started;
    pthread_t thread;
    pthread_create(&thread, nullptr, quitting, nullptr);
    pthread_join(thread, nullptr);
    pthread_barrier_init(&started, nullptr, 2);
    pthread_create(&thread, nullptr, outlasting, &started);
    pthread_barrier_wait(&started);
    MPI_Finalize();
    large();
    return calls != 6;
}
