/*
 * Holds known amounts of memory at known times. Its arguments are steps, done in order:
 *
 *     +N  takes N MB          -   frees the last block          wN  waits N ms
 *     fN  forks N children, which do the remaining steps while the parent waits for them
 *     vN  shares its memory with a child for N ms, as vfork does
 */
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static int pause_for(void *ms)
{
    return usleep((useconds_t)(*(long *)ms * 1000));
}

/* Returns in each child. */
static void fork_children(long count)
{
    while (count--)
        if (fork() == 0)
            return;
    while (wait(NULL) > 0)
        continue;
    exit(0);
}

int main(int argc, char **argv)
{
    static _Alignas(16) char stack[1 << 16];
    void *block = NULL;
    size_t size = 0;
    for (int i = 1; i < argc; i++) {
        long number = strtol(argv[i] + 1, NULL, 10);
        if (*argv[i] == '+') {
            size = (size_t)number * 1000000;
            block = mmap(NULL, size, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
        } else if (*argv[i] == '-') {
            munmap(block, size);
        } else if (*argv[i] == 'w') {
            pause_for(&number);
        } else if (*argv[i] == 'f') {
            fork_children(number);
        } else if (*argv[i] == 'v') {
            waitpid(
                clone(pause_for, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, &number),
                NULL, 0);
        }
    }
    return block == MAP_FAILED;
}
