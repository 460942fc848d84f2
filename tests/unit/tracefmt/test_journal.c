/* Recordings through files and back: whole, cut, damaged, newer and hostile. */
#include "cli/io/recording_file.h"
#include "tests/support/synthetic.h"
#include "tracefmt/container.h"
#include "tracefmt/journal/writer.h"
#include "tracefmt/trace_reader.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <journal.pb-c.h>
#include <unistd.h>
#include <zlib.h>

static struct synthetic *random_build(uint32_t seed, uint32_t processes, int accesses)
{
    static char *expanded[] = {"cc", "", "-DX=\xff\n", NULL}, *none[] = {NULL};
    static char *pairs[] = {"A=1", "B=", NULL};
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    struct synthetic *build = synthetic_new("make '' -j2");
    synthetic_start(build)->labels = pairs;
    *synthetic_end(build) = (struct build_end){0, 15, MS(40), MS(3), MS(2)};
    for (uint32_t id = 1; id <= processes; id++) {
        uint32_t parent = id == 1 ? 0 : g_rand_int_range(random, 1, (int)id);
        g_autofree char *command = g_strdup_printf("cc -c %x.c", g_rand_int(random));
        if (id % 5 == 0) {
            synthetic_fork(build, parent, US(id));
            continue;
        }
        synthetic_run(build, parent, US(id), command);
        struct process_exec *program = synthetic_program(build, id);
        program->argv_expanded = (char **[]){NULL, expanded, none}[id % 3];
        program->env = id % 2 ? pairs : NULL;
        program->exe_id = id % 2 ? "id" : NULL;
        program->stdio[id % 3] = "/dev/null";
        program->redacted = id % 7 == 0;
    }
    for (int i = 0; i < accesses; i++) {
        enum file_op op = g_rand_int_range(random, 0, FILE_OP_COUNT);
        /* The two records of accesses keep no order between calls of the same microsecond. */
        int ts_us = g_rand_int_range(random, 0, 25000) * 2 + (op >= FILE_MKDIR);
        g_autofree char *path =
            g_strdup_printf("\xfe%d", g_rand_int_range(random, 0, accesses / 4));
        synthetic_file(build, g_rand_int_range(random, 1, (int)processes + 1), US(ts_us), op,
                       g_rand_int_range(random, 0, 256), path,
                       op >= FILE_RENAME && op <= FILE_SYMLINK ? "to" : NULL);
    }
    synthetic_load(build, MS(1), 123, UINT64_C(1) << 40);
    synthetic_pace(build, MS(1), (struct pace_sample){PACE_VERSION, {1, 2, UINT32_MAX}});
    synthetic_gap(build, 1, MS(2), "daemon", "detail");
    for (uint32_t id = processes; id >= 1; id--) {
        struct process_exit *ending = synthetic_exit(build, id, MS(50) + id, (int)id % 3);
        ending->end = id % 4 ? PROCESS_EXITED : PROCESS_KILLED;
        ending->usage =
            (struct usage){g_rand_int(random), id, (uint64_t)id << 33, id + 1, id + 2, id + 3};
        ending->jobserver = id % 2 ? "pipe:7" : NULL;
        ending->owns_jobserver = id % 3 == 0;
        ending->oom_killed = id % 8 == 0;
    }
    return build;
}

static bool same_vector(char **a, char **b)
{
    return a && b ? g_strv_equal((const char *const *)a, (const char *const *)b) : a == b;
}

static bool same_access(const struct file_access *a, const struct file_access *b)
{
    return a->ts_ns == b->ts_ns && a->last_ts_ns == b->last_ts_ns && a->path == b->path &&
           a->to == b->to && a->count == b->count && a->op == b->op && a->flags == b->flags;
}

