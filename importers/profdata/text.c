/*
 * The .proftext of 'llvm-profdata merge --text': lines that start with ':', then records of one
 * field a line. Comments and empty lines may come anywhere, and nothing is trimmed.
 *
 *   name, hash, number of counters, the counters,
 *   ["$" number of bitmap bytes, the bytes],
 *   [number of kinds, for each: kind, number of sites, for each: number of values,
 * "value:count"...]
 */
#include "base/error.h"
#include "importers/profdata/common.h"

#include <string.h>

#define UNKNOWN_TARGET "** External Symbol **"
#define REMOVE_SPACES "remove the spaces, which LLVM does not skip either"

enum base {
    BY_PREFIX = 0, /* 0x, 0b, 0o, or 0 for octal */
    DECIMAL = 10,
};

struct reader {
    struct byte_stream *stream;
    GString *line; /* the next line that matters; empty at the end of the file */
    size_t line_number;
    struct profile *profile;
    GError *fault; /* the first. From then on, numbers are 0 and the file seems to have ended. */
};

static const struct {
    const char *line;
    uint32_t set, clear;
} headers[] = {
    {":fe"},
    {":ir", .set = PROFILE_IR},
    {":csir", .set = PROFILE_IR | PROFILE_CONTEXT_SENSITIVE},
    {":entry_first", .set = PROFILE_ENTRY_FIRST},
    {":not_entry_first", .clear = PROFILE_ENTRY_FIRST},
    {":instrument_loop_entries", .set = PROFILE_LOOP_ENTRIES},
    {":single_byte_coverage", .set = PROFILE_BYTE_COVERAGE},
    {":temporal_prof_traces", .set = PROFILE_TEMPORAL},
};

/* Moves to the next line that matters. Returns true, so that it can end a chain of steps. */
static bool advance(struct reader *in)
{
    g_string_truncate(in->line, 0);
    for (struct bytes text;
         !in->fault && !in->line->len && (text = stream_line(in->stream)).size;) {
        in->line_number++;
        text.size -= text.data[text.size - 1] == '\n';
        text.size -= text.size && text.data[text.size - 1] == '\r';
        if (*text.data != '#')
            g_string_append_len(in->line, (const char *)text.data, text.size);
    }
    return true;
}

static void expected(struct reader *in, const char *what)
{
    if (in->fault)
        return;
    g_autofree char *start = g_strndup(in->line->str, 40), *shown = g_strescape(start, NULL);
    bool spaced =
        *start && (g_ascii_isspace(*start) || g_ascii_isspace(in->line->str[in->line->len - 1]));
    if (*start)
        error_set(&in->fault, "line %zu: expected %s, found \"%s\"; %s", in->line_number, what,
                  shown, spaced ? REMOVE_SPACES : "correct the line or make the file again");
    else
        error_set(&in->fault,
                  "line %zu: the file ends where %s should be; it is cut short, so make it again",
                  in->line_number, what);
    advance(in);
}

static bool parse_number(const char *text, enum base base, uint64_t *number)
{
    unsigned radix = DECIMAL;
    if (base == BY_PREFIX && text[0] == '0' && text[1]) {
        char letter = g_ascii_tolower(text[1]);
        radix = letter == 'x' ? 16 : letter == 'b' ? 2 : 8;
        text += radix != 8 || letter == 'o' ? 2 : 1;
    }
    /* GLib would take a second "0x". */
    return !strpbrk(text, "xX") &&
           g_ascii_string_to_unsigned(text, radix, 0, UINT64_MAX, number, NULL);
}

static bool at_number(const struct reader *in, enum base base)
{
    return parse_number(in->line->str, base, &(uint64_t){0});
}

static uint64_t read_within(struct reader *in, enum base base, uint64_t min, uint64_t max,
                            const char *what)
{
    uint64_t number = 0;
    if (!parse_number(in->line->str, base, &number) || number < min || number > max)
        expected(in, what);
    advance(in);
    return in->fault ? 0 : number;
}

static uint64_t read_number(struct reader *in, enum base base, const char *what)
{
    return read_within(in, base, 0, UINT64_MAX, what);
}

/* The order of first calls is not kept. */
static void skip_traces(struct reader *in)
{
    uint64_t count = read_number(in, BY_PREFIX, "the number of temporal traces");
    read_number(in, BY_PREFIX, "the number of traces seen");
    for (; count && !in->fault; count--) {
        read_number(in, BY_PREFIX, "the weight of a trace");
        if (!in->line->len)
            expected(in, "the functions of a trace");
        advance(in);
    }
}

static void read_header(struct reader *in)
{
    for (size_t i = 0; i < G_N_ELEMENTS(headers); i++) {
        if (g_ascii_strcasecmp(in->line->str, headers[i].line) == 0) {
            in->profile->flags = (in->profile->flags | headers[i].set) & ~headers[i].clear;
            if (advance(in) && headers[i].set == PROFILE_TEMPORAL)
                skip_traces(in);
            return;
        }
    }
    expected(in, "a header such as :ir or :fe");
}

