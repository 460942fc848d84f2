#include "importers/xctrace/rows.h"

#include "base/error.h"
#include "base/hash.h"

#include <inttypes.h>
#include <string.h>

#define DAMAGED "; the file is damaged, so export it again"
#define SPACES " \t\r\n"

enum {
    /* A ref to a list of addresses is a few bytes, and adds all of them to a stack. */
    FREE_COPIED_FRAMES = 1 << 20,
    COPIED_FRAMES_PER_BYTE = 4,
};

static const char *const sample_schemas[] = {"time-profile", "cpu-profile", "counters-profile",
                                             NULL};

static const struct {
    const char *mnemonic;
    enum xctrace_kind first, last; /* what its cells can be, apart from sentinels */
} columns[COLUMN_COUNT] = {
    [COLUMN_TIME] = {"time", XC_TIME, XC_TIME},
    [COLUMN_THREAD] = {"thread", XC_THREAD, XC_THREAD},
    [COLUMN_PROCESS] = {"process", XC_PROCESS, XC_PROCESS},
    [COLUMN_STATE] = {"thread-state", XC_STATE, XC_STATE},
    [COLUMN_WEIGHT] = {"weight", XC_WEIGHT_NS, XC_WEIGHT_EVENTS},
    [COLUMN_STACK] = {"stack", XC_BACKTRACE, XC_BACKTRACE},
};

void xctrace_rows_init(struct xctrace_rows *rows, struct profile *profile)
{
    *rows = (struct xctrace_rows){
        .parser = XML_ParserCreate(NULL),
        .profile = profile,
        .columns = g_array_new(FALSE, FALSE, sizeof(uint8_t)),
        .frames = g_array_sized_new(FALSE, FALSE, sizeof(uint32_t), 1),
        .addresses = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
        .threads = hash_pairs_new(),
    };
    if (!rows->parser)
        g_error("out of memory");
}

void xctrace_rows_clear(struct xctrace_rows *rows)
{
    XML_ParserFree(rows->parser);
    g_array_unref(rows->columns);
    g_array_unref(rows->frames);
    g_array_unref(rows->addresses);
    g_hash_table_unref(rows->threads);
}

void xctrace_fail(struct xctrace_rows *rows, const char *format, ...)
{
    if (rows->fault)
        return;
    FORMAT_ARGUMENTS(cause, format);
    XML_Parser parser = rows->parser;
    error_set(&rows->fault, "line %lu, column %lu: %s", XML_GetCurrentLineNumber(parser),
              XML_GetCurrentColumnNumber(parser) + 1, cause);
    XML_SetElementHandler(parser, NULL, NULL);
    XML_SetCharacterDataHandler(parser, NULL);
    XML_StopParser(parser, XML_FALSE);
}

/* Returns "" for one that is missing. */
static const char *attribute(const char **attributes, const char *name)
{
    for (; *attributes; attributes += 2)
        if (strcmp(attributes[0], name) == 0)
            return attributes[1];
    return "";
}

bool xctrace_number(const char *text, uint64_t *number)
{
    uint64_t value = 0;
    const char *at = text;
    for (; *at >= '0' && *at <= '9'; at++)
        if (__builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, *at - '0', &value))
            return false;
    *number = value;
    return at != text && !*at;
}

static uint32_t intern_until(struct profile *profile, const char *text, const char *end)
{
    g_autofree char *start = end ? g_strndup(text, end - text) : g_strdup(text);
    return *g_strchomp(start) ? profile_intern(profile, start) : 0;
}

/* "Main Thread  0xc59a6 (a.out, pid: 414)", or later "Main Thread (0xc59a6) (a.out, pid: 414)" */
static uint32_t thread_name(struct profile *profile, const char *fmt)
{
    const char *end = NULL;
    for (const char *tid = fmt; (tid = strstr(tid, "0x")); tid += 2) {
        const char *after = tid + 2 + strspn(tid + 2, "0123456789abcdefABCDEF");
        bool bracketed = tid > fmt && tid[-1] == '(';
        if (strncmp(after, bracketed ? ") (" : " (", 2 + bracketed) == 0)
            end = tid - bracketed;
    }
    return intern_until(profile, fmt, end);
}

