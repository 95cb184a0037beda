void probe(void);
volatile int steps;

static inline __attribute__((always_inline)) void inner(void)
{
    probe(); /* in inner */
    steps++;
}

__attribute__((noinline)) void outer(void)
{
    inner(); /* in outer */
    steps++;
}

#ifndef LIBRARY
int main(void)
{
    outer(); /* in main */
    return 0;
}
#endif
