/* No text of the schema reaches a file without being redacted. */
#include "cli/import/merge.h"
#include "cli/io/recording_file.h"
#include "model/declared_graph.h"
#include "tracefmt/container.h"
#include "tracefmt/journal/writer.h"
#include "tracefmt/trace_reader.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <journal.pb-c.h>
#include <sys/mman.h>
#include <unistd.h>

#define SECRET "planted+secret"

static char text[] = "/a/" SECRET "/b";
static char *words[] = {"first", text, NULL};
static const struct outline_include includes[2];

/* A new text field of journal.proto needs a value here. */
static const struct event planted[] = {
    {EVENT_BUILD_START, .start = {.argv = words,
                                  .cwd = text,
                                  .backend = text,
                                  .labels = words,
                                  .version = text,
                                  .hostname = text,
                                  .kernel = text,
                                  .machine = text,
                                  .cpu_model = text}},
    {EVENT_PATH, .path = {1, text}},
    {EVENT_SPAWN, .spawn = {1}},
    {EVENT_EXEC, .exec = {1, .argv = words, .argv_expanded = words, .env = words, .exe_id = text,
                          .stdio = {text, text, text}}},
    {EVENT_EXIT, .exit = {1, .jobserver = text}},
    {EVENT_GAP, .gap = {text, text}},
    {EVENT_OUTLINE, .outline = {1, .include_count = 2, .includes = includes, .spellings = words}},
    {EVENT_BUILD_END},
};

static bool holds(struct wire_span bytes, const char *wanted)
{
    return memmem(bytes.data, bytes.length, wanted, strlen(wanted));
}

/* Adds to @redacted each field that has a placeholder. */
static void search(const ProtobufCMessageDescriptor *type, struct wire_span fields,
                   GHashTable *redacted)
{
    cr_expect_not(holds(fields, SECRET), "%s leaks", type->name);
    for (struct wire_field field; wire_next(&fields, &field) == WIRE_FIELD;) {
        const ProtobufCFieldDescriptor *about =
            protobuf_c_message_descriptor_get_field(type, field.number);
        if (type == &journal__packet__descriptor && field.number == FIELD_PACKET_CHUNK) {
            g_auto(wire) chunk = {0};
            cr_assert(chunk_inflate(&chunk, field.value, CHUNK_BYTES));
            search(&journal__chunk__descriptor, (struct wire_span){chunk.data, chunk.length},
                   redacted);
        } else if (about && about->type == PROTOBUF_C_TYPE_MESSAGE) {
            search(about->descriptor, field.value, redacted);
        } else if (holds(field.value, REDACT_PLACEHOLDER)) {
            g_hash_table_add(redacted, (gpointer)about);
        }
    }
}

static void expect_every_text(const ProtobufCMessageDescriptor *type, GHashTable *redacted)
{
    for (const ProtobufCFieldDescriptor *at = type->fields; at < type->fields + type->n_fields;
         at++) {
        if (at->type == PROTOBUF_C_TYPE_MESSAGE)
            expect_every_text(at->descriptor, redacted);
        else if (at->type == PROTOBUF_C_TYPE_BYTES || at->type == PROTOBUF_C_TYPE_STRING)
            cr_expect(g_hash_table_contains(redacted, at), "%s.%s has no redacted secret",
                      type->name, at->name);
    }
}

static void add_declared_graph(struct journal_writer *writer)
{
    g_autoptr(declared_graph) graph = declared_graph_new(1, DECLARED_MAKE);
    graph->directory = graph->failure = graph->withheld = text;
    struct declared_target *target = declared_target(graph, declared_graph_append(graph, text));
    target->path = target->real_path = target->rule_file = text;
    journal_writer_add_declared(writer, graph);
    cr_assert(journal_writer_flush(writer, NULL));
}

