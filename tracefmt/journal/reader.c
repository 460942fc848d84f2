#include "tracefmt/journal/reader.h"

#include "base/arrays.h"
#include "model/gap_kinds.h"
#include "model/recording_builder.h"
#include "tracefmt/arena.h"
#include "tracefmt/container.h"
#include "tracefmt/journal/declared.h"
#include "tracefmt/journal/profile_reader.h"

#include <inttypes.h>
#include <journal.pb-c.h>

struct journal_reader {
    struct arena arena; /* for the texts of one record */
    struct recording_builder *builder;
    event_function *take; /* in its place, or NULL */
    void *take_data;
    struct profile_reader profiles;
    struct declared_reader declared;
    GPtrArray *losses; /* char *: a kind, then its detail, and so on */
    uint64_t rejected, unknown_accesses;
    char *first_fault;
};

struct journal_reader *journal_reader_new(void)
{
    struct journal_reader *reader = g_new0(struct journal_reader, 1);
    reader->builder = recording_builder_new();
    reader->losses = g_ptr_array_new_with_free_func(g_free);
    return reader;
}

void journal_reader_reject(struct journal_reader *reader, const char *fault)
{
    if (!reader->rejected++)
        reader->first_fault = g_strdup(fault);
}

static void add_event(struct journal_reader *reader, const struct event *event)
{
    if (reader->take) {
        reader->take(reader->take_data, event);
        return;
    }
    GError *error = NULL;
    if (recording_builder_add(reader->builder, event, reader->rejected ? NULL : &error))
        return;
    journal_reader_reject(reader, error ? error->message : NULL);
    g_clear_error(&error);
}

static char *text_of(struct journal_reader *reader, ProtobufCBinaryData bytes)
{
    char *text = arena_take(&reader->arena, bytes.len + 1);
    if (bytes.len)
        memcpy(text, bytes.data, bytes.len);
    text[bytes.len] = '\0';
    return text;
}

static char *text_or_null(struct journal_reader *reader, ProtobufCBinaryData bytes)
{
    return bytes.len ? text_of(reader, bytes) : NULL;
}

static char **vector_of(struct journal_reader *reader, ProtobufCBinaryData bytes)
{
    char *first = text_of(reader, bytes), *end = first + bytes.len;
    size_t count = 0;
    for (const char *word = first; word < end; word += strlen(word) + 1)
        count++;
    char **vector = arena_take(&reader->arena, (count + 1) * sizeof *vector), **next = vector;
    for (char *word = first; word < end; word += strlen(word) + 1)
        *next++ = word;
    *next = NULL;
    return vector;
}

static void read_build_start(struct journal_reader *reader, const void *message)
{
    const Journal__BuildStart *in = message;
    struct build_start start = {
        .argv = vector_of(reader, in->argv),
        .cwd = text_of(reader, in->cwd),
        .backend = text_of(reader, in->backend),
        .labels = vector_of(reader, in->labels),
        .version = text_of(reader, in->version),
        .hostname = text_of(reader, in->hostname),
        .kernel = text_of(reader, in->kernel),
        .machine = text_of(reader, in->machine),
        .cpu_model = text_of(reader, in->cpu_model),
        .cpu_count = in->cpu_count,
        .cpu_millicores = in->cpu_millicores,
        .memory_bytes = in->memory_bytes,
        .start_unix_ns = in->start_unix_ns,
        .file_events = in->file_events,
        .redacted = in->redacted,
        .facts = in->facts,
        .cgroup_millicores = in->cgroup_millicores,
        .cgroup_memory_bytes = in->cgroup_memory_bytes,
    };
    add_event(reader, &(struct event){EVENT_BUILD_START, .start = start});
}

static void read_spawn(struct journal_reader *reader, const void *message)
{
    const Journal__Spawn *in = message;
    struct process_spawn spawn = {
        .process = in->process,
        .parent = in->parent,
        .pid = in->pid,
        .ppid = in->ppid,
        .cwd = in->cwd,
    };
    add_event(reader, &(struct event){EVENT_SPAWN, in->ts_ns, .spawn = spawn});
}

