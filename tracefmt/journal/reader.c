#include "tracefmt/journal/reader.h"

#include "model/gap_kinds.h"
#include "model/recording_builder.h"
#include "tracefmt/arena.h"
#include "tracefmt/container.h"
#include "tracefmt/journal/profile_reader.h"

#include <inttypes.h>
#include <journal.pb-c.h>

#define COLUMN_END (FIELD_FILES_TO + 1)

struct journal_reader {
    GArray *columns[COLUMN_END]; /* uint64_t, by field of Files */
    struct arena arena;
    struct recording_builder *builder;
    struct profile_reader profiles;
    GPtrArray *losses; /* char *: a kind, then its detail, and so on */
    uint64_t rejected, unknown_accesses;
    char *first_fault;
};

struct journal_reader *journal_reader_new(void)
{
    struct journal_reader *reader = g_new0(struct journal_reader, 1);
    reader->builder = recording_builder_new();
    for (size_t i = 0; i < COLUMN_END; i++)
        reader->columns[i] = g_array_new(FALSE, FALSE, sizeof(uint64_t));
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
    };
    add_event(reader, &(struct event){EVENT_EXIT, in->ts_ns, .exit = ending});
}

static void read_path(struct journal_reader *reader, const void *message)
{
    const Journal__Path *in = message;
    struct path_definition path = {in->id, text_of(reader, in->text), in->redacted};
    add_event(reader, &(struct event){EVENT_PATH, .path = path});
}

/* Files is most of a journal, and protobuf-c takes three times as long over it. */
static bool unpack_columns(GArray **columns, struct wire_span record)
{
    for (size_t i = 0; i < COLUMN_END; i++)
        g_array_set_size(columns[i], 0);
    struct wire_field field;
    enum wire_result result;
    while ((result = wire_next(&record, &field)) == WIRE_FIELD) {
        if (field.number >= COLUMN_END || !field.value.length)
            continue;
        GArray *column = columns[field.number];
        size_t before = column->len, count;
        g_array_set_size(column, before + field.value.length);
        if ((field.type != WIRE_BYTES && field.type != WIRE_VARINT) ||
            !wire_unpack_varints(field.value, &g_array_index(column, uint64_t, before), &count))
            return false;
        g_array_set_size(column, before + count);
    }
    return result == WIRE_END;
}

static const uint64_t *values_of(GArray *const *columns, uint32_t field)
{
    return (const uint64_t *)(void *)columns[field]->data;
}

static bool columns_agree(GArray *const *columns)
{
    uint64_t accesses = 0, targets = 0;
    for (size_t i = 0; i < columns[FIELD_FILES_RUN_LENGTH]->len; i++)
        accesses += (uint32_t)values_of(columns, FIELD_FILES_RUN_LENGTH)[i];
    for (size_t i = 0; i < columns[FIELD_FILES_KIND]->len; i++)
        targets += (values_of(columns, FIELD_FILES_KIND)[i] & KIND_HAS_TO) != 0;
    return columns[FIELD_FILES_PROCESS_DELTA]->len == columns[FIELD_FILES_RUN_LENGTH]->len &&
           columns[FIELD_FILES_KIND]->len == accesses &&
           columns[FIELD_FILES_PATH_DELTA]->len == accesses &&
           columns[FIELD_FILES_TS_DELTA_US]->len == accesses &&
           columns[FIELD_FILES_TO]->len == targets;
}