static bool same_process(const struct process *a, const struct process *b)
{
    bool same = a->parent == b->parent && a->pid == b->pid && a->ppid == b->ppid &&
                a->execed == b->execed && a->redacted == b->redacted &&
                a->interrupted == b->interrupted && same_vector(process_argv(a), process_argv(b)) &&
                same_vector(process_argv_expanded(a), process_argv_expanded(b)) &&
                same_vector(a->context->env, b->context->env) &&
                g_strcmp0(a->context->exe_id, b->context->exe_id) == 0 && a->exe == b->exe &&
                a->cwd == b->cwd && a->start_ns == b->start_ns && a->end_ns == b->end_ns &&
                a->end == b->end && a->status == b->status &&
                memcmp(&a->usage, &b->usage, sizeof a->usage) == 0 &&
                g_strcmp0(a->context->jobserver, b->context->jobserver) == 0 &&
                a->owns_jobserver == b->owns_jobserver && a->oom_killed == b->oom_killed &&
                a->access_count == b->access_count;
    for (size_t fd = 0; same && fd < G_N_ELEMENTS(a->context->stdio); fd++)
        same = g_strcmp0(a->context->stdio[fd], b->context->stdio[fd]) == 0;
    struct file_access left = process_accesses(a), right = process_accesses(b);
    while (same && file_access_next(&left) && file_access_next(&right))
        same = same_access(&left, &right);
    return same;
}

static bool same_end(const struct build_end *a, const struct build_end *b)
{
    return a->exit_code == b->exit_code && a->interrupt_signal == b->interrupt_signal &&
           a->interrupt_ns == b->interrupt_ns && a->recorder_cpu_ns == b->recorder_cpu_ns &&
           a->stopped_ns == b->stopped_ns && a->stops == b->stops &&
           a->slow_opens == b->slow_opens && a->oom_kills == b->oom_kills &&
           a->unopened_edit_unix_ns == b->unopened_edit_unix_ns;
}

static void assert_same(const struct recording *a, const struct recording *b)
{
    cr_assert(a->complete == b->complete && a->wall_ns == b->wall_ns && a->end_ns == b->end_ns &&
              a->process_count == b->process_count && a->gaps->len == b->gaps->len &&
              a->load->len == b->load->len && a->pace->len == b->pace->len &&
              same_end(&a->end, &b->end) &&
              string_table_end(a->paths) == string_table_end(b->paths) &&
              same_vector(a->start.argv, b->start.argv) &&
              same_vector(a->start.labels, b->start.labels) &&
              a->start.start_unix_ns == b->start.start_unix_ns);
    bool same = !a->load->len ||
                memcmp(a->load->data, b->load->data, a->load->len * sizeof(struct load_point)) == 0;
    same &= !a->pace->len ||
            memcmp(a->pace->data, b->pace->data, a->pace->len * sizeof(struct pace_point)) == 0;
    for (uint32_t id = 1; id < string_table_end(a->paths); id++)
        same &= strcmp(recording_path(a, id), recording_path(b, id)) == 0;
    for (uint32_t id = 1; id <= a->process_count; id++)
        same &= same_process(&a->processes[id], &b->processes[id]);
    cr_assert(same);
}

/* What is left of a file must be true of the whole. */
static void assert_part_of(const struct recording *part, const struct recording *whole)
{
    bool agrees = part->process_count <= whole->process_count;
    for (uint32_t id = 1; agrees && id <= part->process_count; id++) {
        const struct process *a = &part->processes[id], *b = &whole->processes[id];
        agrees = a->pid == b->pid && a->start_ns == b->start_ns &&
                 (!a->execed || same_vector(process_argv(a), process_argv(b))) &&
                 (a->end == PROCESS_RUNNING || a->end_ns == b->end_ns);
    }
    cr_assert(agrees);
}

static const struct gap *last_gap(const struct recording *recording)
{
    cr_assert_gt(recording->gaps->len, 0);
    return &g_array_index(recording->gaps, struct gap, recording->gaps->len - 1);
}

static GBytes *finished_file(struct recording *recording)
{
    char *data;
    size_t length;
    FILE *stream = open_memstream(&data, &length);
    g_autoptr(build) analysed = build_new(recording);
    write_recording(stream, analysed, NULL);
    fclose(stream);
    return g_bytes_new_take(data, length);
}

