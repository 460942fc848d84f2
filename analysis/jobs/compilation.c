#include "analysis/jobs/compilation.h"

#include "analysis/tools/path_class.h"
#include "base/arrays.h"
#include "model/blind_spots.h"

#include <string.h>

enum part {
    PART_NONE,
    PART_FRONT,
    PART_PROPER,
    PART_ASSEMBLER, /* which is all that GCC runs for a .s file */
};

struct front {
    struct compilation compilation;
    struct front *outer; /* the front that ran it, or NULL */
    bool is_launcher, ran_front;
    bool is_hidden;             /* it is part of the work of one above it */
    GHashTable *compiled_below; /* the base names of the sources of the fronts below; or NULL */
};

struct search {
    const struct jobs *jobs;
    const struct recording *recording;
    uint8_t *parts;  /* enum part, by process */
    bool sees_reads; /* so a file that no process is seen to read was not read */
    struct command_view view;
};

static bool has_word(char **words, const char *word)
{
    return g_strv_contains((const char *const *)words, word);
}

static bool is_launcher(const struct program *program)
{
    return program->is_launched || tool_has(program->exe, TOOL_LAUNCHER);
}

static bool is_unknown_binary(const struct program *program)
{
    return !program->tool && !program->process->script &&
           !tool_has(program->exe, TOOL_SHELL | TOOL_INTERPRETER);
}

static bool wrote_object(const struct recording *recording, const struct process *process)
{
    FOR_ACCESSES (access, process) {
        uint32_t made = access->op == FILE_WRITE ? access->path : access->to;
        if (made && path_has_extension(recording_path(recording, made), WORDS("o", "obj")))
            return true;
    }
    return false;
}

static enum part part_of(struct search *search, const struct program *program)
{
    if (tool_is(program->tool, "cc1"))
        return PART_PROPER;
    if (tool_is(program->tool, "as"))
        return PART_ASSEMBLER;
    if (is_launcher(program))
        return program->role == ROLE_CC || !program->tool || tool_has(program->tool, TOOL_LAUNCHER)
                   ? PART_FRONT
                   : PART_NONE;
    if (program->role != ROLE_CC && !is_unknown_binary(program))
        return PART_NONE;
    char **args = process_view(program->process, true, &search->view) + program->first_arg;
    if (*args && g_strv_contains(WORDS("-cc1", "-cc1as", "-fc1"), *args))
        return PART_PROPER;
    if (program->role == ROLE_CC)
        return PART_FRONT;
    if (has_word(args, "-dumpbase") && has_word(args, "-quiet")) /* GCC's, for any language */
        return PART_PROPER;
    return has_word(args, "-c") && wrote_object(search->recording, program->process) ? PART_FRONT
                                                                                     : PART_NONE;
}

/* Whatever starts a compiler proper is a front, unless it was told to, as by GCC's -wrapper. */
static void mark_front_of(struct search *search, const struct process *proper)
{
    const struct program *programs = search->jobs->programs, *above = &programs[proper->parent];
    if (!proper->parent || search->parts[above->process->id])
        return;
    const char *name = process_argv(proper)[0];
    while (name && above->process->parent && has_word(program_args(above), name))
        above = &programs[above->process->parent];
    if (is_unknown_binary(above) && !search->parts[above->process->id] &&
        (search->parts[proper->id] == PART_PROPER || has_word(program_args(above), "-c")))
        search->parts[above->process->id] = PART_FRONT;
}

static void front_free(void *data)
{
    struct front *front = data;
    g_clear_pointer(&front->compiled_below, g_hash_table_unref);
    g_free(front);
}

/* Returns the fronts in order of id. Each has the processes that are not another's. */
static GPtrArray *gather_fronts(struct search *search)
{
    const struct recording *recording = search->recording;
    for (uint32_t id = 1; id <= recording->process_count; id++) {
        if (recording->processes[id].execed)
            search->parts[id] = part_of(search, &search->jobs->programs[id]);
        if (search->parts[id] >= PART_PROPER)
            mark_front_of(search, &recording->processes[id]);
    }
    GPtrArray *fronts = g_ptr_array_new_with_free_func(front_free);
    g_autofree struct front **front_of = g_new0(struct front *, recording->process_count + 1);
    for (uint32_t id = 1; id <= recording->process_count; id++) {
        const struct program *program = &search->jobs->programs[id];
        struct front *outer = front_of[id] = front_of[recording->processes[id].parent];
        if (search->parts[id] == PART_FRONT && program->first_arg &&
            !(outer && outer->is_launcher)) {
            struct front *front = front_of[id] = g_new(struct front, 1);
            *front = (struct front){{program->process, program_args(program) - 1,
                                     .processes = g_array_new(FALSE, FALSE, sizeof id)},
                                    outer,
                                    is_launcher(program)};
            g_ptr_array_add(fronts, front);
            if (outer)
                outer->ran_front = true;
        }
        if (front_of[id])
            g_array_append_val(front_of[id]->compilation.processes, id);
    }
    return fronts;
}