static void read_files(struct journal_reader *reader)
{
    GArray *const *columns = reader->columns;
    if (!columns_agree(columns)) {
        journal_reader_reject(reader, "the columns of file accesses differ in length");
        return;
    }
    const uint64_t *processes = values_of(columns, FIELD_FILES_PROCESS_DELTA);
    const uint64_t *lengths = values_of(columns, FIELD_FILES_RUN_LENGTH);
    const uint64_t *kinds = values_of(columns, FIELD_FILES_KIND);
    const uint64_t *paths = values_of(columns, FIELD_FILES_PATH_DELTA);
    const uint64_t *times = values_of(columns, FIELD_FILES_TS_DELTA_US);
    const uint64_t *targets = values_of(columns, FIELD_FILES_TO);
    struct event event = {.kind = EVENT_FILE};
    uint64_t ts_us = 0;
    size_t i = 0;
    for (size_t run = 0; run < columns[FIELD_FILES_RUN_LENGTH]->len; run++) {
        event.file.process += (uint32_t)wire_unzigzag((uint32_t)processes[run]);
        for (size_t end = i + (uint32_t)lengths[run]; i < end; i++) {
            ts_us += wire_unzigzag(times[i]);
            event.ts_ns = (int64_t)(ts_us * 1000);
            event.file.path += (uint32_t)wire_unzigzag((uint32_t)paths[i]);
            event.file.to = kinds[i] & KIND_HAS_TO ? (uint32_t)*targets++ : 0;
            event.file.op = kinds[i] & KIND_OP_MASK;
            event.file.flags = (uint8_t)(kinds[i] >> KIND_FLAGS_SHIFT);
            if (event.file.op < FILE_OP_COUNT)
                add_event(reader, &event);
            else
                reader->unknown_accesses++;
        }
    }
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

static void read_load(struct journal_reader *reader, const void *message)
{
    const Journal__Load *in = message;
    struct load_sample load = {in->cpu_ns, in->rss_bytes, {in->other_cpu_ns, in->throttled_ns}};
    add_event(reader, &(struct event){EVENT_LOAD, in->ts_ns, .load = load});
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

static void check_profile(struct journal_reader *reader, const char *fault)
{
    if (fault)
        journal_reader_reject(reader, fault);
}

static void read_profile_start(struct journal_reader *reader, const void *message)
{
    check_profile(reader, profile_reader_start(&reader->profiles, message));
}

static void read_profile_strings(struct journal_reader *reader, const void *message)
{
    const Journal__ProfileStrings *in = message;
    check_profile(reader, profile_reader_strings(&reader->profiles, vector_of(reader, in->texts)));
}

static void read_profile_rows(struct journal_reader *reader, const void *message)
{
    check_profile(reader, profile_reader_rows(&reader->profiles, message));
}

static void read_profile_end(struct journal_reader *reader, const void *message G_GNUC_UNUSED)
{
    check_profile(reader, profile_reader_end(&reader->profiles));
}

/* Another kind of record is a field of Chunk and a row here. */
static const struct record_type {
    const ProtobufCMessageDescriptor *message;
    void (*read)(struct journal_reader *reader, const void *message);
} record_types[] = {
    [FIELD_CHUNK_BUILD_START] = {&journal__build_start__descriptor, read_build_start},
    [FIELD_CHUNK_SPAWN] = {&journal__spawn__descriptor, read_spawn},
    [FIELD_CHUNK_EXEC] = {&journal__exec__descriptor, read_exec},
    [FIELD_CHUNK_EXIT] = {&journal__exit__descriptor, read_exit},
    [FIELD_CHUNK_PATH] = {&journal__path__descriptor, read_path},
    [FIELD_CHUNK_FILE_STATE] = {&journal__file_state__descriptor, read_file_state},
    [FIELD_CHUNK_LOAD] = {&journal__load__descriptor, read_load},
    [FIELD_CHUNK_GAP] = {&journal__gap__descriptor, read_gap},
    [FIELD_CHUNK_BUILD_END] = {&journal__build_end__descriptor, read_build_end},
    [FIELD_CHUNK_LOSS] = {&journal__gap__descriptor, read_loss},
    [FIELD_CHUNK_PROFILE_START] = {&journal__profile_start__descriptor, read_profile_start},
    [FIELD_CHUNK_PROFILE_STRINGS] = {&journal__profile_strings__descriptor, read_profile_strings},
    [FIELD_CHUNK_PROFILE_ROWS] = {&journal__profile_rows__descriptor, read_profile_rows},
    [FIELD_CHUNK_PROFILE_END] = {&journal__profile_end__descriptor, read_profile_end},
};

/* Returns false if @record is malformed. One of an unknown kind is skipped. */
static bool read_record(struct journal_reader *reader, const struct wire_field *record)
{
    if (record->number == FIELD_CHUNK_FILES || record->number == FIELD_CHUNK_MORE_FILES) {
        if (record->type != WIRE_BYTES || !unpack_columns(reader->columns, record->value))
            return false;
        read_files(reader);
        return true;
    }
    if (record->number >= G_N_ELEMENTS(record_types) || !record_types[record->number].read)
        return true;
    const struct record_type *type = &record_types[record->number];
    const void *message = NULL;
    if (record->type == WIRE_BYTES)
        message = arena_unpack(&reader->arena, type->message, record->value);
    if (message)
        type->read(reader, message);
    return message != NULL;
}

void journal_reader_add(struct journal_reader *reader, const struct wire_field *record)
{
    if (read_record(reader, record))
        return;
    journal_reader_reject(reader, "a record is malformed");
    profile_reader_abandon(&reader->profiles);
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
    for (size_t i = 0; i < COLUMN_END; i++)
        g_array_unref(reader->columns[i]);
    struct recording *recording = recording_builder_finish(reader->builder);
    add_profiles(reader, recording);
    add_file_gaps(reader, recording);
    g_ptr_array_unref(reader->losses);
    g_free(reader->first_fault);
    g_free(reader);
    return recording;
}
