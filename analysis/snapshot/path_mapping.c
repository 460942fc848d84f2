#include "analysis/snapshot/path_mapping.h"

#include "analysis/names/unstable_names.h"
#include "analysis/tools/path_class.h"
#include "base/arrays.h"
#include "base/order.h"

#include <string.h>

#define MAX_MOVES 64 /* each costs a pass over the landmarks, and a look at every path */

struct move {
    const char *from, *to; /* interned */
    unsigned votes;
};

struct path_mapping {
    const char *root;      /* the reference's working directory; NULL until there is one */
    GHashTable *landmarks; /* the reference's */
    bool marks_root;
    GArray *moves; /* struct move, longest origin first */
};

struct path_mapping *path_mapping_new(void)
{
    struct path_mapping *self = g_new0(struct path_mapping, 1);

    self->moves = g_array_new(FALSE, FALSE, sizeof(struct move));
    return self;
}

void path_mapping_free(struct path_mapping *self)
{
    g_clear_pointer(&self->landmarks, g_hash_table_unref);
    g_array_unref(self->moves);
    g_free(self);
}

void path_mapping_mark_root(struct path_mapping *self)
{
    self->marks_root = true;
}

static void add_landmark(GHashTable *landmarks, const char *path)
{
    if (*path != '/')
        return;
    const char *name = path_base(path);
    const char *known = g_hash_table_lookup(landmarks, name);
    if (!known || strcmp(known, path) != 0)
        g_hash_table_insert(landmarks, g_strdup(name), g_strdup(known ? "" : path));
}

/* Maps the name of each landmark to its path, or to "" if several have that name. */
static GHashTable *index_landmarks(const GPtrArray *paths)
{
    GHashTable *landmarks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    FOR_ITEMS (const char, path, paths)
        add_landmark(landmarks, path);
    return landmarks;
}

static bool is_under(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && (path[length] == '/' || path[length] == '\0');
}

/* Returns the move that is left once the components that end both paths are taken off. */
static struct move move_between(const char *from, const char *to)
{
    size_t from_length = strlen(from), to_length = strlen(to);
    for (size_t i = from_length, j = to_length; i > 1 && j > 1 && from[i - 1] == to[j - 1];) {
        i--, j--;
        if (from[i] == '/')
            from_length = i, to_length = j;
    }
    g_autofree char *origin = g_strndup(from, from_length), *goal = g_strndup(to, to_length);
    return (struct move){g_intern_string(origin), g_intern_string(goal)};
}

static int by_votes(const void *a, const void *b)
{
    const struct move *x = a, *y = b;
    if (x->votes != y->votes)
        return COMPARE(y->votes, x->votes);
    return strcmp(x->from, y->from);
}

static int by_length(const void *a, const void *b)
{
    const struct move *x = a, *y = b;
    return (int)strlen(y->from) - (int)strlen(x->from);
}

static GArray *propose_moves(const struct path_mapping *self, GHashTable *landmarks)
{
    GArray *moves = g_array_new(FALSE, FALSE, sizeof(struct move));
    g_autoptr(string_table) seen = string_table_new();
    GHashTableIter iter;
    char *name, *path;
    g_hash_table_iter_init(&iter, landmarks);
    while (g_hash_table_iter_next(&iter, (void **)&name, (void **)&path)) {
        const char *reference = g_hash_table_lookup(self->landmarks, name);
        if (!*path || !reference || !*reference || strcmp(path, reference) == 0)
            continue;
        struct move move = move_between(path, reference);
        g_autofree char *key = g_strconcat(move.from, "//", move.to, NULL);
        uint32_t index = string_table_intern(seen, key) - 1;
        if (index == moves->len)
            g_array_append_val(moves, move);
        g_array_index(moves, struct move, index).votes++;
    }
    g_array_sort(moves, by_votes);
    return moves;
}

/* The landmarks below one folder that the reference has too. */
struct folder_count {
    unsigned shared, unmoved;
};

static struct folder_count count_below(const struct path_mapping *self, GHashTable *landmarks,
                                       const char *folder)
{
    struct folder_count count = {0};
    GHashTableIter iter;
    char *name, *path;
    g_hash_table_iter_init(&iter, landmarks);
    while (g_hash_table_iter_next(&iter, (void **)&name, (void **)&path)) {
        const char *reference =
            is_under(path, folder) ? g_hash_table_lookup(self->landmarks, name) : NULL;
        count.shared += reference && *reference;
        count.unmoved += g_strcmp0(path, reference) == 0;
    }
    return count;
}

