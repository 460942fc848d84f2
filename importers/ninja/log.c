/*
 * Reads one run from a .ninja_log. After the header, each line is one output:
 *
 *     start_ms <tab> end_ms <tab> mtime <tab> path <tab> hash of the command
 */
#include "base/arrays.h"
#include "base/error.h"
#include "base/units.h"
#include "importers/importer.h"
#include "importers/ninja/runs.h"

#include <string.h>

#define HEADER "# ninja log v"

enum {
    OLDEST_VERSION = 5,
    NEWEST_VERSION = 7,
    MAX_SHORT_LINES = 10000,
};

enum field {
    FIELD_START,
    FIELD_END,
    FIELD_MTIME,
    FIELD_OUTPUT,
    FIELD_HASH,
    FIELD_COUNT
};

struct log {
    int version;
    GArray *entries;              /* struct ninja_entry */
    struct string_table *outputs; /* of all runs; the profile gets those of one */
    bool cut_short;
    size_t line, short_lines, first_short_line;
};

static bool read_header(char *line, struct log *log, GError **error)
{
    guint64 version;
    if (!g_str_has_prefix(line, HEADER) ||
        !g_ascii_string_to_unsigned(line + strlen(HEADER), 10, 0, INT_MAX, &version, NULL))
        return error_set(error,
                         "expected \"" HEADER "N\"; import the .ninja_log of a build folder");
    if (version < OLDEST_VERSION || version > NEWEST_VERSION)
        return error_set(error,
                         "this is version %d of Ninja's log, and buildprof reads %d to %d; record "
                         "the build with 'buildprof -- ninja' instead",
                         (int)version, OLDEST_VERSION, NEWEST_VERSION);
    log->version = version;
    return true;
}

/* The unit shows in the size: seconds before Ninja 1.9, then nanoseconds, and on Windows ticks of
 * 100 ns from the last day of 2000. A time that fits none of these is of no use. */
static void set_mtime(struct ninja_entry *entry, int64_t mtime)
{
    static const struct {
        int64_t least, limit, per_second, epoch_s;
    } clocks[] = {
        {100000000, 9000000000, 1, 0},
        {1000000000000000, 100000000000000000, 10000000, 978296800},
        {100000000000000000, INT64_MAX, NS_PER_S, 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(clocks); i++) {
        int64_t per_second = clocks[i].per_second;
        if (mtime < clocks[i].least || mtime >= clocks[i].limit)
            continue;
        entry->mtime_ms = (clocks[i].epoch_s + mtime / per_second) * 1000 +
                          mtime % per_second * 1000 / per_second;
        entry->whole_seconds = mtime % per_second == 0;
    }
}

static bool fail_field(const char *what, const char *text, GError **error)
{
    return error_set(error, "\"%.40s\" is not %s; delete this line", text, what);
}

/* Ninja itself skips a line with too few fields, as a killed run leaves one. */
static bool skip_short_line(struct log *log, GError **error)
{
    if (!log->short_lines++)
        log->first_short_line = log->line;
    return log->short_lines <= MAX_SHORT_LINES ||
           error_set(error, "over %d lines have too few fields, from line %zu on; delete them",
                     MAX_SHORT_LINES, log->first_short_line);
}

static bool read_entry(char *line, struct log *log, GError **error)
{
    char *fields[FIELD_COUNT];
    for (int i = 0; i < FIELD_COUNT; i++)
        if (!(fields[i] = strsep(&line, "\t")))
            return skip_short_line(log, error);

    gint64 start_ms, end_ms, mtime;
    guint64 hash;
    if (!g_ascii_string_to_signed(fields[FIELD_START], 10, 0, UINT32_MAX, &start_ms, NULL))
        return fail_field("a start time", fields[FIELD_START], error);
    if (!g_ascii_string_to_signed(fields[FIELD_END], 10, start_ms, UINT32_MAX, &end_ms, NULL))
        return fail_field("an end time at or after the start", fields[FIELD_END], error);
    if (!g_ascii_string_to_signed(fields[FIELD_MTIME], 10, INT64_MIN, INT64_MAX, &mtime, NULL))
        return fail_field("a modification time", fields[FIELD_MTIME], error);
    if (!g_ascii_string_to_unsigned(fields[FIELD_HASH], 16, 0, UINT64_MAX, &hash, NULL))
        return fail_field("a command's hash", fields[FIELD_HASH], error);

    struct ninja_entry entry = {
        .start_ms = start_ms,
        .end_ms = end_ms,
        .hash = hash,
        .output = string_table_intern(log->outputs, fields[FIELD_OUTPUT]),
    };
    set_mtime(&entry, mtime);
    g_array_append_val(log->entries, entry);
    return true;
}

static bool read_lines(struct byte_stream *stream, struct log *log, GError **error)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (struct bytes text; (text = stream_line(stream)).size;) {
        log->line++;
        bool newline = text.data[text.size - 1] == '\n';
        g_string_append_len(g_string_truncate(line, 0), (const char *)text.data, text.size);
        if (!*g_strstrip(line->str))
            continue;
        if (log->version && !newline) {
            log->cut_short = true;
        } else if (!(log->version ? read_entry : read_header)(line->str, log, error)) {
            g_prefix_error(error, "line %zu: ", log->line);
            return false;
        }
    }
    return true;
}

