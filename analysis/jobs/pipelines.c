/* Streams are recorded at exec, so those of a subshell show only in the programs that it starts. */
#include "analysis/jobs/pipelines.h"

#include "analysis/tools/path_class.h"

#include <unistd.h>

/* The pipes and FIFOs that a process has and the program above it had not. Equal names are one
 * pointer. */
struct ends {
    const char *input, *output;
};

struct survey {
    const struct process *processes;
    const struct program *programs;
    struct ends *ends;   /* by process */
    GHashTable *fifos;   /* set of the paths that a shell opened and that are no plain files */
    GHashTable *writers; /* channel -> the first program that was given it to write to */
    GHashTable *read;    /* set of the channels that a program was given to read */
};

static void find_fifos(const struct survey *survey, const struct recording *recording)
{
    for (uint32_t id = 1; id <= recording->process_count; id++) {
        const struct process *process = &survey->processes[id];
        if (!survey->programs[id].is_shell && !survey->programs[process->forked_by].is_shell)
            continue;
        FOR_ACCESSES (access, process) {
            if (!process->first_child && access->flags & FILE_EXECUTED)
                break; /* the shell's own opens are over */
            if (access->flags & FILE_SPECIAL &&
                !path_is_pseudo_file(recording_path(recording, access->path)))
                g_hash_table_add(survey->fifos, (char *)recording_path(recording, access->path));
        }
    }
}

static const char *new_channel(const struct survey *survey, uint32_t id, int fd)
{
    const struct process *process = &survey->processes[id];
    const char *name = process->context->stdio[fd];
    if (!name || !process->parent || (*name == '/' && !g_hash_table_contains(survey->fifos, name)))
        return NULL;
    const struct process *above = &survey->processes[process->forked_by];
    bool is_inherited = name == above->context->stdio[fd] ||
                        (fd != STDIN_FILENO && (name == above->context->stdio[STDOUT_FILENO] ||
                                                name == above->context->stdio[STDERR_FILENO]));
    return is_inherited ? NULL : name;
}

static void note_program(const struct survey *survey, uint32_t id)
{
    struct ends *ends = &survey->ends[id];
    ends->input = new_channel(survey, id, STDIN_FILENO);
    if (ends->input)
        g_hash_table_add(survey->read, (char *)ends->input);
    for (int fd = STDERR_FILENO; fd >= STDOUT_FILENO; fd--) {
        const char *name = new_channel(survey, id, fd);
        ends->output = name ? name : ends->output;
        if (name && !g_hash_table_contains(survey->writers, name))
            g_hash_table_insert(survey->writers, (char *)name, GUINT_TO_POINTER(id));
    }
}

/* Returns the child of @parent that is @id, or that leads to it through subshells; or 0. */
static uint32_t child_towards(const struct survey *survey, uint32_t parent, uint32_t id)
{
    while (id > parent && survey->processes[id].parent != parent) {
        id = survey->processes[id].parent;
        if (survey->processes[id].execed)
            return 0;
    }
    return id > parent ? id : 0;
}

static enum plumbing judge(const struct survey *survey, uint32_t left, uint32_t right)
{
    const struct process *processes = survey->processes;
    uint32_t parent = processes[right].parent;
    const char *input = survey->ends[right].input, *output = survey->ends[left].output;
    uint32_t writer = GPOINTER_TO_UINT(g_hash_table_lookup(survey->writers, input));
    uint32_t sibling = child_towards(survey, parent, writer);
    if (sibling && sibling == left)
        return PLUMBING_STAGE;
    if (sibling > right || (writer && writer == parent))
        return PLUMBING_SINK;
    if (!left || !survey->programs[processes[right].forked_by].is_shell ||
        right == processes[parent].successor)
        return PLUMBING_NONE;
    /* A stage of built-in commands, such as echo or a loop over read, runs no program. */
    if (input)
        return !writer && !processes[left].execed ? PLUMBING_STAGE : PLUMBING_NONE;
    bool overlaps = processes[right].start_ns < processes[processes[left].last_successor].end_ns;
    return output && overlaps && !g_hash_table_contains(survey->read, output) &&
                   (processes[left].execed || !processes[right].execed)
               ? PLUMBING_STAGE
               : PLUMBING_NONE;
}

static void judge_children(const struct survey *survey, uint32_t id, uint8_t *plumbing)
{
    const struct process *processes = survey->processes;
    struct ends *ends = &survey->ends[id];
    for (uint32_t left = 0, right = processes[id].first_child; right;
         left = right, right = processes[right].next_sibling) {
        plumbing[right] = judge(survey, left, right);
        if (processes[id].execed)
            continue;
        if (!ends->input && plumbing[right] == PLUMBING_NONE)
            ends->input = survey->ends[right].input;
        if (survey->ends[right].output)
            ends->output = survey->ends[right].output;
    }
}

uint8_t *pipelines_find(const struct recording *recording, const struct program *programs)
{
    uint32_t count = recording->process_count;
    uint8_t *plumbing = g_new0(uint8_t, count + 1);
    g_autofree struct ends *ends = g_new0(struct ends, count + 1);
    g_autoptr(GHashTable) fifos = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) writers = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) read = g_hash_table_new(NULL, NULL);
    const struct survey survey = {recording->processes, programs, ends, fifos, writers, read};
    find_fifos(&survey, recording);
    for (uint32_t id = 1; id <= count; id++)
        note_program(&survey, id);
    for (uint32_t id = count; id > 0; id--)
        judge_children(&survey, id, plumbing);
    return plumbing;
}
