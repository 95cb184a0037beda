! Runs on 2 ranks. Each line that names an MPI procedure calls it once on each, and nothing else may be recorded.
! -DHEADER, -DMODULE or -DF08 chooses the binding. With -DPART=name it is a subroutine of mixed.c.
#ifdef F08
#define HANDLE(kind) type(kind)
#else
#define HANDLE(kind) integer
#endif

#ifdef PART
subroutine PART() bind(c)
#else
program ring
#endif
#if defined F08
  use mpi_f08
#elif defined MODULE
  use mpi
#endif
  implicit none
#ifdef HEADER
  include 'mpif.h'
#endif
  integer :: rank, ranks, other, e, coordinates(1), counts(2), offsets(2)
  integer, volatile :: out(8), in(8)
  integer(MPI_ADDRESS_KIND) :: address(1), limit
  logical :: found
  double precision :: start, now
  HANDLE(MPI_Request) :: requests(2)
  HANDLE(MPI_Datatype) :: absolute
  HANDLE(MPI_Comm) :: line
  HANDLE(MPI_File) :: file
  ! Without this, gfortran 12 notes the last line of the file for some calls with intent(out) arguments.
  save

#ifndef PART
  call MPI_Init(e)
#endif
  start = MPI_Wtime()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, e)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, e)
  call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, limit, found, e)
  if (.not. found .or. limit < 32767) stop 2
  other = 1 - rank
  out = rank + 1

  call MPI_Isend(out, 3, MPI_INTEGER, other, 1, MPI_COMM_WORLD, requests(1), e)
  call MPI_Recv(in, 8, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE, e)
  call MPI_Wait(requests(1), MPI_STATUS_IGNORE, e)
  if (in(3) /= other + 1) stop 3

  call MPI_Get_address(out, address(1), e)
  call MPI_Type_create_hindexed(1, [5], address, MPI_INTEGER, absolute, e)
  call MPI_Type_commit(absolute, e)
  call MPI_Irecv(in, 8, MPI_INTEGER, other, 2, MPI_COMM_WORLD, requests(1), e)
  call MPI_Issend(MPI_BOTTOM, 1, absolute, other, 2, MPI_COMM_WORLD, requests(2), e)
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, e)
  call MPI_Type_free(absolute, e)
  if (in(5) /= other + 1) stop 4

  ! For an array section a binding may build a datatype, and for these it may ask about the communicator.
  call MPI_Sendrecv_replace(in(1:8:2), 4, MPI_INTEGER, other, 3, other, 3, MPI_COMM_WORLD, MPI_STATUS_IGNORE, e)
  if (in(1) /= rank + 1 .or. in(2) /= other + 1) stop 5
  counts = 1
  offsets = [0, 1]
  call MPI_Gatherv(out, 1, MPI_INTEGER, in, counts, offsets, MPI_INTEGER, 0, MPI_COMM_WORLD, e)
  call MPI_Alltoallv(out, counts, offsets, MPI_INTEGER, in, counts, offsets, MPI_INTEGER, MPI_COMM_WORLD, e)
  call MPI_Cart_create(MPI_COMM_WORLD, 1, [2], [.false.], .false., line, e)
  coordinates = 1
  call MPI_Cart_rank(line, coordinates, other, e)
  call MPI_Comm_free(line, e)

  call MPI_Allreduce(MPI_IN_PLACE, out, 8, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, e)
  if (any(out /= 3)) stop 6

  call MPI_File_open(MPI_COMM_WORLD, 'data', MPI_MODE_CREATE + MPI_MODE_WRONLY, MPI_INFO_NULL, file, e)
  call MPI_File_write_all(file, out, 8, MPI_INTEGER, MPI_STATUS_IGNORE, e)
  call MPI_File_close(file, e)
  call MPI_Barrier(MPI_COMM_WORLD, e)
  now = MPI_Wtime()
  if (now < start .or. now > start + 1000) stop 7
#ifndef PART
  call MPI_Finalize(e)
#endif
end
