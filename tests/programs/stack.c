/* A barrier under four functions, with frames of several kinds. With "bare", its caller has no unwind data;
 * with "odd", a rule that few compilers use; with "signal", it is in a handler. */
#include <mpi.h>
#include <signal.h>
#include <string.h>

volatile int sink;

__attribute__((noinline)) void innermost(void)
{
    MPI_Barrier(MPI_COMM_WORLD); /* frame 0 */
    sink++;
}

__attribute__((noinline)) void variable_size(int size)
{
    volatile char bytes[size];
    bytes[0] = 1;
    innermost(); /* frame 1 */
    sink += bytes[0];
}

__attribute__((noinline)) void realigned(int size)
{
    _Alignas(64) volatile char aligned[64];
    volatile char bytes[size];
    aligned[0] = bytes[0] = 1;
    variable_size(size); /* frame 2 */
    sink += aligned[0] + bytes[0];
}

__attribute__((noinline)) void large(int size)
{
    volatile char bytes[100000];
    bytes[0] = 1;
    realigned(size); /* frame 3 */
    sink += bytes[0];
}

void bare(void);
__asm__(".pushsection .text\n"
        "bare: push %rbp\n mov $1, %ebp\n call innermost\n pop %rbp\n ret\n"
        ".popsection");

void odd(void);
__asm__(".pushsection .text\n"
        "odd: .cfi_startproc\n push %rbx\n .cfi_def_cfa_offset 16\n .cfi_offset %rbx, -16\n"
        "mov %rsp, %rbx\n .cfi_def_cfa_register %rbx\n and $-64, %rsp\n call innermost\n"
        "mov %rbx, %rsp\n pop %rbx\n .cfi_def_cfa %rsp, 8\n ret\n .cfi_endproc\n"
        ".popsection");

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    if (argc > 1 && !strcmp(argv[1], "bare"))
        bare();
    else if (argc > 1 && !strcmp(argv[1], "odd"))
        odd(), sink++; /* above odd */
    else if (argc > 1 && !strcmp(argv[1], "signal"))
        signal(SIGURG, (void (*)(int))innermost), raise(SIGURG), sink++; /* above signal */
    else
        large(argc * 40); /* frame 4 */
    MPI_Finalize();
    return 0;
}