static void read_exec(struct journal_reader *reader, const void *message)
{
    const Journal__Exec *in = message;
    struct process_exec exec = {
        .process = in->process,
        .argv = vector_of(reader, in->argv),
        .argv_expanded = in->has_argv_expanded ? vector_of(reader, in->argv_expanded) : NULL,
        .env = vector_of(reader, in->env),
        .exe = in->exe,
        .script = in->script,
        .cwd = in->cwd,
        .exe_id = in->has_exe_id ? text_of(reader, in->exe_id) : NULL,
        .stdio = {text_or_null(reader, in->standard_input),
                  text_or_null(reader, in->standard_output),
                  text_or_null(reader, in->standard_error)},
        .redacted = in->redacted,
    };
    add_event(reader, &(struct event){EVENT_EXEC, in->ts_ns, .exec = exec});
}

static void read_exit(struct journal_reader *reader, const void *message)
{
    const Journal__Exit *in = message;
    struct process_exit ending = {
        .process = in->process,
        /* Of a way to end that is newer than we are, we know only that the process was let go. */
        .end = MIN(in->end, PROCESS_RELEASED),
        .status = in->status,
        .usage = {in->user_ns, in->sys_ns, in->max_rss_bytes, in->read_bytes, in->write_bytes,
                  in->queued_ns},
        .jobserver = text_or_null(reader, in->jobserver),
        .owns_jobserver = in->owns_jobserver,
        .oom_killed = in->oom_killed,
        .headers_cpu_ns = in->headers_cpu_ns,
    };
    add_event(reader, &(struct event){EVENT_EXIT, in->ts_ns, .exit = ending});
}

static void read_path(struct journal_reader *reader, const void *message)
{
    const Journal__Path *in = message;
    struct path_definition path = {in->id, text_of(reader, in->text), in->redacted};
    add_event(reader, &(struct event){EVENT_PATH, .path = path});
}

static void read_files(struct journal_reader *reader, const struct unpacked_record *record)
{
    const struct timed_file_event *next = record->message, *end = next + record->access_count;
    /* One that is refused goes in again by itself, to learn what is wrong with it. */
    for (; (next += recording_builder_add_files(reader->builder, next, end - next)) < end; next++)
        add_event(reader, &(struct event){EVENT_FILE, next->ts_ns, .file = next->file});
    reader->unknown_accesses += record->unknown_accesses;
}

static void read_file_state(struct journal_reader *reader, const void *message)
{
    const Journal__FileState *in = message;
    struct file_state state = {
        .size = in->size,
        .mtime_unix_ns = in->mtime_unix_ns,
        .hash = in->hash,
        .presence = in->presence <= PRESENCE_FILE ? in->presence : PRESENCE_UNKNOWN,
        .hash_status = in->hash_status < HASH_STATUS_COUNT ? in->hash_status : HASH_NOT_RECORDED,
    };
    if (in->role < STATE_ROLE_COUNT)
        add_event(reader,
                  &(struct event){EVENT_FILE_STATE, .file_state = {in->path, in->role, state}});
}

static void read_outline(struct journal_reader *reader, const void *message)
{
    const Journal__Outline *in = message;
    struct source_outline outline = {
        .path = in->path,
        .tokens = in->tokens,
        .include_count = in->n_includes * sizeof *in->includes / sizeof *outline.includes,
        .plain_includes = in->plain_includes,
        .includes = (const struct outline_include *)in->includes,
        .spellings = vector_of(reader, in->spellings),
        .has_names = in->has_names,
        .uses = {in->uses, in->n_uses},
        .clashes = {in->clashes, in->n_clashes},
    };
    add_event(reader, &(struct event){EVENT_OUTLINE, .outline = outline});
}

static void read_load(struct journal_reader *reader, const void *message)
{
    const Journal__Load *in = message;
    struct load_sample load = {in->cpu_ns, in->rss_bytes, {in->other_cpu_ns, in->throttled_ns}};
    add_event(reader, &(struct event){EVENT_LOAD, in->ts_ns, .load = load});
}

static void read_resident(struct journal_reader *reader, const void *message)
{
    const Journal__Resident *in = message;
    add_event(reader,
              &(struct event){EVENT_RESIDENT, in->ts_ns, .resident = {in->process, in->bytes}});
}

