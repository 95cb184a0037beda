/* Linked into a program with -rdynamic, this makes the collector see each rank on a node of its own, whose
 * clocks are 5 ms ahead or behind and run 50 ppm fast or slow. RANKS_PER_NODE groups the ranks instead, and
 * NO_CYCLE_COUNTER makes the collector time its events with those clocks too. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#define SECOND 1000000000LL

static int node(void)
{
    const char *rank = getenv("PMI_RANK") ?: getenv("PMIX_RANK") ?: "0";
    return atoi(rank) / atoi(getenv("RANKS_PER_NODE") ?: "1");
}

int clock_gettime(clockid_t clock, struct timespec *time)
{
    static int (*real)(clockid_t, struct timespec *);
    static long long starts[2], sign;
    if (!real) {
        sign = node() % 2 ? -1 : 1;
        real = dlsym(RTLD_NEXT, __func__);
    }
    int result = real(clock, time);
    if (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC_RAW) {
        long long now = time->tv_sec * SECOND + time->tv_nsec, *start = &starts[clock == CLOCK_REALTIME];
        if (!*start)
            *start = now / SECOND * SECOND;
        now += sign * (5000000 + (now - *start) / 20000);
        *time = (struct timespec){now / SECOND, now % SECOND};
    }
    return result;
}

int gethostname(char *name, size_t size)
{
    Dl_info caller;
    struct utsname real;
    uname(&real);
    if (dladdr(__builtin_return_address(0), &caller) && strstr(caller.dli_fname, "libVT"))
        snprintf(name, size, "node%d", node());
    else
        snprintf(name, size, "%s", real.nodename);
    return 0;
}

/* Without the id of this boot, the collector tells clocks apart by the host's name. */
int open_file(const char *path, int flags, int mode) __asm__("open64");
int open_file(const char *path, int flags, int mode)
{
    if (strstr(path, "/boot_id") || (strstr(path, "/current_clocksource") && getenv("NO_CYCLE_COUNTER")))
        return errno = ENOENT, -1;
    return syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}