static uint32_t frame_name(struct profile *profile, const char **attributes)
{
    const char *name = attribute(attributes, "name");
    if (!*name)
        name = attribute(attributes, "addr");
    return profile_intern(profile, *name ? name : "[unknown]");
}

static void open_schema(struct xctrace_rows *rows, const char **attributes)
{
    const char *name = attribute(attributes, "name");
    rows->schema = profile_intern(rows->profile, name);
    rows->schema_line = XML_GetCurrentLineNumber(rows->parser);
    rows->sampling = g_strv_contains(sample_schemas, name);
    if (rows->sampling && !rows->profile->variant)
        rows->profile->variant = rows->schema;
    g_array_set_size(rows->columns, 0);
}

void xctrace_rows_open(struct xctrace_rows *rows, struct xctrace_element *element,
                       const char **attributes)
{
    const char *fmt;
    switch (element->value.kind) {
    case XC_SCHEMA:
        open_schema(rows, attributes);
        break;
    case XC_ROW:
        rows->cell_count = 0;
        memset(rows->cells, 0, sizeof rows->cells);
        break;
    case XC_THREAD:
        element->label = thread_name(rows->profile, attribute(attributes, "fmt"));
        break;
    case XC_PROCESS:
        fmt = attribute(attributes, "fmt"); /* "a.out (414)" */
        element->label = intern_until(rows->profile, fmt, strrchr(fmt, '('));
        break;
    case XC_BACKTRACE:
        fmt = attribute(attributes, "fmt"); /* "mach_msg2_trap ← (8 other frames)" */
        element->label = intern_until(rows->profile, fmt, strstr(fmt, " ← "));
        element->first_frame = rows->frames->len;
        break;
    case XC_FRAME:
        element->value.number = frame_name(rows->profile, attributes);
        break;
    default:
        break;
    }
}

/* Returns the index of the thread. It is defined anew in each node, and the latest names hold. */
static uint32_t find_thread(struct xctrace_rows *rows, uint64_t tid, uint64_t process,
                            uint32_t name)
{
    GArray *threads = rows->profile->threads;
    uint32_t *number = hash_pairs_at(rows->threads, tid, (uint32_t)process);
    if (!*number)
        *number = g_array_set_size(threads, threads->len + 1)->len;
    g_array_index(threads, struct profile_thread, *number - 1) =
        (struct profile_thread){tid, (uint32_t)process, name, process >> 32};
    return *number - 1;
}

static uint32_t close_backtrace(struct xctrace_rows *rows, const struct xctrace_element *backtrace)
{
    uint32_t *frames = &g_array_index(rows->frames, uint32_t, backtrace->first_frame);
    uint32_t depth = rows->frames->len - backtrace->first_frame;
    if (depth == 0)
        return backtrace->value.number; /* that of the backtrace inside it, if any */
    depth -= frames[depth - 1] == 0;    /* an address of 0 ends a list */
    for (uint32_t i = 0; i < depth; i++)
        frames[i] = frames[i] ? frames[i] : profile_intern(rows->profile, "0x0");
    for (uint32_t i = 0; i < depth / 2; i++) {
        uint32_t inner = frames[i];
        frames[i] = frames[depth - 1 - i];
        frames[depth - 1 - i] = inner;
    }
    uint32_t stack = profile_intern_stack(rows->profile, frames, depth);
    g_array_set_size(rows->frames, backtrace->first_frame);
    return stack;
}

static void add_frame(struct xctrace_rows *rows, uint32_t name)
{
    if (rows->frames->len < PROFILE_MAX_STACK_DEPTH)
        g_array_append_val(rows->frames, name);
    else
        xctrace_fail(rows, "a stack is over the limit of %d frames" DAMAGED,
                     PROFILE_MAX_STACK_DEPTH);
}

