/* A stand-in for a launcher: prints each signal that it gets, and exits with 7 after SIGTERM.
 * With an argument it leaves its process group first, and so the reach of the terminal. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    sigset_t all, inherited;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &inherited);
    if (argc > 1)
        setpgid(0, 0);
    setbuf(stdout, NULL);
    puts(sigismember(&inherited, SIGTERM) ? "started with SIGTERM blocked" : "ready");
    for (int signal = 0; signal != SIGTERM;) {
        sigwait(&all, &signal);
        printf("got %d\n", signal);
    }
    return 7;
}
