// C++ habits: a template, an error handler that throws, and MPI_Finalize in a static destructor.
#include <mpi.h>

#include <stdexcept>
#include <vector>

struct Session {
    ~Session() { MPI_Finalize(); }
} session;

template <typename T> void swap_with(int peer, std::vector<T> &values)
{
    int bytes = values.size() * sizeof(T);
    MPI_Sendrecv_replace(values.data(), bytes, MPI_BYTE, peer, 0, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); // swap
}

static void raise_error(MPI_Comm *, int *, ...)
{
    throw std::runtime_error("MPI failed");
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(raise_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    try {
        MPI_Send(&rank, -1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD);
        return 3;
    } catch (const std::runtime_error &) {
    }
    std::vector<double> values(10, rank);
    swap_with(1 - rank, values);
    return values[9] == 1 - rank ? 0 : 4;
}
