#include "recorder/backends/inline/stubs.h"

#include "recorder/sys/procfs.h"
#include "recorder/sys/tracee_memory.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <unistd.h>

#define BOOT_SIZE ((uintptr_t)arch_fast_path.boot_code_end - (uintptr_t)arch_fast_path.boot_code)

enum {
    STUB_SIZE = STUB_CODE_SIZE + STUB_DATA_SIZE,
    PAGES_BELOW_VDSO = 16, /* its data lies there */
    WITHIN_REACH = 1 << 30,
};

/*
 * Code is needed to map code. It goes in the unused end of the vDSO, which every program has and
 * none ever runs, so that nothing has to be put back. Returns its offset there, or 0.
 */
static uint64_t boot_offset(void)
{
    const Elf64_Ehdr *vdso = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!vdso)
        return 0;
    uint64_t used = vdso->e_shoff + (uint64_t)vdso->e_shnum * vdso->e_shentsize;
    return -used % PAGE >= BOOT_SIZE ? used + -used % PAGE - BOOT_SIZE : 0;
}

bool stubs_can_start(void)
{
    return boot_offset();
}

/* Just below the file that runs first, where the loader will also put the C library. */
static uint64_t choose_address(const struct initial_stack *stack)
{
    uint64_t loader = initial_stack_auxiliary(stack, AT_BASE);
    uint64_t first = loader ? loader : initial_stack_auxiliary(stack, AT_PHDR) / PAGE * PAGE;
    uint64_t vdso = initial_stack_auxiliary(stack, AT_SYSINFO_EHDR);
    first = first < LOWEST_WITH_ROOM ? vdso : first;
    bool are_neighbours = MAX(first, vdso) - MIN(first, vdso) < WITHIN_REACH;
    uint64_t end = are_neighbours ? MIN(first, vdso) - PAGES_BELOW_VDSO * PAGE : first;
    return (end - STUB_SIZE) / PAGE * PAGE;
}

/* The stub's memory does not exist yet, so what is meant for it goes into its image. */
static void move_into_image(GArray *patches, uint64_t address, uint8_t *image)
{
    for (unsigned i = patches->len; i-- > 0;) {
        const struct code_patch *patch = &g_array_index(patches, struct code_patch, i);
        if (patch->address - address < STUB_USED_SIZE) {
            memcpy(image + (patch->address - address), patch->bytes, patch->size);
            g_array_remove_index(patches, i);
        }
    }
}

struct stub *stub_install(struct task *task, const struct initial_stack *stack,
                          struct stub_settings settings, struct program *program, struct log *log)
{
    uint64_t vdso = initial_stack_auxiliary(stack, AT_SYSINFO_EHDR),
             address = choose_address(stack);
    if (!vdso || initial_stack_auxiliary(stack, AT_SECURE))
        return NULL;
    struct arch_regs regs = stack->regs;
    settings.entry = *arch_instruction_pointer(&regs);
    settings.end = address + STUB_SIZE;
    settings.log_id = log->id;
    uint8_t image[STUB_USED_SIZE] = {0};
    size_t size = (size_t)(arch_fast_path.image_end - arch_fast_path.image);
    memcpy(image, arch_fast_path.image, size);
    memcpy(image, &settings, sizeof settings);

    struct stub stub = {
        {program, address, settings.entry, {address + size, address + STUB_USED_SIZE}},
        log,
        task->thread_group->pid,
        .at_exec = regs};
    g_autoptr(GArray) patches = g_array_new(FALSE, FALSE, sizeof(struct code_patch));
    sites_plan_first(&stub.sites, task->tid, patches);
    move_into_image(patches, address, image);

    size = stub.sites.near.next - address;
    struct stub_boot boot = {address, *arch_stack_pointer(&regs) - size, size,
                             vdso + boot_offset()};
    struct code_patch code = {boot.code, BOOT_SIZE};
    g_assert(code.size <= sizeof code.bytes);
    memcpy(code.bytes, arch_fast_path.boot_code, code.size);
    arch_fast_path.boot(&regs, &boot);
    stub.boot_end = code.address + code.size;
    g_array_prepend_val(patches, code);
    if (tracee_write(task->tid, boot.image, image, size) && patches_write(patches, task->tid) &&
        arch_set_regs(task->tid, &regs))
        return stub_copy(&stub);
    sites_restore(&stub.sites, task->tid);
    return NULL;
}

void stub_uninstall(struct stub *stub, pid_t tid)
{
    sites_restore(&stub->sites, tid);
    arch_set_regs(tid, &stub->at_exec);
    arch_skip_call(tid, 0);
}

struct stub *stub_copy(const struct stub *stub)
{
    g_rc_box_acquire(stub->sites.program);
    stub->log->users++;
    struct stub *copy = g_memdup2(stub, sizeof *stub);
    copy->memory = -1;
    return copy;
}

void stub_free(struct stub *stub)
{
    g_rc_box_release(stub->sites.program);
    stub->log->users--;
    if (stub->memory >= 0)
        close(stub->memory);
    g_free(stub);
}

/* The program may have mapped something of its own there, which must not be written to. */
static bool is_in_place(const struct stub *stub, pid_t tid)
{
    struct stub_data data;
    return tracee_read(tid, stub->sites.stub + STUB_CODE_SIZE, &data, sizeof data) &&
           data.pid == stub->pid;
}

bool stub_set_state(struct stub *stub, pid_t tid, enum stub_state state)
{
    stub->state = state;
    return is_in_place(stub, tid) &&
           tracee_write(tid, stub->sites.stub + STUB_CODE_SIZE + DATA_STATE, &(uint8_t){state}, 1);
}

void stub_keep_readable(struct stub *stub, pid_t tid)
{
    if (stub->memory < 0)
        stub->memory = open(proc_path(tid, "mem").text, O_RDONLY | O_CLOEXEC);
}

/* While the stub starts up, it uses a frame without taking it. */
bool stub_read_frame(struct stopped_thread thread, uint64_t address, struct stub_frame *frame)
{
    return tracee_read_hidden(thread, address, frame, sizeof *frame) && frame->busy;
}

void stub_free_frame(pid_t tid, uint64_t frame)
{
    tracee_write(tid, frame, &(uint64_t){0}, offsetof(struct stub_frame, result));
}

void stub_free_abandoned_frames(struct stub *stub, const struct tracer *tracer,
                                const struct task *task)
{
    uint64_t start = stub->sites.stub + STUB_CODE_SIZE;
    union {
        struct stub_data data;
        struct stub_frame frame;
        char bytes[STUB_FRAME_SIZE];
    } slots[STUB_DATA_SIZE / STUB_FRAME_SIZE];
    stub->abandoned = 0;
    if (!tracee_read(task->tid, start, slots, sizeof slots) || slots[0].data.pid != stub->pid)
        return;
    for (size_t i = 1; i < G_N_ELEMENTS(slots); i++) {
        const struct task *holder = task_find(tracer, slots[i].frame.exec_tid);
        if (slots[i].frame.exec_tid &&
            !(holder && holder->thread_group->address_space == task->thread_group->address_space))
            stub_free_frame(task->tid, start + i * STUB_FRAME_SIZE);
    }
}
