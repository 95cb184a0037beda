/* Debian's MPICH polls UCX without ever giving up its core, which slows a job with more ranks than cores
 * a hundredfold. This stands in front of the polling function and yields whenever it found no work. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sched.h>

typedef unsigned progress_fn(void *worker);

unsigned ucp_worker_progress(void *worker)
{
    static progress_fn *poll_ucx;
    if (poll_ucx == 0)
        poll_ucx = (progress_fn *)dlsym(RTLD_NEXT, __func__);
    unsigned completed = poll_ucx(worker);
    if (completed == 0)
        sched_yield();
    return completed;
}