static bool is_moved(const struct path_mapping *self, const char *path)
{
    FOR_ROWS (const struct move, move, self->moves) {
        if (is_under(path, move->from))
            return true;
    }
    return false;
}

bool path_mapping_learn(struct path_mapping *self, const char *cwd, const GPtrArray *paths)
{
    cwd = g_intern_string(cwd);
    g_autoptr(GHashTable) landmarks = index_landmarks(paths);
    g_array_set_size(self->moves, 0);
    if (!self->root) {
        self->root = cwd;
        self->landmarks = g_steal_pointer(&landmarks);
        return true;
    }
    g_autoptr(GArray) proposed = propose_moves(self, landmarks);
    FOR_FIRST_ROWS (const struct move, move, proposed, MAX_MOVES) {
        /* This tells a folder that moved from a file that went to a neighbouring folder. */
        struct folder_count count = count_below(self, landmarks, move->from);
        if (move->votes * 3 >= count.shared && !count.unmoved)
            g_array_append_vals(self->moves, move, 1);
    }
    /* Short of better evidence, the two working directories are the same place. */
    bool may_be_checkouts = strlen(cwd) > 1 && strlen(self->root) > 1;
    if (may_be_checkouts && !is_moved(self, cwd) && !count_below(self, landmarks, cwd).unmoved)
        g_array_append_vals(self->moves, &(struct move){cwd, self->root}, 1);
    g_array_sort(self->moves, by_length);
    return proposed->len <= MAX_MOVES;
}

static bool is_name_byte(char c)
{
    return g_ascii_isalnum(c) || c == '_' || c == '-' || c == '.' || c == '+' || (c & 0x80);
}

static bool starts_with_folder(const char *text, const char *folder)
{
    size_t length = strlen(folder);
    return strncmp(text, folder, length) == 0 && !is_name_byte(text[length]);
}

/* Rewrites the path that starts at @at in @text. */
static void respell_path(const struct path_mapping *self, GString *text, size_t at)
{
    FOR_ROWS (const struct move, move, self->moves) {
        if (starts_with_folder(text->str + at, move->from)) {
            g_string_erase(text, at, strlen(move->from));
            g_string_insert(text, at, move->to);
            break;
        }
    }
    size_t root_length = strlen(self->root);
    if (root_length > 1 && starts_with_folder(text->str + at, self->root)) {
        if (self->marks_root)
            g_string_insert(g_string_erase(text, at, root_length), at, PATH_MAPPING_ROOT_MARK);
        else if (text->str[at + root_length] == '/')
            g_string_erase(text, at, root_length + 1);
        else
            g_string_insert_c(g_string_erase(text, at, root_length), at, '.');
        return;
    }
    size_t start = at + path_temporary_prefix(text->str + at), end = start;
    if (start == at)
        return;
    while (is_name_byte(text->str[end]) || text->str[end] == '*') /* a stored name has one */
        end++;
    g_string_insert_c(g_string_erase(text, start, end - start), start, '*');
}

/* A path within an argument ends at a separator, unless that is part of a known folder's name. */
static size_t path_length(const struct path_mapping *self, const char *text)
{
    size_t known = starts_with_folder(text, self->root) ? strlen(self->root) : 0;
    FOR_ROWS (const struct move, move, self->moves) {
        if (starts_with_folder(text, move->from))
            known = MAX(known, strlen(move->from));
    }
    return known + strcspn(text + known, "=:,; ");
}

const char *path_mapping_root(const struct path_mapping *self)
{
    return self->root;
}

void path_mapping_move(const struct path_mapping *self, const char *text, GString *out)
{
    g_string_truncate(out, 0);
    /* One path at a time, so that each edit moves only that path's bytes. */
    while (*text) {
        size_t length = strcspn(text, "/");
        bool is_absolute = length == 0 || text[0] == '-' || !is_name_byte(text[length - 1]);
        size_t at = out->len + length;
        length += path_length(self, text + length);
        g_string_append_len(out, text, length);
        text += length;
        if (is_absolute && at < out->len)
            respell_path(self, out, at);
    }
}

void path_mapping_apply(const struct path_mapping *self, const char *text, GString *out)
{
    path_mapping_move(self, text, out);
    unstable_names_mask_hashes(out);
}
