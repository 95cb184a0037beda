/* Stands in for the collector: prints the stack that called it, as an address and a binary per line. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <stdio.h>

void probe(void)
{
    void *stack[16];
    int depth = backtrace(stack, 16);
    for (int i = 1; i < depth; i++) {
        Dl_info binary;
        struct link_map *map;
        if (dladdr1(stack[i], &binary, (void **)&map, RTLD_DL_LINKMAP))
            printf("%lu %s\n", (unsigned long)stack[i] - map->l_addr, binary.dli_fname);
    }
}