/* Parses a copy of just that size, so that the sanitizers see any overrun. */
static struct recording *parse(const void *data, size_t length, GError **error)
{
    g_autoptr(GBytes) bytes = g_bytes_new(data, length);
    return trace_parse(bytes, NULL, error);
}

/* Returns the file of @build: finished, or as it is streamed. */
static GBytes *file_of(struct synthetic *build, bool finished)
{
    g_autoptr(GBytes) journal = synthetic_journal(build);
    g_autoptr(recording) read = trace_parse(journal, NULL, NULL);
    return finished ? finished_file(read) : g_steal_pointer(&journal);
}

Test(journal, random_builds_round_trip)
{
    for (uint32_t seed = 1; seed <= 12; seed++) {
        bool large = seed > 10; /* many chunks, and more processes than a batch has slots */
        g_autoptr(synthetic) build =
            random_build(seed, large ? 20000 : seed * 3, large ? 80000 : 200);
        g_autoptr(recording) expected = synthetic_finish(build);
        g_autoptr(GBytes) file = file_of(build, seed % 2);
        g_autoptr(recording) read = trace_parse(file, NULL, NULL);
        cr_assert(read && read->complete && read->format == 1);
        assert_same(read, expected);
    }
}

Test(journal, the_proto_file_describes_all_of_the_journal)
{
    g_autoptr(synthetic) build = random_build(1, 5, 40);
    g_autoptr(GBytes) bytes = synthetic_journal(build);
    Journal__File *file =
        journal__file__unpack(NULL, g_bytes_get_size(bytes), g_bytes_get_data(bytes, NULL));
    cr_assert(file && file->n_packet == 2 && file->packet[0]->header->streamed);

    uint8_t inflated[65536];
    uLongf length = sizeof inflated;
    ProtobufCBinaryData stream = file->packet[1]->chunk;
    cr_assert_eq(uncompress(inflated, &length, stream.data, stream.len), Z_OK);
    Journal__Chunk *chunk = journal__chunk__unpack(NULL, length, inflated);
    cr_assert(chunk && chunk->base.n_unknown_fields == 0);
    cr_assert(chunk->n_spawn == 5 && chunk->n_exec == 4 && chunk->n_exit == 5);
    cr_assert_eq(chunk->files[0]->n_kind + chunk->more_files[0]->n_kind, 40 + 4);
    cr_assert_eq(chunk->build_start[0]->cpu_millicores, 8000);
    cr_assert_eq(chunk->build_end[0]->stopped_ns, MS(2));
    journal__chunk__free_unpacked(chunk, NULL);
    journal__file__free_unpacked(file, NULL);
}

Test(journal, a_file_cut_at_any_byte_gives_what_came_before_and_stays_flagged)
{
    g_autoptr(synthetic) build = random_build(1, 6, 20);
    g_autoptr(recording) whole = synthetic_finish(build);
    for (int finished = 0; finished <= 1; finished++) {
        g_autoptr(GBytes) file = file_of(build, finished);
        uint32_t most = 0;
        for (size_t length = 0; length < g_bytes_get_size(file); length++) {
            g_autoptr(GError) error = NULL;
            g_autoptr(recording) part = parse(g_bytes_get_data(file, NULL), length, &error);
            if (!part) {
                cr_assert_eq(most, 0);
                cr_assert(strstr(error->message, length ? "cut short" : "empty"), "%zu: %s", length,
                          error->message);
                continue;
            }
            cr_assert(!part->complete && part->process_count >= most, "at %zu", length);
            cr_assert_str_eq(last_gap(part)->kind, "cut", "at %zu", length);
            assert_part_of(part, whole);
            most = part->process_count;
            if (length % 16 == 0) {
                g_autoptr(GBytes) redrawn = finished_file(part);
                g_autoptr(recording) again = trace_parse(redrawn, NULL, NULL);
                assert_same(again, part);
            }
        }
        cr_assert_eq(most, whole->process_count);
    }
}