static struct profile_range read_counters(struct reader *in)
{
    uint64_t count = read_within(in, DECIMAL, 1, UINT32_MAX, "the number of counters (1 or more)");
    struct profile_range range = {in->profile->counts->len, count};
    for (; count && !in->fault; count--)
        g_array_append_vals(in->profile->counts, &(uint64_t){read_number(in, DECIMAL, "a counter")},
                            1);
    return range;
}

static struct profile_range read_bitmap(struct reader *in)
{
    /* Without a number it is the next record's name: Swift's start like this. */
    g_autofree char *size = in->line->str[0] == '$' ? g_strdup(in->line->str + 1) : NULL;
    uint64_t count;
    if (!size || !parse_number(g_strstrip(size), BY_PREFIX, &count))
        return (struct profile_range){0};
    struct profile_range range = {in->profile->bitmaps->len, count};
    for (advance(in); count && !in->fault; count--) {
        uint8_t byte = read_within(in, BY_PREFIX, 0, UINT8_MAX, "a bitmap byte");
        g_array_append_val(in->profile->bitmaps, byte);
    }
    return range;
}

static void read_value(struct reader *in, enum site_kind kind)
{
    struct profile_value value = {0};
    const char *colon = strrchr(in->line->str, ':');
    g_autofree char *text = colon ? g_strndup(in->line->str, colon - in->line->str) : NULL;
    if (!colon || !parse_number(colon + 1, DECIMAL, &value.count)) {
        expected(in, "a value and its count (VALUE:COUNT)");
    } else if (kind == SITE_MEMOP_SIZE) {
        if (!parse_number(text, DECIMAL, &value.value))
            expected(in, "a size and its count (SIZE:COUNT)");
    } else if (strcmp(text, UNKNOWN_TARGET) != 0) {
        value.name = profile_intern(in->profile, text);
        value.value = profdata_name_hash(text);
    }
    g_array_append_val(in->profile->values, value);
    advance(in);
}

static void read_sites_of_one_kind(struct reader *in)
{
    uint32_t kind = read_within(in, DECIMAL, 0, SITE_KIND_COUNT - 1, "a value kind (0 to 2)");
    uint64_t sites = read_number(in, DECIMAL, "the number of value sites");
    for (; sites && !in->fault; sites--) {
        uint64_t values = read_number(in, DECIMAL, "the number of values");
        struct profile_site site = {kind, {in->profile->values->len, values}};
        g_array_append_val(in->profile->sites, site);
        for (; values && !in->fault; values--)
            read_value(in, kind);
    }
}

static struct profile_range read_sites(struct reader *in)
{
    static const char what[] = "a function's name or the number of value kinds (1 to 3)";
    uint32_t first = in->profile->sites->len;
    int kinds = at_number(in, DECIMAL) ? read_within(in, DECIMAL, 1, SITE_KIND_COUNT, what) : 0;
    for (; kinds; kinds--)
        read_sites_of_one_kind(in);
    return profdata_close_sites(in->profile, first);
}

static void read_record(struct reader *in)
{
    struct profile_function function = {.name = profile_intern(in->profile, in->line->str)};
    size_t name_line = in->line_number;
    bool blank = strspn(in->line->str, " \t") == in->line->len;
    advance(in);
    if (blank && !at_number(in, BY_PREFIX))
        error_set(&in->fault, "line %zu: a line of spaces is not empty; " REMOVE_SPACES, name_line);
    function.hash = read_number(in, BY_PREFIX, "a function hash");
    function.counts = read_counters(in);
    function.bitmap = read_bitmap(in);
    function.sites = read_sites(in);
    g_array_append_val(in->profile->functions, function);
}

bool profdata_read_text(struct byte_stream *text, struct profile *profile, GError **error)
{
    g_autoptr(GString) line = g_string_new(NULL);
    struct reader in = {text, line, .profile = profile};
    profile->variant = profile_intern(profile, "text");
    for (advance(&in); line->str[0] == ':';)
        read_header(&in);
    while (line->len)
        read_record(&in);
    return error_move(error, &in.fault);
}

bool profdata_is_text(struct bytes head)
{
    g_autoptr(GString) line = g_string_new(NULL);
    g_autoptr(byte_stream) text = stream_from_memory(bytes_skip_bom(head), (struct inflation){0});
    struct reader in = {text, line};
    advance(&in);
    if (line->str[0] == ':' && g_ascii_isalpha(line->str[1]))
        return true;
    if (memchr(head.data, '\0', head.size))
        return false;
    /* The hash or the number of counters will do, so that a slip in the other is reported. */
    return (advance(&in) && at_number(&in, BY_PREFIX)) ||
           (advance(&in) && at_number(&in, DECIMAL)) ||
           strstr((const char *)head.data, "\n# Func Hash:");
}

bool profdata_is_sampling_text(struct bytes head)
{
    g_autoptr(GString) line = g_string_new(NULL);
    g_autoptr(byte_stream) text = stream_from_memory(bytes_skip_bom(head), (struct inflation){0});
    struct reader in = {text, line};
    advance(&in);
    return g_regex_match_simple(".:[0-9]+:[0-9]+$", line->str, G_REGEX_RAW, 0) && advance(&in) &&
           !at_number(&in, BY_PREFIX);
}
