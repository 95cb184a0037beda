// Calls MPI through the C++ bindings, which are inline functions in its headers.
#include <mpi.h>

int main(int argc, char **argv)
{
    MPI::Init(argc, argv);
    MPI::COMM_WORLD.Barrier(); // the barrier
    MPI::Finalize();
    return 0;
}
