/*
 * Linked into a build for coverage, with --wrap=_exit. The tracer and other forks leave by _exit(),
 * which would lose their counters.
 */
void dump_counters(void) __asm__("__gcov_dump");
void real_exit(int status) __asm__("__real__exit");
void wrapped_exit(int status) __asm__("__wrap__exit");

void wrapped_exit(int status)
{
    dump_counters();
    real_exit(status);
}
