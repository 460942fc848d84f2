#include "analysis/files/name_tree.h"

#include <string.h>

#define MAX_LINKS_FOLLOWED 64

/* Renaming a directory over and over would take quadratic time. So once there have been this many
 * moves in all, a file that has been moved more than its share is taken for deleted. */
#define FREE_MOVES 200000
#define MOVES_PER_FILE 64

struct entry {
    struct file_version *version;
    uint32_t path;                     /* 0 once it is deleted or replaced */
    uint32_t replaced_by;              /* the entry that was renamed over it, or 0 */
    uint32_t next_link, previous_link; /* the ring of the entries of one file */
    uint32_t moves;
};

struct name {
    uint32_t entry;                     /* that is at this name now, or 0 */
    uint32_t first_child, next_sibling; /* a directory's list of the names that were used in it */
    bool is_listed;                     /* in its directory's list */
};

struct move {
    uint32_t entry, to;
};

struct name_tree {
    const struct string_table *recorded;
    struct string_table *texts; /* those, and the names of all other files and directories */
    struct string_table *paths; /* those, and the names of all other files */
    GArray *names;              /* struct name, by id in texts */
    GArray *entries;            /* struct entry; [0] is no file */
    size_t moves;
    name_tree_listener *listener;
    void *data;
};

struct name_tree *name_tree_new(const struct string_table *recorded, struct string_table *paths,
                                name_tree_listener *listener, void *data)
{
    struct name_tree *tree = g_new(struct name_tree, 1);
    *tree = (struct name_tree){
        .recorded = recorded,
        .texts = string_table_new_over(recorded),
        .paths = paths,
        .names = g_array_new(FALSE, TRUE, sizeof(struct name)),
        .entries = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct entry)), 1),
        .listener = listener,
        .data = data,
    };
    g_array_set_size(tree->names, string_table_end(recorded));
    return tree;
}

void name_tree_free(struct name_tree *tree)
{
    string_table_free(tree->texts);
    g_array_unref(tree->names);
    g_array_unref(tree->entries);
    g_free(tree);
}

/* These two pointers last until a name or an entry is added. */
static struct name *name_at(const struct name_tree *tree, uint32_t path)
{
    return &g_array_index(tree->names, struct name, path);
}

static struct entry *entry_at(const struct name_tree *tree, uint32_t entry)
{
    return &g_array_index(tree->entries, struct entry, entry);
}

static uint32_t add_name(struct name_tree *tree, const char *text)
{
    uint32_t path = string_table_intern(tree->texts, text);
    g_array_set_size(tree->names, string_table_end(tree->texts));
    return path;
}

static uint32_t public_id(struct name_tree *tree, uint32_t path)
{
    if (path < string_table_end(tree->recorded))
        return path;
    return string_table_intern(tree->paths, string_table_get(tree->texts, path));
}

static void list_in_directories(struct name_tree *tree, uint32_t path)
{
    if (name_at(tree, path)->is_listed)
        return;
    g_autofree char *text = g_strdup(string_table_get(tree->texts, path));
    for (char *slash; !name_at(tree, path)->is_listed && (slash = strrchr(text, '/'));) {
        *slash = '\0';
        uint32_t directory = add_name(tree, text);
        name_at(tree, path)->is_listed = true;
        name_at(tree, path)->next_sibling = name_at(tree, directory)->first_child;
        name_at(tree, directory)->first_child = path;
        path = directory;
    }
}

/* Takes the entry at @path, if there is one, out of its file's ring for good. */
static void retire(struct name_tree *tree, uint32_t path, uint32_t replaced_by)
{
    struct entry *entry = entry_at(tree, name_at(tree, path)->entry);
    if (!entry->path)
        return;
    entry_at(tree, entry->next_link)->previous_link = entry->previous_link;
    entry_at(tree, entry->previous_link)->next_link = entry->next_link;
    *entry = (struct entry){.replaced_by = replaced_by};
}

static void bind(struct name_tree *tree, uint32_t path, uint32_t entry)
{
    name_at(tree, path)->entry = entry;
    tree->listener(tree->data, public_id(tree, path), entry_at(tree, entry)->version);
}

static void place(struct name_tree *tree, uint32_t path, uint32_t entry)
{
    retire(tree, path, entry);
    entry_at(tree, entry)->path = path;
    list_in_directories(tree, path);
    bind(tree, path, entry);
}

