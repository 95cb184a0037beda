/* Runs fortran.F90 once through each binding. Each line that names an MPI function calls it once. */
#include <mpi.h>

void with_header(void), with_module(void), with_f08(void);

int main(void)
{
    MPI_Init(0, 0);
    with_header();
    with_module();
    MPI_Barrier(MPI_COMM_WORLD);
    with_f08();
    MPI_Finalize();
    return 0;
}
