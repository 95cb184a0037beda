/* Prints which functions it finds by weak references and by dlsym, before and after MPI_Init. It needs no MPI. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

__attribute__((weak)) int MPI_Init(void *, void *), MPI_Finalize(void), MPI_Send_c(), MPI_Buffer_flush(void);

static void look(void)
{
    printf("%d %d %d\n", !!MPI_Init, !!MPI_Send_c, !!MPI_Buffer_flush);
    if (MPI_Init)
        printf("%d %d\n", !!dlsym(RTLD_DEFAULT, "MPI_Send_c"), !!dlsym(RTLD_DEFAULT, "PMPI_Buffer_flush"));
}

int main(void)
{
    look();
    if (MPI_Init) {
        MPI_Init(0, 0);
        look();
        MPI_Finalize();
    }
    return 0;
}
