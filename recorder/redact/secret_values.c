#include "recorder/redact/secret_values.h"

#include "recorder/sys/clock.h"

#include <fcntl.h>
#include <sys/stat.h>

#define NAME_ENDS WORD_ENDS QUOTES "=:,"
#define RUN "(?>[A-Z]?[a-z]{1,20}|[A-Z]{2,20}|\\d{1,4})" /* of letters or digits in a word */

enum {
    SHORTEST_PIECE = sizeof(uint64_t),
    /* A longer value is remembered in pieces, which bounds the work at each byte of a text. */
    LONGEST_PIECE = 64,
    FILTER_BITS = 12,
    LONGEST_NAME = 512, /* on either side of a word */
};

struct piece {
    bool is_word;
    bool names_old_file;
    bool is_whole_name; /* of some file or folder */
    char text[];
};

struct secret_values {
    GHashTable *pieces; /* text -> struct piece */
    GRegex *word;
    bool has_word;
    int64_t start_ns; /* by the clock that files are stamped with */
    uint64_t *version;
    /* By a hash of the first 8 bytes: bit N is set if a piece of N + 1 bytes starts that way. */
    uint64_t piece_lengths[1 << FILTER_BITS];
};

struct secret_values *secret_values_new(uint64_t *version)
{
    struct secret_values *values = g_new0(struct secret_values, 1);
    values->pieces = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    /* postgres, Postgres16, k8s-e2e-test, app/server.pem; but nothing that looks random, which an
     * earlier build may have put in a name. */
    values->word =
        g_regex_new("^" RUN "{1,4}(?:[-_./]" RUN "{1,3}){0,3}[-_./]?\\z", G_REGEX_RAW, 0, NULL);
    values->version = version;
    return values;
}

void secret_values_free(struct secret_values *values)
{
    g_hash_table_unref(values->pieces);
    g_regex_unref(values->word);

    g_free(values);
}

static size_t filter_slot(const char *eight_bytes)
{
    uint64_t start;
    memcpy(&start, eight_bytes, sizeof start);
    return (start * UINT64_C(0x9e3779b97f4a7c15)) >> (64 - FILTER_BITS);
}

static struct piece *find_piece(const struct secret_values *values, const char *start,
                                size_t length)
{
    char text[LONGEST_PIECE + 1];
    memcpy(text, start, length);
    text[length] = '\0';
    return g_hash_table_lookup(values->pieces, text);
}

static void add_pieces(struct secret_values *values, const char *value, size_t length, bool is_word)
{
    size_t step = MIN(length, LONGEST_PIECE);
    for (size_t offset = 0; length >= SHORTEST_PIECE && offset < length; offset += step) {
        const char *start = value + MIN(offset, length - step);
        if (find_piece(values, start, step))
            continue;
        struct piece *piece = g_malloc0(sizeof *piece + step + 1);
        memcpy(piece->text, start, step);
        piece->is_word = is_word;
        g_hash_table_insert(values->pieces, piece->text, piece);
        values->piece_lengths[filter_slot(start)] |= UINT64_C(1) << (step - 1);
        values->has_word |= is_word;
        ++*values->version;
    }
}

/* Base64 takes three bytes at a time, so within a longer text a value has three forms. */
static void add_encodings(struct secret_values *values, const char *value, size_t length)
{
    for (size_t skip = 0; skip < 3; skip++) {
        g_autofree char *base64 = g_base64_encode((const guchar *)value + skip, length - skip);
        add_pieces(values, base64, (length - skip) / 3 * 4, false);
        add_pieces(values, base64, strcspn(base64, "="), false);
    }
    g_autofree char *escaped = g_uri_escape_string(value, NULL, FALSE);
    add_pieces(values, escaped, strlen(escaped), false);
}

void secret_values_add(struct secret_values *values, const char *value)
{
    size_t length = strlen(value);
    if (length < SHORTEST_PIECE || (length <= LONGEST_PIECE && find_piece(values, value, length)))
        return;
    add_pieces(values, value, length, g_regex_match(values->word, value, 0, NULL));
    add_encodings(values, value, length);
}

/* That clock moves in ticks. Waiting one out tells a file just made from the build's first. */
void secret_values_start(struct secret_values *values)
{
    int64_t now_ns = clock_read_ns(CLOCK_REALTIME_COARSE);
    while ((values->start_ns = clock_read_ns(CLOCK_REALTIME_COARSE)) == now_ns && values->has_word)
        g_usleep(200);
}

static bool is_old_file(const struct secret_values *values, const char *folder, struct range name)
{
    g_autofree char *text = g_strndup(name.start, length_of(name));
    g_autofree char *path = g_build_filename(*text == '/' ? "/" : folder, text, NULL);
    struct statx file;
    if (statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC,
              STATX_BTIME | STATX_CTIME, &file) != 0)
        return false;
    struct statx_timestamp made = file.stx_mask & STATX_BTIME ? file.stx_btime : file.stx_ctime;
    return made.tv_sec < values->start_ns / NS_PER_S ||
           (made.tv_sec == values->start_ns / NS_PER_S &&
            made.tv_nsec < values->start_ns % NS_PER_S);
}

/* Returns the path of the file or folder that has @word in its name. */
static struct range name_around(const struct scan *scan, struct range word, bool is_path)
{
    const char *ends = is_path ? "" : NAME_ENDS;
    struct range name = word;
    while (name.start > scan->text && word.start - name.start < LONGEST_NAME &&
           !is_one_of(name.start[-1], ends))
        name.start--;
    while (*name.end && *name.end != '/' && name.end - word.end < LONGEST_NAME &&
           !is_one_of(*name.end, ends))
        name.end++;
    if (starts_with(name, "-I") || starts_with(name, "-L"))
        name.start += 2;
    return name;
}

static void learn(struct secret_values *values, bool *fact, bool holds)
{
    *values->version += holds && !*fact;
    *fact |= holds;
}

/* Whether @word, the text of @piece, is here only part of a name. */
static bool is_harmless(struct secret_values *values, struct piece *piece, const struct scan *scan,
                        struct range word, bool is_path)
{
    struct range name = name_around(scan, word, is_path);
    bool is_old = !piece->names_old_file &&
                  (is_old_file(values, ".", name) ||
                   (scan->finds->folder && is_old_file(values, scan->finds->folder, name)));
    bool is_alone = length_of(name) == length_of(word) && *word.end != '/';
    learn(values, &piece->names_old_file, is_old);
    learn(values, &piece->is_whole_name,
          piece->names_old_file && length_of(base_name(name)) == length_of(word) &&
              (is_old || !is_alone));
    if (name.start + 2 == word.start && starts_with(name, "--")) /* --password-stdin */
        return !is_path;
    return piece->names_old_file && (piece->is_whole_name || !is_alone);
}

void secret_values_scan(struct secret_values *values, const struct scan *scan, bool is_path)
{
    if (g_hash_table_size(values->pieces) == 0)
        return;
    for (const char *at = scan->text; scan->end - at >= SHORTEST_PIECE; at++) {
        for (uint64_t lengths = values->piece_lengths[filter_slot(at)]; lengths;) {
            size_t longest = 64 - (size_t)__builtin_clzll(lengths);
            lengths ^= UINT64_C(1) << (longest - 1);
            struct piece *piece =
                longest <= (size_t)(scan->end - at) ? find_piece(values, at, longest) : NULL;
            if (!piece)
                continue;
            struct range found = {at, at + longest};
            if (!piece->is_word || !is_harmless(values, piece, scan, found, is_path)) {
                secret_report(scan, found);
                break;
            }
        }
    }
}
