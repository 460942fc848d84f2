"""What only an aarch64 program can do. conftest.py leaves this file out on other processors."""

from support.harness import needs
from support.recording import on_backends

# Opens with a pattern in every register, from a page that allows jumps only to landing pads. Given
# an argument, it also puts a trap on each instruction of the stub in turn. That is a signal at that
# very place, where an emulator would deliver one only at a branch.
REGISTERS = r"""
    #include <fcntl.h>
    #include <signal.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    #include <sys/mman.h>
    #include <ucontext.h>
    #include <unistd.h>
    #define EACH(n) ".irp n, " n ", 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30\n"
    #define LOW "1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18"
    __asm__(".text; .globl call, call_end; .balign 65536; .skip 128\n"
            "call: hint 34; sub sp, sp, #256; str x0, [sp]\n"
            EACH("18") "str x\\n, [sp, #8 * \\n]\n .endr\n"
            "ldp x1, x2, [x0, #248]; msr nzcv, x1; stur x2, [sp, #-8]\n"
            EACH(LOW) "ldr x\\n, [x0, #8 * \\n]\n .endr\n"
            "ldr x0, [x0]; mov x8, #56; svc #0; sub sp, sp, #272\n"
            EACH("0, " LOW) "str x\\n, [sp, #8 * \\n]\n .endr\n"
            "mrs x1, nzcv; ldr x2, [sp, #264]; stp x1, x2, [sp, #248]; ldr x0, [sp, #272]\n"
            ".irp n, 0, " LOW ", 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32\n"
            "ldr x1, [sp, #8 * \\n]; str x1, [x0, #8 * \\n]\n .endr\n add sp, sp, #272\n"
            EACH("18") "ldr x\\n, [sp, #8 * \\n]\n .endr\n"
            "add sp, sp, #256; ret\n call_end: .balign 65536");
    void call(long *), call_end(void);
    static int opens, traps;
    static unsigned *planted, original;
    static void poke(unsigned value) {
        *planted = value;
        __builtin___clear_cache(planted, planted + 1);
    }
    static void trapped(int signal, siginfo_t *info, void *context) {
        char *pc = (char *)((ucontext_t *)context)->uc_mcontext.pc;
        if (pc < (char *)call || pc >= (char *)call_end)
            _exit(dprintf(2, "a trap at %p was seen at %p\n", planted, pc));
        poke(original);
        traps++;
    }
    static void check(const char *path) {
        long before[33], after[33];
        for (int i = 0; i < 33; i++) before[i] = 0x0101010101010101 * (i + 1);
        before[0] = AT_FDCWD, before[1] = (long)path, before[2] = O_RDONLY, before[8] = 56;
        before[31] = (long)(opens++ % 16) << 28;
        memcpy(after, before, sizeof after);
        call(after);
        if (memcmp(before + 1, after + 1, 32 * 8)) _exit(1);
        if (*path == 'i' ? syscall(57, after[0]) : after[0] != -2) _exit(2);
    }
    int main(int argc, char **argv) {
        mprotect((char *)call - 128, 65536, PROT_READ | PROT_EXEC | 0x10 /* PROT_BTI */);
        for (int i = 0; i < 500; i++) check("in"), check("absent");
        if (argc == 1) return 0;

        static char stack[1 << 17], line[512];
        sigaltstack(&(stack_t){stack, 0, sizeof stack}, 0);
        sigaction(SIGILL, &(struct sigaction){.sa_sigaction = trapped,
                                              .sa_flags = SA_SIGINFO | SA_ONSTACK}, 0);
        unsigned *stub = 0, *code_end = 0, *end = 0;
        for (FILE *maps = fopen("/proc/self/maps", "r"); fgets(line, sizeof line, maps);)
            if (strstr(line, " r-xp ") && !strpbrk(line, "/[")) stub = (void *)strtoul(line, 0, 16);
        mprotect(stub, 8192, PROT_READ | PROT_WRITE | PROT_EXEC);
        /* Tables follow the last return, and each trampoline ends with an address. */
        for (unsigned *at = stub; at < stub + 2048; at++)
            if (*at == 0xd65f03c0) code_end = at + 1;
        for (planted = stub + 15; planted < stub + 2047; planted++) {
            if (planted[1] == 0xa9bd47f0) end = planted + 9;
            if (planted >= code_end && planted >= end) continue;
            original = *planted;
            poke(0), check("in"), poke(0), check("absent"), poke(original);
        }
        printf("%d %d\n", opens / 2, traps);
    }
"""