/* Adds the command whose lines start at @first, and returns the line after them. */
static guint add_command(const struct log *log, guint first, struct profile *profile)
{
    const struct ninja_entry *entries = (const struct ninja_entry *)log->entries->data;
    const struct ninja_entry *entry = &entries[first];
    g_autoptr(GString) others = g_string_new(NULL);
    guint next = first + 1;
    for (; next < log->entries->len && entries[next].run == entry->run &&
           ninja_same_command(entry, &entries[next]);
         next++)
        g_string_append_printf(others, "%s%s", others->len ? "\t" : "",
                               string_table_get(log->outputs, entries[next].output));
    struct profile_span span = {
        .start_ns = entry->start_ms * NS_PER_MS,
        .end_ns = entry->end_ms * NS_PER_MS,
        .name = profile_intern(profile, string_table_get(log->outputs, entry->output)),
        .detail = others->len ? profile_intern(profile, others->str) : 0,
    };
    g_array_append_val(profile->spans, span);
    return next;
}

static void add_run(const struct log *log, uint32_t run, struct profile *profile)
{
    struct profile_thread thread = {.name = profile_intern(profile, "ninja")};
    g_array_append_val(profile->threads, thread);
    for (guint i = 0; i < log->entries->len;) {
        if (g_array_index(log->entries, struct ninja_entry, i).run == run)
            i = add_command(log, i, profile);
        else
            i++;
    }
}

static bool load(struct byte_stream *input, const struct import_options *options,
                 struct profile *profile, GError **error)
{
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(struct ninja_entry));
    g_autoptr(string_table) outputs = string_table_new();
    struct log log = {.entries = entries, .outputs = outputs};
    if (!read_lines(input_text(input), &log, error))
        return false;

    struct ninja_runs runs = ninja_runs_find(entries, log.version);
    g_autoptr(GArray) doubtful = runs.doubtful;
    if (runs.count == 0)
        return error_set(error, "line 2: the log holds no finished command; run ninja first");
    int64_t run = options->run > 0 ? options->run : (int64_t)runs.count + MIN(options->run, -1) + 1;
    if (run < 1 || run > runs.count)
        return error_set(error, "there is no run %d; give --run a number from 1 to %u",
                         options->run, runs.count);
    add_run(&log, run, profile);

    profile->variant =
        profile_printf(profile, "version %d, run %u of %u", log.version, (unsigned)run, runs.count);
    if (run <= runs.rewritten)
        profile_note(profile, "Ninja has rewritten this log, so its runs were told apart by file "
                              "times, and each lacks the commands that were run again later");
    FOR_ROWS (const uint32_t, later, doubtful)
        if (*later == run || *later == run + 1)
            profile_note(profile,
                         "only file times tell runs %u and %u apart; they are one if the commands "
                         "of the first keep old times, as 'cp -p' does",
                         *later - 1, *later);
    if (runs.count > 1 && options->run == 0)
        profile_note(profile, "this is the last of %u runs; choose another with 'import --run N'",
                     runs.count);
    if (log.short_lines)
        profile_note(profile, "lines with too few fields are left out: %zu, starting with line %zu",
                     log.short_lines, log.first_short_line);
    if (log.cut_short)
        profile_note(profile, "the last line has no newline, so it was left out as unfinished");
    return true;
}

static bool sniff(struct bytes head)
{
    return bytes_start_with(bytes_skip_blank(head), HEADER, strlen(HEADER));
}

const struct importer ninja_log_importer = {PROFILE_NINJA_LOG, sniff, load};
