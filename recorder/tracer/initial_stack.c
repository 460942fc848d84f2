#include "recorder/tracer/initial_stack.h"

#include "recorder/sys/tracee_memory.h"

#include <elf.h>
#include <seccomp.h>

enum {
    WORD = sizeof(uint64_t),
    STACK_ALIGNMENT = 16,
    USUAL_SIZE = 32 << 10,
    MAX_SIZE = 8 << 20, /* the kernel refuses more than 6 MB of arguments */
};

char **texts_to_strv(struct texts texts)
{
    g_autoptr(GStrvBuilder) strv = g_strv_builder_new();
    FOR_TEXTS (text, texts)
        g_strv_builder_add(strv, text);
    return g_strv_builder_end(strv);
}

uint64_t initial_stack_auxiliary(const struct initial_stack *stack, uint64_t type)
{
    const char *end = stack->bytes->str + stack->bytes->len;
    for (const uint64_t *pair = stack->auxiliary; (const char *)(pair + 2) <= end && *pair;
         pair += 2) {
        if (pair[0] == type)
            return pair[1];
    }
    return 0;
}

/* Nothing readable lies just above a stack, so a short read has found its top. */
static void read_to_top(pid_t tid, uint64_t address, GString *bytes)
{
    g_string_truncate(bytes, 0);
    for (size_t size = USUAL_SIZE, held = 0; held == bytes->len && size <= MAX_SIZE; size *= 2) {
        g_string_set_size(bytes, size);
        g_string_truncate(
            bytes, held + tracee_read_some(tid, address + held, bytes->str + held, size - held));
        held = size;
    }
}

bool initial_stack_read(struct initial_stack *stack)
{
    if (!arch_get_regs(stack->tid, &stack->regs) || stack->regs.abi != seccomp_arch_native())
        return false;
    uint64_t address = *arch_stack_pointer(&stack->regs);
    read_to_top(stack->tid, address, stack->bytes);
    const char *bytes = stack->bytes->str;
    const uint64_t *words = (const uint64_t *)bytes;
    size_t count = stack->bytes->len / WORD;
    if (count < 3 || words[0] >= count - 3)
        return false;
    size_t variables = words[0] + 2, end = variables;
    while (end < count - 1 && words[end])
        end++;
    stack->auxiliary = words + end + 1;
    uint64_t top = initial_stack_auxiliary(stack, AT_EXECFN) - address; /* the last text */
    uint64_t middle = words[variables] ? words[variables] - address : top;
    uint64_t bottom = words[0] ? words[1] - address : middle;
    if (bottom > middle || middle > top || top > stack->bytes->len)
        return false;
    stack->arguments = (struct texts){bytes + bottom, bytes + middle};
    stack->environment = (struct texts){bytes + middle, bytes + top};
    return true;
}

/* Unlike tracee_write(), this makes the stack grow, as it must below very many arguments. */
static bool write_stack(pid_t tid, uint64_t address, const void *data, size_t size)
{
    return tracee_force(tid, &(struct tracee_patch){address, data, size}, 1);
}

/* Stores @texts below *@top, which it lowers, and points to them from @table at @index. */
static bool push(pid_t tid, const char *const *texts, uint64_t *top, GArray *table, unsigned index)
{
    for (; texts && *texts; texts++) {
        size_t size = strlen(*texts) + 1;
        *top -= size;
        if (!write_stack(tid, *top, *texts, size))
            return false;
        g_array_insert_vals(table, index++, top, 1);
    }
    return true;
}

/* The new table goes below the old one, which stays whole until the stack pointer is moved. */
bool initial_stack_add(struct initial_stack *stack, unsigned index, const char *const *words,
                       const char *const *variables)
{
    g_autoptr(GArray) table = g_array_new(FALSE, FALSE, WORD);
    g_array_append_vals(table, stack->bytes->str,
                        (unsigned)((stack->arguments.start - stack->bytes->str) / WORD));
    struct arch_regs regs = stack->regs;
    uint64_t top = *arch_stack_pointer(&regs), argc = g_array_index(table, uint64_t, 0);
    if (index > argc || !push(stack->tid, variables, &top, table, (unsigned)argc + 2) ||
        !push(stack->tid, words, &top, table, 1 + index))
        return false;
    g_array_index(table, uint64_t, 0) += g_strv_length((char **)words);
    size_t size = (size_t)table->len * WORD;
    top = (top - size) / STACK_ALIGNMENT * STACK_ALIGNMENT;
    *arch_stack_pointer(&regs) = top;
    if (!write_stack(stack->tid, top, table->data, size) || !arch_set_regs(stack->tid, &regs))
        return false;
    stack->regs = regs;
    return true;
}
