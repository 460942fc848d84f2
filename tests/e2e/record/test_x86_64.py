"""What only an x86-64 program can do. conftest.py leaves this file out on other processors."""

from support.recording import on_backends

# Calls open from a site that is diverted, and checks every register that a system call keeps.
REGISTERS = r"""
    int main(void) {
        for (int i = 0; i < 5000; i++) {
            const char *path = i % 2 ? "in" : "absent", *si = path;
            long ax, di = -100, dx = 0;
            register long r8 __asm__("r8") = 8, r9 __asm__("r9") = 9, r10 __asm__("r10") = 10;
            __asm__ volatile("mov $257, %%eax; syscall"
                             : "=a"(ax), "+D"(di), "+S"(si), "+d"(dx), "+r"(r8), "+r"(r9), "+r"(r10)
                             : : "rcx", "r11", "memory", "cc");
            if (di != -100 || si != path || dx || r8 != 8 || r9 != 9 || r10 != 10) return 1;
            if (i % 2 ? close(ax) : ax != -2) return 2;
        }
    }
"""

# Linux keeps the flags over a system call, and code that also runs on BSD relies on that.
FLAGS = r"""
    int main(void) {
        for (unsigned i = 0; i < 20; i++) {
            long ax;
            char carry;
            __asm__ volatile("cmp $10, %2; mov $2, %%eax; syscall; mov %%eax, %%edx; setc %1"
                             : "=&a"(ax), "=r"(carry) : "r"(i), "D"("absent"), "S"(0)
                             : "rcx", "rdx", "r11", "memory");
            if (carry != (i < 10)) return 1;
        }
    }
"""

# The site has no room for a jump, and a branch leads to the filler that follows it.
LIVE_FILLER = r"""
    __asm__(".text; .p2align 8; .fill 128, 1, 0x90;"
            "miss: mov %edx, %eax; syscall; ret; .fill 3, 1, 0x90; ret;"
            "seven: .nops 7; mov $7, %eax; ret; .fill 144, 1, 0xc3");
    long miss(const char *, int, int), seven(const char *, int, int);
    int main(void) {
        for (int i = 0; i < 20; i++)
            if (miss("absent", 0, 2) != -2 || seven("absent", 0, 2) != 7) return 1;
    }
"""


@on_backends()
def test_old_calls_with_no_environment(recorder):
    recorder.record("env", "-i", recorder.probes / "files", "old-calls")
    recorder.assert_only(
        [
            *["read in", "write made", "link made hard", "symlink made soft"],
            *["rename hard moved", "unlink moved"],
        ],
    )


@on_backends()
def test_32_bit_program(recorder):
    source = """
        .globl _start
        _start: mov $5, %eax; mov $in, %ebx; xor %ecx, %ecx; int $0x80   # open
                mov $38, %eax; mov $out, %ecx; int $0x80                 # rename
                mov $11, %eax; mov $true, %ebx; mov $argv, %ecx; xor %edx, %edx; int $0x80
        in: .asciz "in"; out: .asciz "out"; true: .asciz "/bin/true"
        argv: .long in, out, 0
        """
    recorder.record(recorder.compile(source, "-m32", "-nostdlib", "-static", suffix=".s"))
    recorder.assert_only(["read a", "read in", "rename in out"])
    assert recorder.rows("process")[1]["argv"] == ["in", "out"]


@on_backends("inline")
def test_registers_are_kept(recorder):
    recorder.record(recorder.compile(REGISTERS, "-O2", "-static", "-include", "unistd.h", name="p"))
    recorder.assert_counts({"read p": 1, "read in": 2500, "miss absent": 2500})


@on_backends("inline")
def test_flags_are_kept_for_code_that_reads_them(recorder):
    recorder.record(recorder.compile(FLAGS, "-O2", name="p"))
    recorder.assert_counts({"read p": 1, "miss absent": 20})


@on_backends("inline")
def test_filler_that_runs_is_not_taken_for_padding(recorder):
    recorder.record(recorder.compile(LIVE_FILLER, name="p"))
    recorder.assert_counts({"read p": 1, "miss absent": 20})