struct opened_files compilation_files(const struct recording *recording,
                                      const struct compilation *compilation)
{
    return (struct opened_files){recording, &g_array_index(compilation->processes, uint32_t, 0),
                                 compilation->processes->len};
}

static bool has_failed(const struct recording *recording, const struct process *process)
{
    return process_exit_code(recording_last_exec(recording, process->id)) > 0;
}

/* Adds the inputs of @proper to @inputs. One that failed may not have found its source. */
static void add_inputs(struct search *search, const struct process *proper, GHashTable *inputs)
{
    char **argv = process_view(proper, true, &search->view);
    struct compile_request request = compile_request_read(argv);
    g_auto(opened_files) files = {search->recording, &proper->id, 1};
    bool is_sure = !search->sees_reads || !has_failed(search->recording, proper);
    const char *name = search->jobs->programs[proper->id].name;
    for (guint i = 0; argv[i]; i++) {
        if (request.arguments[i].role != ARGUMENT_OPERAND ||
            !(is_sure || opened_files_find(&files, argv[i])))
            continue;
        enum language language = request.arguments[i].language;
        if (g_str_has_prefix(name, "cc1"))
            language = (strstr(name, "obj") ? LANGUAGE_OBJC : LANGUAGE_C) + !!strstr(name, "plus");
        g_hash_table_insert(inputs, g_strdup(argv[i]), GUINT_TO_POINTER(language));
    }
    g_free(request.arguments);
}

/* The sources are the operands that the front handed to a compiler proper. */
static guint mark_handed_on(struct search *search, const struct compilation *compilation,
                            struct argument *arguments)
{
    g_autoptr(GHashTable) inputs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FOR_ROWS (const uint32_t, id, compilation->processes)
        if (search->parts[*id] >= PART_PROPER)
            add_inputs(search, &search->recording->processes[*id], inputs);
    guint count = 0;
    for (guint i = 0; compilation->argv[i]; i++) {
        void *language;
        if (arguments[i].role == ARGUMENT_OPERAND &&
            g_hash_table_lookup_extended(inputs, compilation->argv[i], NULL, &language)) {
            arguments[i] = (struct argument){ARGUMENT_SOURCE, GPOINTER_TO_UINT(language)};
            count++;
        }
    }
    return count;
}

static bool read_any_source(const struct recording *recording, const struct process *process)
{
    FOR_ACCESSES (access, process)
        if (access->op == FILE_READ && path_is_source(recording_path(recording, access->path)))
            return true;
    return false;
}

/* How much an operand looks like a source, from 0 for not at all. */
static int likeness(const struct compile_request *request, char **argv, guint i)
{
    if (request->arguments[i].role != ARGUMENT_OPERAND)
        return 0;
    if (path_is_source(argv[i]))
        return 2;
    return request->skips_link || request->arguments[i].has_language || path_is_header(argv[i]);
}

/*
 * A front that works alone, as Clang and a cache do, reads its sources itself. But it also reads
 * what it links, and the values of options that we do not know, so the likeliest operands count.
 */
static guint mark_read(const struct search *search, const struct front *front,
                       const struct compile_request *request)
{
    const struct compilation *compilation = &front->compilation;
    const struct recording *recording = search->recording;
    /* A launcher may have a server do the reading, and nvcc has other compilers do it. */
    bool is_unseen = !search->sees_reads || ((front->is_launcher || front->ran_front) &&
                                             !has_failed(recording, compilation->process));
    g_auto(opened_files) files = compilation_files(recording, compilation);
    int least = is_unknown_binary(&search->jobs->programs[compilation->process->id]) ? 2 : 1;
    guint count = 0;
    for (int wanted = 2; wanted >= least && !count; wanted--) {
        guint unread = 0;
        for (guint i = 0; compilation->argv[i]; i++) {
            if (likeness(request, compilation->argv, i) != wanted)
                continue;
            if (is_unseen || opened_files_find(&files, compilation->argv[i])) {
                request->arguments[i].role = ARGUMENT_SOURCE;
                count++;
            } else {
                unread = i;
            }
        }
        /* A symbolic link may lead to a source of another name. */
        if (!count && unread && wanted == 2 && read_any_source(recording, compilation->process)) {
            request->arguments[unread].role = ARGUMENT_SOURCE;
            count++;
        }
    }
    return count;
}