Test(journal, damage_at_any_byte_is_flagged_or_refused)
{
    static const uint8_t flips[] = {0x01, 0x80, 0xff};
    g_autoptr(synthetic) build = random_build(2, 6, 20);
    g_autoptr(recording) whole = synthetic_finish(build);
    for (int finished = 0; finished <= 1; finished++) {
        size_t length;
        g_autofree uint8_t *data = g_bytes_unref_to_data(file_of(build, finished), &length);
        for (size_t i = 0; i < length * sizeof flips; i++) {
            data[i / sizeof flips] ^= flips[i % sizeof flips];
            g_autoptr(GError) error = NULL;
            g_autoptr(recording) part = parse(data, length, &error);
            data[i / sizeof flips] ^= flips[i % sizeof flips];
            cr_assert_neq(!part, !error);
            if (part)
                assert_part_of(part, whole);
            if (part && part->complete) { /* a partial file has bits that carry nothing */
                cr_assert_not(finished, "byte %zu", i / sizeof flips);
                assert_same(part, whole);
            }
        }
    }
}

Test(journal, damage_in_a_later_chunk_keeps_the_earlier_ones)
{
    g_autoptr(synthetic) build = random_build(3, 20000, 100);
    g_autoptr(recording) whole = synthetic_finish(build);
    size_t length;
    g_autofree uint8_t *data = g_bytes_unref_to_data(file_of(build, false), &length);
    data[length / 2] ^= 0x10;
    g_autoptr(recording) part = parse(data, length, NULL);
    cr_assert(part && !part->complete && part->process_count > 0);
    cr_assert_str_eq(last_gap(part)->kind, "damaged");
    assert_part_of(part, whole);
}

/* Parses a partial file of one process and one path, with @records before the build's end. */
static struct recording *parse_with(const void *records, size_t length)
{
    g_auto(chunk_writer) file = {0};
    container_header(&file.packets, true);
    wire_bytes(&file.packets, FIELD_FILE_PACKET, "\xc0\x3e\x01",
               3); /* a packet of an unknown kind */
    struct wire *out = chunk_writer_records(&file);
    wire_text(out, FIELD_CHUNK_BUILD_START, "\xc0\x3e\x01"); /* with an unknown field */
    wire_text(out, FIELD_CHUNK_SPAWN, "\x10\x01");
    wire_text(out, FIELD_CHUNK_PATH, "\x08\x01\x12\x02/f");
    wire_append(out, records, length);
    wire_text(out, FIELD_CHUNK_BUILD_END, "");
    chunk_writer_close(&file);
    return parse(file.packets.data, file.packets.length, NULL);
}

Test(journal, what_a_later_version_adds_is_passed_over)
{
    g_auto(wire) records = {0};
    wire_text(&records, 999, "a new record");
    wire_text(&records, FIELD_CHUNK_EXIT, "\x10\x01\x18\x63"); /* a new way to end */
    size_t files = wire_begin(&records, FIELD_CHUNK_FILES);
    wire_bytes(&records, 1, "\x02", 1);
    wire_bytes(&records, 2, "\x02", 1);
    wire_bytes(&records, 3, "\x0f\x80\x40", 3); /* a new operation, then a read with a new flag */
    wire_bytes(&records, 4, "\x02\x00", 2);
    wire_bytes(&records, 5, "\x00\x00", 2);
    wire_end(&records, files);

    g_autoptr(recording) read = parse_with(records.data, records.length);
    cr_assert(read && read->complete);
    cr_assert(read->processes[1].end == PROCESS_RELEASED && read->processes[1].access_count == 1);
    cr_assert_str_eq(last_gap(read)->kind, "newer-format");
}

Test(journal, a_senseless_event_costs_only_itself)
{
    g_auto(wire) records = {0};
    wire_text(&records, FIELD_CHUNK_EXIT, "\x10\x09");
    wire_text(&records, FIELD_CHUNK_FILES, "\x0a\x01\x02\x12\x01\x7f");
    wire_text(&records, FIELD_CHUNK_SPAWN, "\x10\x02");
    g_autoptr(recording) read = parse_with(records.data, records.length);
    cr_assert(read && !read->complete && read->ended && read->process_count == 2);
    cr_assert(strstr(last_gap(read)->detail, "2 of the events"));
}