/* Up to Xcode 14.2 a backtrace is lists of addresses, and only its leaf has a symbol. */
static void add_addresses(struct xctrace_rows *rows, const struct xctrace_element *backtrace,
                          uint64_t list)
{
    const uint32_t *names = &g_array_index(rows->addresses, uint32_t, list);
    uint32_t count = *names++;
    uint64_t bytes_read = XML_GetCurrentByteIndex(rows->parser);
    rows->frames_copied += count;
    if (rows->frames_copied > FREE_COPIED_FRAMES + bytes_read * COPIED_FRAMES_PER_BYTE)
        xctrace_fail(rows, "refs expand to more frames than any real export has" DAMAGED);
    for (uint32_t i = 0; i < count && !rows->fault; i++) {
        bool leaf = rows->frames->len == backtrace->first_frame;
        add_frame(rows, leaf && names[i] && backtrace->label ? backtrace->label : names[i]);
    }
}

static uint64_t read_number(struct xctrace_rows *rows, char *text, uint64_t max)
{
    uint64_t number;
    if ((xctrace_number(text, &number) || xctrace_number(g_strstrip(text), &number)) &&
        number <= max)
        return number;
    /* Other tables are read only for their ids. */
    if (rows->sampling) {
        g_autofree char *start = g_strndup(text, 40), *shown = g_strescape(start, NULL);
        xctrace_fail(rows, "\"%s\" is not a number from 0 to %" PRIu64 DAMAGED, shown, max);
    }
    return 0;
}

static uint64_t read_addresses(struct xctrace_rows *rows, char *text)
{
    uint32_t list = rows->addresses->len;
    g_array_set_size(rows->addresses, list + 1);
    for (char *word, *rest; (word = strtok_r(text, SPACES, &rest)); text = NULL) {
        uint64_t address = read_number(rows, word, UINT64_MAX);

        uint32_t name = address ? profile_printf(rows->profile, "0x%" PRIx64, address) : 0;
        g_array_append_val(rows->addresses, name);
    }
    g_array_index(rows->addresses, uint32_t, list) = rows->addresses->len - list - 1;
    return list;
}

static enum xctrace_column column_named(const char *mnemonic)
{
    for (int column = COLUMN_OTHER + 1; column < COLUMN_COUNT; column++)
        if (strcmp(columns[column].mnemonic, mnemonic) == 0)
            return column;
    return COLUMN_OTHER;
}

static void add_cell(struct xctrace_rows *rows, struct xctrace_value cell)
{
    size_t position = rows->cell_count++;
    if (!rows->sampling || position >= rows->columns->len || cell.kind == XC_SENTINEL)
        return;
    enum xctrace_column column = g_array_index(rows->columns, uint8_t, position);
    if (cell.kind >= columns[column].first && cell.kind <= columns[column].last)
        rows->cells[column] = cell;
    else if (column != COLUMN_OTHER)
        xctrace_fail(rows, "the wrong kind of element is in the %s column" DAMAGED,
                     columns[column].mnemonic);
}

static void add_sample(struct xctrace_rows *rows)
{
    const struct xctrace_value *cells = rows->cells;
    GArray *samples = rows->profile->samples;
    if (rows->cell_count < rows->columns->len || rows->columns->len == 0) {
        xctrace_fail(rows, "a row has %zu values for %u columns" DAMAGED, rows->cell_count,
                     rows->columns->len);
        return;
    }
    struct profile_sample sample = {cells[COLUMN_TIME].number, cells[COLUMN_WEIGHT].number,
                                    cells[COLUMN_THREAD].number, cells[COLUMN_STACK].number};
    if (!cells[COLUMN_THREAD].kind)
        sample.thread = find_thread(rows, 0, cells[COLUMN_PROCESS].number, 0);
    if (!cells[COLUMN_TIME].kind && samples->len)
        sample.ts_ns = g_array_index(samples, struct profile_sample, samples->len - 1).ts_ns;
    g_array_append_val(samples, sample);

    struct profile_thread *thread =
        &g_array_index(rows->profile->threads, struct profile_thread, sample.thread);
    if (!thread->pid && !thread->process_name) { /* it was defined without its process */
        thread->pid = (uint32_t)cells[COLUMN_PROCESS].number;
        thread->process_name = cells[COLUMN_PROCESS].number >> 32;
    }
    if (cells[COLUMN_WEIGHT].kind) {
        enum weight_unit unit = cells[COLUMN_WEIGHT].kind - XC_WEIGHT_NS;
        if (!rows->weight_units)
            rows->profile->weight_unit = unit;
        rows->weight_units |= 1U << unit;
    }
    rows->untimed += !cells[COLUMN_TIME].kind;
    rows->waiting += cells[COLUMN_STATE].number;
}