static void tell_outer(const struct front *front, const char *source)
{
    struct front *outer = front->outer;
    if (outer && !outer->compiled_below)
        outer->compiled_below = g_hash_table_new(g_str_hash, g_str_equal);
    if (outer)
        g_hash_table_add(outer->compiled_below, (char *)path_base(source));
}

/* The recorder reads response files only for the programs that it knows by name. */
static void check_response_files(const struct search *search, const struct compilation *compilation)
{
    bool has_file = false, ran_proper = false;
    for (char **arg = compilation->argv; *arg; arg++)
        has_file |= **arg == '@';
    FOR_ROWS (const uint32_t, id, compilation->processes)
        ran_proper |= tool_is(search->jobs->programs[*id].tool, "cc1");
    if (has_file && ran_proper)
        jobs_note_limit(search->jobs,
                        "A compiler's source was named in a response file that was not "
                        "recorded, so compile_commands.json lacks it.");
}

/* Fills in the rest of the compilation. The fronts below @front have had their turn. */
static void find_sources(struct search *search, struct front *front)
{
    struct compilation *compilation = &front->compilation;
    char **argv = compilation->argv;
    struct compile_request request = compile_request_read(argv);
    guint count = g_strv_length(argv);
    bool passed_on = false;
    for (guint i = 0; front->compiled_below && i < count; i++) {
        if (request.arguments[i].role == ARGUMENT_OPERAND &&
            g_hash_table_contains(front->compiled_below, path_base(argv[i]))) {
            passed_on = true;
            tell_outer(front, argv[i]);
        }
    }
    if (!request.skips_compile && !passed_on) {
        guint handed_on = mark_handed_on(search, compilation, request.arguments);
        compilation->source_count = handed_on ? handed_on : mark_read(search, front, &request);
        if (!compilation->source_count)
            check_response_files(search, compilation);
    }
    compilation->output = request.output;
    compilation->roles = g_new(uint8_t, count);
    compilation->languages = g_new(uint8_t, count);
    for (guint i = 0; i < count; i++) {
        enum argument_role role = request.arguments[i].role;
        compilation->roles[i] = role == ARGUMENT_OPERAND ? ARGUMENT_FLAG : role;
        compilation->languages[i] = request.arguments[i].language;
        if (role == ARGUMENT_SOURCE)
            tell_outer(front, argv[i]);
    }
    g_free(request.arguments);
}

static void compilation_clear(void *data)
{
    struct compilation *compilation = data;
    g_free(compilation->roles);
    g_free(compilation->languages);
    g_array_unref(compilation->processes);
}

GArray *compilations_find(const struct jobs *jobs)
{
    g_autofree uint8_t *parts = g_new0(uint8_t, jobs->recording->process_count + 1);
    g_autofree char *unseen = blind_spot(jobs->recording, ASPECT_FILES);
    struct search search = {jobs, jobs->recording, parts, !unseen};
    g_autoptr(GPtrArray) fronts = gather_fronts(&search);
    for (guint i = fronts->len; i-- > 0;)
        find_sources(&search, fronts->pdata[i]);
    command_view_clear(&search.view);

    GArray *found = g_array_new(FALSE, FALSE, sizeof(struct compilation));
    g_array_set_clear_func(found, compilation_clear);
    FOR_ITEMS (struct front, front, fronts) {
        const struct front *outer = front->outer;
        front->is_hidden = outer && (outer->is_hidden || outer->compilation.source_count);
        if (front->compilation.source_count && !front->is_hidden)
            g_array_append_val(found, front->compilation);
        else
            compilation_clear(&front->compilation);
    }
    return found;
}

char *compilation_path(const struct recording *recording, const struct compilation *compilation,
                       const char *argument)
{
    g_auto(opened_files) files = compilation_files(recording, compilation);
    return opened_files_absolute(&files, argument);
}

bool compilation_is_probe(const struct recording *recording, const struct compilation *compilation,
                          const char *source)
{
    return path_is_trial(recording_path(recording, compilation->process->cwd)) ||
           path_is_trial(source) || g_str_has_prefix(path_base(source), "conftest");
}
