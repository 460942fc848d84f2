/*
 * A part is a word, or what lies between the spaces of a long one. A packed line is varints: how
 * many bytes of another line's parts it starts with, that line's address unless there are none,
 * and its own parts up to a 0. A part is twice its id, plus one if its word goes on after a space.
 */
#include "model/command_lines.h"

#include "base/string_table.h"
#include "base/varint.h"

#include <string.h>

#define LONG_WORD_BYTES 128
#define MAX_PART_BYTES 5
#define MIN_SHARED_BYTES 24 /* to be worth an address */
#define PATTERN_SLOTS 256
#define MAX_GUESSES 1024

struct part {
    const char *text;
    size_t length;
    uint32_t id;
};

/* A line that is packed in full, and that later ones of the same program may start like. */
struct pattern {
    const uint8_t *parts;
    bool fell_short; /* the last of those had more of its own than it shared */
};

struct command_lines {
    struct string_table *parts;
    GStringChunk *packed;
    GByteArray *packing;
    /* Both are by the id of the first part. */
    struct pattern patterns[PATTERN_SLOTS];
    GArray *guesses[PATTERN_SLOTS]; /* struct part: what was last seen at each place in a line */

    GMutex lock;          /* for the rest */
    GHashTable *unpacked; /* a line -> its vector */
    struct string_table *joined;
    struct command_view view;
};

struct command_lines *command_lines_new(void)
{
    struct command_lines *lines = g_new0(struct command_lines, 1);
    lines->parts = string_table_new();
    lines->packed = g_string_chunk_new(1 << 16);
    lines->packing = g_byte_array_new();
    g_mutex_init(&lines->lock);
    lines->unpacked = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    lines->joined = string_table_new();
    return lines;
}

void command_lines_free(struct command_lines *lines)
{
    string_table_free(lines->parts);
    g_string_chunk_free(lines->packed);
    g_byte_array_unref(lines->packing);
    for (size_t i = 0; i < PATTERN_SLOTS; i++)
        g_clear_pointer(&lines->guesses[i], g_array_unref);
    g_mutex_clear(&lines->lock);
    g_hash_table_unref(lines->unpacked);
    string_table_free(lines->joined);
    command_view_clear(&lines->view);
    g_free(lines);
}

/* Room before the parts, for what a line has in front of them. */
#define HEAD_BYTES (10 + sizeof(void *))

static struct pattern *pattern_of(struct command_lines *lines, uint64_t first_id)
{
    return &lines->patterns[first_id % PATTERN_SLOTS];
}

static GArray *guesses_of(struct command_lines *lines, uint64_t first_id)
{
    GArray **guesses = &lines->guesses[first_id % PATTERN_SLOTS];
    if (!*guesses)
        *guesses = g_array_new(FALSE, TRUE, sizeof(struct part));
    return *guesses;
}

/* Returns the id of the part at @place in its line. Most are as in the program's last line, and to
 * compare with that is quicker than to look them up. */
static uint64_t find_part(struct command_lines *lines, const char *text, size_t length,
                          GArray *guesses, size_t place)
{
    if (!guesses || place >= MAX_GUESSES)
        return string_table_intern_part(lines->parts, text, length);
    if (place >= guesses->len)
        g_array_set_size(guesses, place + 1);
    struct part *guess = &g_array_index(guesses, struct part, place);
    if (!guess->id || guess->length != length || memcmp(guess->text, text, length) != 0) {
        uint32_t id = string_table_intern_part(lines->parts, text, length);
        *guess = (struct part){string_table_get(lines->parts, id), length, id};
    }
    return guess->id;
}

/* Leaves the parts of @words in lines->packing after HEAD_BYTES, and returns their end. */
static uint8_t *pack_parts(struct command_lines *lines, char *const *words)
{
    GByteArray *packing = lines->packing;
    size_t used = HEAD_BYTES, place = 0;
    GArray *guesses = NULL;
    for (; words && *words; words++) {
        const char *part = *words, *end = part + strlen(part);
        bool goes_on = true, is_long = end - part >= LONG_WORD_BYTES;
        while (goes_on) {
            const char *space = is_long ? memchr(part, ' ', end - part) : NULL;
            goes_on = space != NULL;
            uint64_t id = find_part(lines, part, (space ? space : end) - part, guesses, place++);
            guesses = guesses ? guesses : guesses_of(lines, id);
            if (used + MAX_PART_BYTES > packing->len)
                g_byte_array_set_size(packing, used + MAX_PART_BYTES);
            used = varint_put(packing->data + used, id << 1 | goes_on) - packing->data;
            part = space ? space + 1 : end;
        }
    }
    g_byte_array_set_size(packing, MAX(used + 1, packing->len));
    packing->data[used] = 0;
    return packing->data + used;
}