static void plant_and_search(bool known_in_time)
{
    g_autoptr(redactor) hider = redactor_new(NULL, NULL, NULL);
    if (known_in_time)
        redactor_learn(hider, "TOKEN=" SECRET);
    int fd = memfd_create("journal", 0);
    g_autoptr(journal_writer) writer = journal_writer_new(fd, redactor_filter(hider));
    for (size_t i = 0; i < G_N_ELEMENTS(planted); i++) {
        journal_writer_add(writer, &planted[i]);
        cr_assert(journal_writer_flush(writer, NULL));
    }
    add_declared_graph(writer);
    if (!known_in_time) {
        redactor_learn(hider, "TOKEN=" SECRET);
        journal_writer_revise(writer, NULL);
    }
    lseek(fd, 0, SEEK_SET);
    g_autoptr(recording) loaded = trace_read(fd, NULL, NULL);
    close(fd);
    cr_assert(loaded && loaded->complete);
    cr_expect(loaded->start.redacted && loaded->processes[1].redacted &&
              recording_path_is_redacted(loaded, 1));
    recording_add_profile(loaded, profile_new(PROFILE_SPARKLES, text));
    merge_redact(loaded, hider);

    g_autofree char *file = NULL;
    size_t size;
    FILE *stream = open_memstream(&file, &size);
    g_autoptr(build) analysed = build_new(loaded);
    write_recording(stream, analysed, NULL);
    fclose(stream);
    g_autoptr(GHashTable) redacted = g_hash_table_new(NULL, NULL);
    search(&journal__file__descriptor, (struct wire_span){(uint8_t *)file, size}, redacted);
    expect_every_text(&journal__chunk__descriptor, redacted);
}

Test(journal_filter, a_known_secret_in_every_text_field)
{
    plant_and_search(true);
}

Test(journal_filter, a_secret_recognised_late_in_every_text_field)
{
    plant_and_search(false);
}

/* As a full disk leaves it. */
Test(journal_filter, a_journal_cut_at_any_byte_is_revised)
{
    for (off_t cut = 1;; cut++) {
        g_autoptr(redactor) hider = redactor_new(NULL, NULL, NULL);
        int fd = memfd_create("journal", 0);
        g_autoptr(journal_writer) writer = journal_writer_new(fd, redactor_filter(hider));
        for (size_t i = 0; i < G_N_ELEMENTS(planted); i++)
            journal_writer_add(writer, &planted[i]);
        cr_assert(journal_writer_flush(writer, NULL));
        bool is_whole = cut == lseek(fd, 0, SEEK_CUR);
        cr_assert_eq(ftruncate(fd, cut), 0);
        redactor_learn(hider, "TOKEN=" SECRET);
        journal_writer_revise(writer, NULL);
        lseek(fd, 0, SEEK_SET);
        g_autoptr(recording) loaded = trace_read(fd, NULL, NULL);
        close(fd);
        cr_assert(!loaded || strcmp(loaded->start.cwd, "/a/" REDACT_PLACEHOLDER "/b") == 0);
        if (is_whole) {
            cr_assert(loaded && loaded->complete);
            return;
        }
    }
}

Test(journal_filter, a_revision_is_handed_back_only_if_the_file_cannot_take_it)
{
    for (int is_sealed = 0; is_sealed <= 1; is_sealed++) {
        g_autoptr(redactor) hider = redactor_new(NULL, NULL, NULL);
        int fd = memfd_create("journal", MFD_ALLOW_SEALING);
        g_autoptr(journal_writer) writer = journal_writer_new(fd, redactor_filter(hider));
        for (size_t i = 0; i < G_N_ELEMENTS(planted); i++)
            journal_writer_add(writer, &planted[i]);
        cr_assert(journal_writer_flush(writer, NULL));
        cr_assert_eq(fcntl(fd, F_ADD_SEALS, is_sealed ? F_SEAL_WRITE | F_SEAL_GROW : 0), 0);
        redactor_learn(hider, "TOKEN=" SECRET);
        g_autoptr(GBytes) unstored = NULL;
        cr_assert(journal_writer_revise(writer, &unstored));
        cr_assert_eq(unstored != NULL, is_sealed);
        lseek(fd, 0, SEEK_SET);
        g_autoptr(recording) loaded =
            unstored ? trace_parse(unstored, NULL, NULL) : trace_read(fd, NULL, NULL);
        close(fd);
        cr_assert(loaded && loaded->complete);
        cr_assert_str_eq(loaded->start.cwd, "/a/" REDACT_PLACEHOLDER "/b");
    }
}