Test(journal, columns_may_come_in_pieces_and_a_bad_access_costs_only_itself)
{
    g_auto(wire) records = {0};
    size_t files = wire_begin(&records, FIELD_CHUNK_FILES);
    wire_varint(&records, FIELD_FILES_PROCESS_DELTA, wire_zigzag(1));
    wire_varint(&records, FIELD_FILES_RUN_LENGTH, 3);
    const int path_steps[] = {1, 7, -7}, ops[] = {FILE_MISS, FILE_READ, FILE_WRITE};
    for (size_t i = 0; i < G_N_ELEMENTS(ops); i++) {
        wire_varint(&records, FIELD_FILES_KIND, ops[i]);
        wire_varint(&records, FIELD_FILES_PATH_DELTA, wire_zigzag(path_steps[i]));
        wire_varint(&records, FIELD_FILES_TS_DELTA_US, wire_zigzag(100000));
    }
    wire_end(&records, files);

    g_autoptr(recording) read = parse_with(records.data, records.length);
    cr_assert(read && read->processes[1].access_count == 2);
    struct file_access access = process_accesses(&read->processes[1]);
    cr_assert(file_access_next(&access) && access.op == FILE_MISS && access.ts_ns == 100000000);
    cr_assert(file_access_next(&access) && access.op == FILE_WRITE && access.ts_ns == 300000000);
    cr_assert(strstr(last_gap(read)->detail, "1 of the events"));
    cr_assert(strstr(last_gap(read)->detail, "unknown path"));
}

Test(journal, a_newer_format_says_so)
{
    g_auto(wire) file = {0};
    container_header(&file, false);
    file.data[file.length - 1] = FORMAT_VERSION + 1;
    g_autoptr(GError) error = NULL;
    cr_assert_null(parse(file.data, file.length, &error));
    cr_assert(strstr(error->message, "newer") && strstr(error->message, "upgrade"));
}

Test(journal, a_chunk_may_inflate_only_so_far_and_ours_never_do)
{
    g_autofree char *command = g_strnfill(4 << 20, 'x');
    g_autoptr(synthetic) build = synthetic_new(command);
    g_autoptr(GBytes) padded = synthetic_journal(build);
    g_autoptr(recording) read = trace_parse(padded, NULL, NULL);
    cr_assert(read && read->complete && strcmp(read->start.argv[0], command) == 0);

    g_auto(chunk_writer) chunk = {0};
    wire_text(chunk_writer_records(&chunk), FIELD_CHUNK_BUILD_START, "");
    wire_text(chunk_writer_records(&chunk), 999, command);
    g_auto(wire) bomb = {0};
    container_header(&bomb, true);
    size_t packet = wire_begin(&bomb, FIELD_FILE_PACKET);
    size_t stream = wire_begin(&bomb, FIELD_PACKET_CHUNK);
    container_deflate(&bomb, chunk.records.data, chunk.records.length);
    wire_end(&bomb, stream);
    wire_end(&bomb, packet);
    g_autoptr(GError) error = NULL;
    cr_assert_null(parse(bomb.data, bomb.length, &error));
    cr_assert(strstr(error->message, "damaged"));
}

Test(journal, a_full_disk_is_reported_at_every_flush)
{
    int fd = open("/dev/full", O_WRONLY | O_CLOEXEC);
    g_autoptr(journal_writer) writer = journal_writer_new(fd, NULL);
    for (int i = 0; i < 2; i++) {
        g_autoptr(GError) error = NULL;
        journal_writer_add(writer, &(struct event){EVENT_BUILD_START});
        cr_assert_not(journal_writer_flush(writer, &error));
        cr_assert(strstr(error->message, g_strerror(ENOSPC)));
    }
    close(fd);
}