void xctrace_rows_close(struct xctrace_rows *rows, struct xctrace_element *element, char *text)
{
    uint64_t *number = &element->value.number;
    switch (element->value.kind) {
    case XC_ROW:
        if (rows->sampling)
            add_sample(rows);
        else
            rows->skipped++;
        break;
    case XC_THREAD:
        *number = find_thread(rows, element->tid, element->process, element->label);
        break;
    case XC_PROCESS:
        *number |= (uint64_t)element->label << 32;
        break;
    case XC_BACKTRACE:
        *number = close_backtrace(rows, element);
        break;
    case XC_MNEMONIC:
        *number = column_named(g_strstrip(text));
        break;
    case XC_STATE:
        *number = strcmp(g_strstrip(text), "Running") != 0;
        break;
    case XC_ADDRESSES:
        *number = read_addresses(rows, text);
        break;
    case XC_TIME:
        *number = read_number(rows, text, PROFILE_MAX_NS);
        break;
    case XC_PID:
        *number = read_number(rows, text, UINT32_MAX);
        break;
    default:
        if (element->value.kind >= XC_FIRST_WITH_TEXT)
            *number = read_number(rows, text, UINT64_MAX);
    }
}

#define WITHIN(parent, child) ((parent) << 8 | (child))

void xctrace_rows_adopt(struct xctrace_rows *rows, struct xctrace_element *parent,
                        struct xctrace_value child)
{
    if (parent->value.kind == XC_ROW) {
        add_cell(rows, child);
        return;
    }
    switch (WITHIN(parent->value.kind, child.kind)) {
    case WITHIN(XC_BACKTRACE, XC_FRAME):
        add_frame(rows, child.number);
        break;
    case WITHIN(XC_BACKTRACE, XC_ADDRESSES):
        add_addresses(rows, parent, child.number);
        break;
    case WITHIN(XC_BACKTRACE, XC_BACKTRACE):
    case WITHIN(XC_PROCESS, XC_PID):
    case WITHIN(XC_COL, XC_MNEMONIC):
        parent->value.number = child.number;
        break;
    case WITHIN(XC_THREAD, XC_TID):
        parent->tid = child.number;
        break;
    case WITHIN(XC_THREAD, XC_PROCESS):
        parent->process = child.number;
        break;
    case WITHIN(XC_SCHEMA, XC_COL):
        g_array_append_vals(rows->columns, &(uint8_t){child.number}, 1);
        break;
    default:
        break;
    }
}

bool xctrace_rows_finish(struct xctrace_rows *rows, GError **error)
{
    struct profile *profile = rows->profile;
    if (!rows->schema)
        return error_set(error, "line 1: the export holds no table, as when --xpath matches "
                                "nothing; export the samples with: " XCTRACE_EXPORT_COMMAND);
    if (!profile->variant) {
        g_autofree char *name = g_strescape(profile_text(profile, rows->schema), NULL);
        return error_set(error,
                         "line %lu: this is a \"%.80s\" table, which holds no samples; export a "
                         "time-profile, cpu-profile or counters-profile table "
                         "with: " XCTRACE_EXPORT_COMMAND,
                         rows->schema_line, name);
    }
    if (profile->samples->len == 0)
        profile_note(profile, "the table has no samples");
    if (rows->skipped)
        profile_note(profile, "%" PRIu64 " rows of other tables are left out", rows->skipped);
    if (rows->untimed)
        profile_note(profile, "%" PRIu64 " samples have no time, and take that of the one before",
                     rows->untimed);
    if (rows->waiting)
        profile_note(profile, "%" PRIu64 " samples are of threads that were not running",
                     rows->waiting);
    if (rows->weight_units & (rows->weight_units - 1))
        profile_note(profile, "its tables weigh samples in different units; export them one at a "
                              "time to compare weights");
    return true;
}