struct file_version *name_tree_get(const struct name_tree *tree, uint32_t path)
{
    return entry_at(tree, name_at(tree, path)->entry)->version;
}

bool name_tree_knows(const struct name_tree *tree, uint32_t path)
{
    return name_at(tree, path)->entry || name_at(tree, path)->first_child;
}

uint32_t name_tree_entry(const struct name_tree *tree, uint32_t path)
{
    return name_at(tree, path)->entry;
}

uint32_t name_tree_locate(struct name_tree *tree, uint32_t entry)
{
    uint32_t last = entry;
    while (entry_at(tree, last)->replaced_by)
        last = entry_at(tree, last)->replaced_by;
    for (uint32_t next; entry != last; entry = next) { /* so that no chain is walked twice */
        next = entry_at(tree, entry)->replaced_by;
        entry_at(tree, entry)->replaced_by = last;
    }
    return public_id(tree, entry_at(tree, last)->path);
}

void name_tree_write(struct name_tree *tree, uint32_t path, struct file_version *version)
{
    uint32_t first = name_at(tree, path)->entry, link = first;
    if (!first)
        name_tree_create(tree, path, version);
    for (int i = 0; first && i <= MAX_LINKS_FOLLOWED && (i == 0 || link != first); i++) {
        struct entry *entry = entry_at(tree, link);
        entry->version = version;
        tree->listener(tree->data, public_id(tree, entry->path), version);
        link = entry->next_link;
    }
}

void name_tree_create(struct name_tree *tree, uint32_t path, struct file_version *version)
{
    uint32_t id = tree->entries->len;
    struct entry entry = {.version = version, .next_link = id, .previous_link = id};
    g_array_append_val(tree->entries, entry);
    place(tree, path, id);
}

void name_tree_delete(struct name_tree *tree, uint32_t path)
{
    retire(tree, path, 0);
    bind(tree, path, 0);
}

void name_tree_link(struct name_tree *tree, uint32_t path, uint32_t to)
{
    if (path == to)
        return;
    name_tree_create(tree, to, name_tree_get(tree, path));
    uint32_t old = name_at(tree, path)->entry, new = name_at(tree, to)->entry;
    uint32_t next = entry_at(tree, old)->next_link;
    entry_at(tree, new)->next_link = next;
    entry_at(tree, new)->previous_link = old;
    entry_at(tree, next)->previous_link = entry_at(tree, old)->next_link = new;
}

/* Takes every file at or below @from out of the tree, and adds to @moves where each is to go. */
static void lift(struct name_tree *tree, uint32_t from, uint32_t to, GArray *moves)
{
    size_t from_length = strlen(string_table_get(tree->texts, from));
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_array_append_val(pending, from);
    for (guint i = 0; i < pending->len; i++) {
        uint32_t path = g_array_index(pending, uint32_t, i), entry = name_at(tree, path)->entry;
        for (uint32_t child = name_at(tree, path)->first_child; child;
             child = name_at(tree, child)->next_sibling) {
            name_at(tree, child)->is_listed = false;
            g_array_append_val(pending, child);
        }
        name_at(tree, path)->first_child = 0;
        if (!entry)
            continue;
        bool is_over_share = path != from && ++entry_at(tree, entry)->moves > MOVES_PER_FILE;
        if (++tree->moves > FREE_MOVES && is_over_share) {
            name_tree_delete(tree, path);
            continue;
        }
        g_autofree char *moved =
            g_strconcat(string_table_get(tree->texts, to),
                        string_table_get(tree->texts, path) + from_length, NULL);
        g_array_append_vals(moves, &(struct move){entry, add_name(tree, moved)}, 1);
        bind(tree, path, 0);
    }
}

void name_tree_move(struct name_tree *tree, uint32_t path, uint32_t to, bool exchange)
{
    g_autoptr(GArray) moves = g_array_new(FALSE, FALSE, sizeof(struct move));
    lift(tree, path, to, moves);
    if (exchange)
        lift(tree, to, path, moves);
    for (guint i = 0; i < moves->len; i++)
        place(tree, g_array_index(moves, struct move, i).to,
              g_array_index(moves, struct move, i).entry);
}