# The function begins with its call, just after a constant that looks like an instruction.
CONSTANT = r"""
    __asm__(".text; .fill 32, 4, 0xd503201f;"
            "miss: mov x8, #56; b 2f; seven: ldr w0, 1f; ret; 1: mov x0, #7; 2: svc #0; ret;"
            ".fill 40, 4, 0xd503201f");
    long miss(int, const char *, int);
    unsigned seven(void);
    int main(void) {
        for (int i = 0; i < 20; i++)
            if (miss(-100, "absent", 0) != -2 || seven() != 0xd28000e0) return 1;
    }
"""

# Its code is further from the stub than a branch can reach.
FAR = r"""
    int main(void) {
        for (int i = 0; i < 500; i++) {
            register long x0 __asm__("x0") = -100, x1 __asm__("x1") = (long)"absent",
                x2 __asm__("x2") = 0;
            __asm__ volatile("mov x8, #56; svc #0" : "+r"(x0) : "r"(x1), "r"(x2) : "x8", "memory");
            if (x0 != -2) return 1;
        }
    }
"""


@on_backends("inline")
def test_registers_flags_and_the_word_below_the_stack_are_kept(recorder):
    recorder.record(recorder.compile(REGISTERS, "-static", name="p"))
    recorder.assert_counts({"read p": 1, "read in": 500, "miss absent": 500})
    assert recorder.build_row()["slow_opens"] == 0


@on_backends("inline")
def test_a_signal_at_each_instruction_of_the_stub(recorder):
    result = recorder.record(recorder.compile(REGISTERS, "-static", name="p"), "trap")
    opens, traps = map(int, result.stdout.split())
    assert traps > 400
    recorder.assert_counts({"read p": 1, "read in": opens, "miss absent": opens})


@on_backends("inline")
def test_a_constant_is_not_taken_for_code(recorder):
    recorder.record(recorder.compile(CONSTANT, name="p"))
    recorder.assert_counts({"read p": 1, "miss absent": 20})


@on_backends("inline")
def test_a_site_far_from_the_stub(recorder):
    recorder.record(recorder.compile(FAR, "-no-pie", name="p"))
    recorder.assert_counts({"read p": 1, "miss absent": 500})
    assert recorder.build_row()["slow_opens"] == 1  # at which a page is mapped beside it


@on_backends()
@needs("clang", "ld.lld")
def test_32_bit_program(recorder):
    source = """
        .globl _start
        _start: mov r7, #5; ldr r0, =in; mov r1, #0; svc #0                 @ open
                mov r7, #38; ldr r0, =in; ldr r1, =out; svc #0              @ rename
                mov r7, #11; ldr r0, =true; ldr r1, =argv; mov r2, #0; svc #0
        argv: .long in, out, 0
        in: .asciz "in"; out: .asciz "out"; true: .asciz "/bin/true"
        .balign 4
        """
    flags = ["--target=armv7-linux-gnueabi", "-nostdlib", "-static", "-fuse-ld=lld"]
    flags += ["-Wl,-z,max-page-size=65536"]
    recorder.record(recorder.compile(source, *flags, compiler="clang", suffix=".s"))
    recorder.assert_only(["read a", "read in", "rename in out"])
    assert recorder.rows("process")[1]["argv"] == ["in", "out"]