static void read_pace(struct journal_reader *reader, const void *message)
{
    const Journal__Pace *in = message;
    struct pace_sample pace = {in->version, {in->cold_ns, in->warm_ns, in->faults_ns}};
    add_event(reader, &(struct event){EVENT_PACE, in->ts_ns, .pace = pace});
}

static void read_gap(struct journal_reader *reader, const void *message)
{
    const Journal__Gap *in = message;
    struct gap_event gap = {text_of(reader, in->kind), text_of(reader, in->detail), in->process};
    add_event(reader, &(struct event){EVENT_GAP, in->ts_ns, .gap = gap});
}

static void read_build_end(struct journal_reader *reader, const void *message)
{
    const Journal__BuildEnd *in = message;
    struct build_end end = {
        .exit_code = in->exit_code,
        .interrupt_signal = in->interrupt_signal,
        .interrupt_ns = in->interrupt_ns,
        .recorder_cpu_ns = in->recorder_cpu_ns,
        .stopped_ns = in->stopped_ns,
        .stops = in->stops,
        .slow_opens = in->slow_opens,
        .oom_kills = in->oom_kills,
        .unopened_edit_unix_ns = in->unopened_edit_unix_ns,
    };
    add_event(reader, &(struct event){EVENT_BUILD_END, in->ts_ns, .end = end});
}

static void read_loss(struct journal_reader *reader, const void *message)
{
    const Journal__Gap *in = message;
    profile_reader_abandon(&reader->profiles); /* its rest is what was lost */
    g_ptr_array_add(reader->losses, g_strdup(text_of(reader, in->kind)));
    g_ptr_array_add(reader->losses, g_strdup(text_of(reader, in->detail)));
}

static void check_fault(struct journal_reader *reader, const char *fault)
{
    if (fault)
        journal_reader_reject(reader, fault);
}

static void read_profile_start(struct journal_reader *reader, const void *message)
{
    check_fault(reader, profile_reader_start(&reader->profiles, message));
}

static void read_profile_strings(struct journal_reader *reader, const void *message)
{
    const Journal__ProfileStrings *in = message;
    check_fault(reader, profile_reader_strings(&reader->profiles, vector_of(reader, in->texts)));
}

static void read_profile_rows(struct journal_reader *reader, const void *message)
{
    check_fault(reader, profile_reader_rows(&reader->profiles, message));
}

static void read_profile_end(struct journal_reader *reader, const void *message G_GNUC_UNUSED)
{
    check_fault(reader, profile_reader_end(&reader->profiles));
}

static void read_declared_graph(struct journal_reader *reader, const void *message)
{
    check_fault(reader, declared_read_graph(&reader->declared, message));
}

static void read_declared_target(struct journal_reader *reader, const void *message)
{
    check_fault(reader, declared_read_target(&reader->declared, message));
}

/* Another kind of record is a field of Chunk and a row here. */
static void (*const readers[])(struct journal_reader *reader, const void *message) = {
    [FIELD_CHUNK_BUILD_START] = read_build_start,
    [FIELD_CHUNK_SPAWN] = read_spawn,
    [FIELD_CHUNK_EXEC] = read_exec,
    [FIELD_CHUNK_EXIT] = read_exit,
    [FIELD_CHUNK_PATH] = read_path,
    [FIELD_CHUNK_FILE_STATE] = read_file_state,
    [FIELD_CHUNK_OUTLINE] = read_outline,
    [FIELD_CHUNK_LOAD] = read_load,
    [FIELD_CHUNK_RESIDENT] = read_resident,
    [FIELD_CHUNK_PACE] = read_pace,
    [FIELD_CHUNK_GAP] = read_gap,
    [FIELD_CHUNK_BUILD_END] = read_build_end,
    [FIELD_CHUNK_LOSS] = read_loss,
    [FIELD_CHUNK_PROFILE_START] = read_profile_start,
    [FIELD_CHUNK_PROFILE_STRINGS] = read_profile_strings,
    [FIELD_CHUNK_PROFILE_ROWS] = read_profile_rows,
    [FIELD_CHUNK_PROFILE_END] = read_profile_end,
    [FIELD_CHUNK_DECLARED_GRAPH] = read_declared_graph,
    [FIELD_CHUNK_DECLARED_TARGET] = read_declared_target,
};

