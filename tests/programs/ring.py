"""Buffers and pickles around a ring, and calls that mpi4py emulates where the library lacks them."""
from mpi4py import MPI

world = MPI.COMM_WORLD
after, before = (world.rank + 1) % world.size, (world.rank - 1) % world.size
got = bytearray(100)
for _ in range(5):
    request = world.Isend(bytes([world.rank]) * 100, after, 1)
    status = MPI.Status()
    world.Recv(got, MPI.ANY_SOURCE, 1, status)
    request.Wait()
    assert (got[99], status.source, status.Get_count()) == (before, before, 100)

request = world.isend({"from": world.rank}, after, 2)
assert world.recv(source=before, tag=2) == {"from": before}
request.wait()

info = MPI.Info.Create()
info.Set("key", "value")
assert info.Get("key") == "value"
vector = MPI.INT.Create_vector(3, 2, 4)
assert (vector.size, vector.Get_envelope()[-1]) == (24, MPI.COMBINER_VECTOR)
vector.Free()
assert 0 <= -MPI.Wtime() + MPI.Wtime() < 1000
