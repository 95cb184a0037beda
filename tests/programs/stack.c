/* A barrier under four functions, with frames of several kinds. With "bare", its caller has no unwind data. */
#include <mpi.h>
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

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    if (argc > 1 && !strcmp(argv[1], "bare"))
        bare();
    else
        large(argc * 40); /* frame 4 */
    MPI_Finalize();
    return 0;
}