/* No part has a zero byte in it. */
static size_t count_shared_bytes(const uint8_t *parts, const uint8_t *other)
{
    size_t shared = 0;
    for (size_t i = 0; other && parts[i] && parts[i] == other[i]; i++)
        shared = parts[i] < 0x80 ? i + 1 : shared;
    return shared;
}

const struct command_line *command_lines_add(struct command_lines *lines, char *const *words)
{
    uint8_t *end = pack_parts(lines, words), *parts = lines->packing->data + HEAD_BYTES;
    struct pattern *pattern = pattern_of(lines, varint_take(&(const uint8_t *){parts}) >> 1);
    size_t shared = count_shared_bytes(parts, pattern->parts), length = end - parts;
    bool falls_short = shared < length - shared;
    if (shared < MIN_SHARED_BYTES || (falls_short && pattern->fell_short))
        shared = 0;
    pattern->fell_short = falls_short;

    uint8_t head[HEAD_BYTES], *head_end = varint_put(head, shared);
    if (shared)
        head_end = mempcpy(head_end, &pattern->parts, sizeof pattern->parts);
    uint8_t *start = memcpy(parts + shared - (head_end - head), head, head_end - head);
    const char *line = g_string_chunk_insert_len(lines->packed, (const char *)start, end - start);
    if (!shared && length >= MIN_SHARED_BYTES)
        *pattern = (struct pattern){(const uint8_t *)line + 1};
    return (const struct command_line *)line;
}

void command_view_clear(struct command_view *view)
{
    g_free(view->words);
    if (view->joined)
        g_string_free(view->joined, TRUE);
}

static void show_word(struct command_view *view, const char *word)
{
    if (view->count == view->capacity) {
        view->capacity = view->capacity * 2 + 64;
        view->words = g_renew(char *, view->words, view->capacity);
    }
    view->words[view->count++] = (char *)word;
}

/* Adds a NULL for each joined word, whose address is not yet certain. */
static void show_part(struct command_view *view, const char *part, bool continues, bool goes_on)
{
    if (!continues)
        show_word(view, goes_on ? NULL : part);
    if (continues || goes_on)
        g_string_append_c(g_string_append(view->joined, part), goes_on ? ' ' : '\0');
}

char **command_view_show(struct command_view *view, const struct command_lines *lines,
                         const struct command_line *line)
{
    if (!view->joined)
        view->joined = g_string_new(NULL);
    view->count = 0;
    g_string_truncate(view->joined, 0);

    const uint8_t *own = (const uint8_t *)line;
    size_t shared = varint_take(&own);
    const uint8_t *at = own, *shared_end = NULL;
    if (shared) {
        memcpy(&at, own, sizeof at);
        own += sizeof at;
        shared_end = at + shared;
    }
    for (bool continues = false;;) {
        at = at == shared_end ? own : at;
        uint64_t part = varint_take(&at);
        if (!part)
            break;
        show_part(view, string_table_get(lines->parts, part >> 1), continues, part & 1);
        continues = part & 1;
    }

    char *joined = view->joined->str;
    for (size_t i = 0; view->joined->len && i < view->count; i++) {
        if (!view->words[i]) {
            view->words[i] = joined;
            joined += strlen(joined) + 1;
        }
    }
    show_word(view, NULL);
    return view->words;
}

bool command_view_owns(const struct command_view *view, const char *text)
{
    return (uintptr_t)text - (uintptr_t)view->joined->str < view->joined->len;
}

char **command_lines_get(struct command_lines *lines, const struct command_line *line)
{
    g_mutex_lock(&lines->lock);
    char **words = g_hash_table_lookup(lines->unpacked, line);
    if (!words) {
        char **shown = command_view_show(&lines->view, lines, line);
        words = g_memdup2(shown, lines->view.count * sizeof *shown);
        for (char **word = words; *word; word++)
            if (command_view_owns(&lines->view, *word))
                *word = (char *)string_table_get(lines->joined,
                                                 string_table_intern(lines->joined, *word));
        g_hash_table_insert(lines->unpacked, (gpointer)line, words);
    }
    g_mutex_unlock(&lines->lock);
    return words;
}