static void read_record(struct journal_reader *reader, const struct unpacked_record *record)
{
    arena_reset(&reader->arena);
    if (record->fault) {
        journal_reader_reject(reader, record->fault);
    } else if (!record->message) {
        journal_reader_reject(reader, "a record is malformed");
        profile_reader_abandon(&reader->profiles);
    } else if (record->number == FIELD_CHUNK_FILES || record->number == FIELD_CHUNK_MORE_FILES) {
        read_files(reader, record);
    } else if (record->number < G_N_ELEMENTS(readers) && readers[record->number]) {
        readers[record->number](reader, record->message);
    }
}

void journal_reader_add(struct journal_reader *reader, const struct record_batch *batch)
{
    FOR_ROWS (const struct unpacked_record, record, batch->records)
        read_record(reader, record);
}

bool journal_is_about_processes(uint32_t field)
{
    return (field >= FIELD_CHUNK_BUILD_START && field <= FIELD_CHUNK_BUILD_END &&
            field != FIELD_CHUNK_FILES) ||
           field == FIELD_CHUNK_RESIDENT;
}

void journal_read_processes(const struct record_batch *batch, event_function *take, void *data)
{
    struct journal_reader reader = {.take = take, .take_data = data};
    FOR_ROWS (const struct unpacked_record, record, batch->records)
        if (record->message && !record->fault && journal_is_about_processes(record->number))
            read_record(&reader, record);
    arena_clear(&reader.arena);
}

static void add_file_gap(struct recording *recording, const char *kind, char *detail)
{
    recording_add_gap(recording, recording->end_ns, &(struct gap_event){(char *)kind, detail});
}

static void add_profiles(struct journal_reader *reader, struct recording *recording)
{
    if (reader->profiles.open)
        journal_reader_reject(reader, "a profile has no end");
    profile_reader_abandon(&reader->profiles);
    g_autoptr(GPtrArray) profiles = reader->profiles.finished;
    for (guint i = 0; profiles && i < profiles->len; i++) {
        struct profile *profile = profiles->pdata[i];
        if (profile->process > recording->process_count) {
            journal_reader_reject(reader, "a profile's writer is not in the recording");
            profile->process = 0;
        }
        recording_add_profile(recording, profile);
    }
    if (reader->profiles.unknown)
        add_file_gap(recording, gap_rules[GAP_NEWER_FORMAT].name,
                     "imported profiles of formats that this buildprof does not know were left "
                     "out; upgrade it to see them");
}

static void add_file_gaps(const struct journal_reader *reader, struct recording *recording)
{
    if (reader->unknown_accesses) {
        g_autofree char *detail =
            g_strdup_printf("%" PRIu64 " file accesses are of kinds that this buildprof does not "
                            "know; upgrade it to see them",
                            reader->unknown_accesses);
        add_file_gap(recording, gap_rules[GAP_NEWER_FORMAT].name, detail);
    }
    if (reader->rejected) {
        g_autofree char *detail =
            g_strdup_printf("%" PRIu64 " of the events made no sense and were left out (the first: "
                            "%s); record the build again",
                            reader->rejected, reader->first_fault);
        add_file_gap(recording, gap_rules[GAP_DAMAGED].name, detail);
    }
    for (unsigned i = 0; i < reader->losses->len; i += 2)
        add_file_gap(recording, reader->losses->pdata[i], reader->losses->pdata[i + 1]);

    bool lost = reader->rejected || reader->losses->len;
    bool unfinished = recording->has_build && !recording->ended;
    if (unfinished && !lost)
        add_file_gap(recording, gap_rules[GAP_CUT].name,
                     "the recording stops before the build ended, as when the recorder is killed "
                     "or its disk is full; what came later is missing");
    recording->complete = !lost && !unfinished;
}

struct recording *journal_reader_finish(struct journal_reader *reader)
{
    arena_clear(&reader->arena);
    struct recording *recording = recording_builder_finish(reader->builder);
    add_profiles(reader, recording);
    check_fault(reader, declared_read_finish(&reader->declared, recording));
    add_file_gaps(reader, recording);
    g_ptr_array_unref(reader->losses);
    g_free(reader->first_fault);
    g_free(reader);
    return recording;
}
