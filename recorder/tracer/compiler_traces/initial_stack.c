#include "recorder/tracer/compiler_traces/initial_stack.h"

#include "recorder/arch/arch.h"
#include "recorder/sys/tracee_memory.h"

#include <glib.h>
#include <seccomp.h>

enum {
    WORD = sizeof(uint64_t),
    STACK_ALIGNMENT = 16,
    MAX_TABLE_BYTES = 1 << 20,
};

/* From the stack pointer up: argc, argv, NULL, the environment, NULL, the auxiliary vector, and
 * then the texts, starting with that of argv[0]. */
struct startup {
    struct arch_regs regs;
    uint64_t stack, argc, texts;
};

static bool read_startup(pid_t tid, struct startup *startup)
{
    uint64_t head[2];
    if (!arch_get_regs(tid, &startup->regs) || startup->regs.abi != seccomp_arch_native())
        return false;
    startup->stack = *arch_stack_pointer(&startup->regs);
    if (!tracee_read(tid, startup->stack, head, sizeof head))
        return false;
    startup->argc = head[0];
    startup->texts = head[1];
    uint64_t size = startup->texts - startup->stack;
    return size <= MAX_TABLE_BYTES && startup->argc + 2 < size / WORD;
}

char **initial_stack_environment(pid_t tid)
{
    struct startup startup;
    return read_startup(tid, &startup)
               ? tracee_read_vector(tid, startup.stack + (startup.argc + 2) * WORD, WORD)
               : NULL;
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
bool initial_stack_add(pid_t tid, unsigned index, const char *const *words,
                       const char *const *variables)
{
    struct startup old;
    if (!read_startup(tid, &old) || index > old.argc)
        return false;
    g_autoptr(GArray) table = g_array_new(FALSE, FALSE, WORD);
    g_array_set_size(table, (unsigned)((old.texts - old.stack) / WORD));
    uint64_t top = old.stack;
    if (!tracee_read(tid, old.stack, table->data, (size_t)table->len * WORD) ||
        !push(tid, variables, &top, table, (unsigned)old.argc + 2) ||
        !push(tid, words, &top, table, 1 + index))
        return false;
    g_array_index(table, uint64_t, 0) += g_strv_length((char **)words);
    size_t size = (size_t)table->len * WORD;
    top = (top - size) / STACK_ALIGNMENT * STACK_ALIGNMENT;
    *arch_stack_pointer(&old.regs) = top;
    return write_stack(tid, top, table->data, size) && arch_set_regs(tid, &old.regs);
}
