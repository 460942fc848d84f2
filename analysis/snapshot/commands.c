/* Notes a job's command more exactly than matching wants it, and what a compiler cache did. */
#include "analysis/jobs/servers.h"
#include "analysis/snapshot/builder.h"
#include "analysis/snapshot/path_mapping.h"
#include "analysis/snapshot/snapshot.h"
#include "analysis/tools/path_class.h"
#include "model/compiler_args.h"

enum {
    KEY_LETTERS =
        24, /* of an entry's name; the first few are folders, as many as the cache likes */
};

static bool is_entry(const char *name)
{
    size_t length = 0;
    while (g_ascii_isalnum(name[length]))
        length++;
    return !name[length] && length > KEY_LETTERS;
}

bool snapshot_is_cache_file(const char *path)
{
    const char *name = path_base(path);
    return is_entry(name) || strcmp(name, "stats") == 0 || g_str_has_prefix(name, "inode-cache");
}

static const char *moved(struct snapshot_builder *self, const char *text)
{
    if (!strchr(text, '/'))
        return text;
    path_mapping_move(self->set->path_mapping, text, self->spelling);
    return self->spelling->str;
}

/*
 * ccache names a result for its key. Older releases end that name with R. In newer ones, only the
 * order tells it from a manifest: it is the first entry to be stored after @compiled_ns, when the
 * compiler started, and the last to be read in a hit. Of a hit that stores anything, it is unknown.
 */
static uint32_t result_key(const struct snapshot_builder *self, const struct process *client,
                           int64_t compiled_ns)
{
    uint32_t marked = 0, stored = 0, read = 0;
    FOR_ACCESSES (access, client) {
        const char *name = path_base(jobs_path(self->jobs, access->to ? access->to : access->path));
        if ((access->op != FILE_READ && access->op != FILE_RENAME) || !is_entry(name))
            continue;
        uint32_t key = g_str_hash(name + strlen(name) - KEY_LETTERS); /* which may be stored */
        if (g_str_has_suffix(name, "R"))
            marked = key;
        else if (access->op == FILE_READ)
            read = key;
        else if (!stored && access->ts_ns >= compiled_ns)
            stored = key;
    }
    if (marked)
        return marked;
    return compiled_ns ? stored : stored ? 0 : read;
}

static bool names_output(const char *flag)
{
    for (const char *const *start = WORDS("-o ", "-MF", "-MT", "-MQ", "--out-dir"); *start; start++)
        if (g_str_has_prefix(flag, *start))
            return true;
    return false;
}

static void add_request(struct snapshot_builder *self, const struct program *client)
{
    for (char **arg = program_args(client); *arg; arg++) {
        g_string_assign(self->pair, *arg);
        if (arg[1] &&
            compiler_args_takes_value(client->tool ? client->tool->valued_flags : NULL, *arg))
            g_string_append(g_string_append_c(self->pair, ' '), *++arg);
        if (!names_output(self->pair->str))
            snapshot_list_add(
                self, string_table_intern(self->set->strings, moved(self, self->pair->str)));
    }
}

static bool is_client(const struct snapshot_builder *self, const struct process *process)
{
    const struct program *program = &self->jobs->programs[process->id];
    return process->execed && tool_has(program->exe, TOOL_CACHE) && program->source;
}

/* ccache hands what it cannot cache to the compiler by exec, and sccache's client runs it itself.
 */
static bool is_for_cache(const struct snapshot_builder *self, const struct process *compiler)
{
    const struct recording *recording = self->recording;
    for (const struct process *below = compiler; below->parent;) {
        const struct process *above = &recording->processes[below->parent];
        if (servers_is_server(recording, self->jobs->programs, above->id))
            return true;
        if (tool_has(self->jobs->programs[above->id].exe, TOOL_CACHE))
            return above->successor != below->id &&
                   strcmp(path_base(jobs_path(self->jobs, above->exe)), "sccache") != 0;
        below = above;
    }
    return false;
}

static struct cache_use *describe_cache_use(struct snapshot_builder *self, const struct job *job)
{
    struct cache_use use = {0};
    const struct process *client = NULL;
    int64_t compiled_ns = 0;
    for (guint i = 0; i < job->processes->len; i++) {
        const struct process *process = job_process(self->jobs, job, i);
        const struct program *program = &self->jobs->programs[process->id];
        if (is_client(self, process)) {
            use.compiler = string_table_intern(self->set->strings, program->name);
            use.key += client ? result_key(self, client, compiled_ns) : 0;
            client = process;
            compiled_ns = 0;
            add_request(self, program);
        } else if (use.compiler && process->execed &&
                   tool_has(program->exe, TOOL_COMPILES_ITSELF)) {
            use.read_sources = true;
            if (program_compiles(program) && is_for_cache(self, process)) {
                use.missed = true;
                compiled_ns = MAX(compiled_ns, process->start_ns);
            }
        }
    }
    use.key += client ? result_key(self, client, compiled_ns) : 0;
    use.arguments = snapshot_list_finish(self);
    return use.compiler ? g_memdup2(&use, sizeof use) : NULL;
}

/* Whether a script gave the job text that is in no file: a here-document, or a subshell's code. */
static bool is_fed_by_script(const struct snapshot_builder *self, const struct job *job,
                             const struct process *process)
{
    const char *input = process->context->stdio[0];
    if (!process->execed)
        return !process->successor;
    return job->driver && self->jobs->programs[job->driver].is_shell && input &&
           g_str_has_prefix(input, "pipe:") && process->id == job->root &&
           g_strcmp0(input, self->recording->processes[1].context->stdio[0]) != 0;
}

void snapshot_add_command(struct snapshot_builder *self, char *const *argv,
                          struct snapshot_job *job)
{
    uint64_t command = 1, spelling = 1;
    for (char *const *arg = argv; *arg; arg++) {
        uint32_t hash = hash_text(*arg);
        const char *text = moved(self, *arg);
        command = hash_mix(command, text == *arg ? hash : hash_text(text));
        spelling = hash_mix(spelling, hash);
    }
    /* The stages of a pipeline start in any order. */
    job->command += (uint32_t)(command >> 32);
    job->command_as_spelled += (uint32_t)(spelling >> 32);
}

static void keep_command(struct snapshot_set *set, uint32_t job, char **argv)
{
    g_array_append_vals(set->commands, (uint32_t[]){job, g_strv_length(argv)}, 2);
    for (char **arg = argv; *arg; arg++)
        g_array_append_vals(set->commands, &(uint32_t){string_table_intern(set->strings, *arg)}, 1);
}

void snapshot_describe_command(struct snapshot_builder *self, const struct job *job,
                               struct snapshot_job *out)
{
    for (guint i = 0; i < job->processes->len; i++) {
        const struct process *process = job_process(self->jobs, job, i);
        uint32_t starter = process->forked_by;
        if (starter && (self->jobs->job_of[starter] == job->id ||
                        tool_has(self->jobs->programs[starter].exe, TOOL_CACHE)))
            continue;
        out->has_unseen_input |= is_fed_by_script(self, job, process);
        if (!process->execed)
            continue;
        snapshot_add_command(self, process_arguments(process), out);
        if (self->set->commands)
            keep_command(self->set, job->id - 1, process_arguments(process));
    }
    if (job->main)
        out->folder = string_table_intern(
            self->set->strings, jobs_path(self->jobs, self->recording->processes[job->main].cwd));
    if (out->cache)
        out->cache_use = describe_cache_use(self, job);
}
