/*
 * Most names are never below a folder that is renamed, and are just indexes into an array. The
 * others are slots in a tree of folders, where a rename moves one node however much is below it.
 */
#include "analysis/files/name_tree.h"

#include <string.h>

enum {
    MAX_LINKS_FOLLOWED = 256,
    PROMPT_MOVES = 8, /* of one file with its folder, after which it is told of only when visited */
};

/* A file under one of its names, or a folder. */
struct entry {
    struct file_version *version;      /* NULL for a folder */
    uint32_t path, slot;               /* where it is: one of them, or neither once it is gone */
    uint32_t replaced_by;              /* the entry that was renamed over it, or 0 */
    uint32_t next_link, previous_link; /* the ring of the entries of one file */
    union {
        uint32_t moves; /* of a file, since it was last written */
        uint32_t
            first_prompt; /* a folder's list of the slots with files that are told of promptly */
    };
};

struct slot {
    uint32_t folder, name; /* an entry and an id in names; at the top, 0 and a path */
    uint32_t entry;
    uint32_t moved; /* the step at which a folder last came to it or left it */
    uint32_t next_prompt;
    bool is_prompt;
};

/* What the listener last heard of a path in the tree. */
struct told {
    uint32_t step;
    bool is_file;
};

struct name_tree {
    struct string_table *paths;
    uint32_t *flat; /* by recorded path: its entry, unless it is in the tree */
    GArray *entries, *slots;
    struct string_table *tops, *names; /* the folders that are renamed; the parts of paths */
    GArray *top_lengths;               /* bool, by length */
    GHashTable *slot_ids;              /* folder << 32 | name -> slot */
    GArray *told;                      /* by path */
    uint32_t step;
    name_tree_listener *listener;
    void *data;
};

/* A path, and its slot if it has one. */
struct place {
    uint32_t path, slot;
};

static GArray *array_with_none(size_t size)
{
    return g_array_set_size(g_array_new(FALSE, TRUE, size), 1);
}

struct name_tree *name_tree_new(struct string_table *paths, name_tree_listener *listener,
                                void *data)
{
    struct name_tree tree = {
        .paths = paths,
        .flat = g_new0(uint32_t, string_table_end(paths)),
        .entries = array_with_none(sizeof(struct entry)),
        .slots = array_with_none(sizeof(struct slot)),
        .tops = string_table_new(),
        .names = string_table_new(),
        .top_lengths = g_array_new(FALSE, TRUE, sizeof(bool)),
        .slot_ids = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
        .told = g_array_new(FALSE, TRUE, sizeof(struct told)),
        .listener = listener,
        .data = data,
    };
    return g_memdup2(&tree, sizeof tree);
}

void name_tree_free(struct name_tree *tree)
{
    g_free(tree->flat);
    g_array_unref(tree->entries);
    g_array_unref(tree->slots);
    string_table_free(tree->tops);
    string_table_free(tree->names);
    g_array_unref(tree->top_lengths);
    g_hash_table_unref(tree->slot_ids);
    g_array_unref(tree->told);
    g_free(tree);
}

/* These pointers last until another of their kind is added. */
static struct entry *entry_at(const struct name_tree *tree, uint32_t entry)
{
    return &g_array_index(tree->entries, struct entry, entry);
}

static struct slot *slot_at(const struct name_tree *tree, uint32_t slot)
{
    return &g_array_index(tree->slots, struct slot, slot);
}

static struct told *told_of(const struct name_tree *tree, uint32_t path)
{
    if (path >= tree->told->len)
        g_array_set_size(tree->told, path + 1);
    return &g_array_index(tree->told, struct told, path);
}

static uint32_t *holder_of(const struct name_tree *tree, struct place place)
{
    return place.slot ? &slot_at(tree, place.slot)->entry : &tree->flat[place.path];
}

void name_tree_expect_move(struct name_tree *tree, uint32_t folder)
{
    const char *text = string_table_get(tree->paths, folder);
    string_table_intern(tree->tops, text);
    g_array_set_size(tree->top_lengths, MAX(tree->top_lengths->len, strlen(text) + 1));
    g_array_index(tree->top_lengths, bool, strlen(text)) = true;
}

/* Returns the length of the outermost folder that is renamed and is or holds @text; or 0. */
static size_t top_length(const struct name_tree *tree, const char *text)
{
    for (size_t length = 1; length < tree->top_lengths->len && text[length - 1]; length++) {
        if ((text[length] && text[length] != '/') ||
            !g_array_index(tree->top_lengths, bool, length))
            continue;
        g_autofree char *top = g_strndup(text, length);
        if (string_table_find(tree->tops, top))
            return length;
    }
    return 0;
}

bool name_tree_may_move(const struct name_tree *tree, uint32_t path)
{
    return tree->top_lengths->len && top_length(tree, string_table_get(tree->paths, path));
}

static uint32_t slot_in(struct name_tree *tree, uint32_t folder, const char *name, size_t length)
{
    struct slot slot = {folder, string_table_intern_part(tree->names, name, length)};
    /* GLib hashes the two halves by combining them, so they must not move in step. */
    gint64 key = (gint64)(((uint64_t)folder << 32 | slot.name) * 0x9e3779b97f4a7c15U);
    uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(tree->slot_ids, &key));
    if (!id) {
        id = tree->slots->len;
        g_array_append_val(tree->slots, slot);
        g_hash_table_insert(tree->slot_ids, g_memdup2(&key, sizeof key), GUINT_TO_POINTER(id));
    }
    return id;
}

/* Takes @id, if it is an entry, out of its file's ring and its place for good. */
static void retire(struct name_tree *tree, uint32_t id, uint32_t replaced_by)
{
    struct entry *entry = entry_at(tree, id);
    if (!id)
        return;
    entry_at(tree, entry->next_link)->previous_link = entry->previous_link;
    entry_at(tree, entry->previous_link)->next_link = entry->next_link;
    *entry = (struct entry){.replaced_by = replaced_by};
}

static uint32_t add_entry(struct name_tree *tree, struct file_version *version)
{
    uint32_t id = tree->entries->len;
    g_array_append_val(tree->entries,
                       ((struct entry){version, .next_link = id, .previous_link = id}));
    return id;
}

static void put(struct name_tree *tree, struct place place, uint32_t id)
{
    retire(tree, *holder_of(tree, place), entry_at(tree, id)->version ? id : 0);
    *holder_of(tree, place) = id;
    if (id) {
        entry_at(tree, id)->slot = place.slot;
        entry_at(tree, id)->path = place.slot ? 0 : place.path;
    }
}

static void tell(struct name_tree *tree, struct place place, struct file_version *version,
                 uint32_t step)
{
    if (place.slot)
        *told_of(tree, place.path) = (struct told){step, version != NULL};
    tree->listener(tree->data, place.path, version, step);
}

/* Also tells of the last move that changed what @path names, if that is still owed. */
static struct place find(struct name_tree *tree, uint32_t path)
{
    const char *text = string_table_get(tree->paths, path);
    size_t length = tree->top_lengths->len ? top_length(tree, text) : 0;
    struct place place = {path, length ? slot_in(tree, 0, text, length) : 0};
    if (!place.slot)
        return place;
    uint32_t moved = slot_at(tree, place.slot)->moved;
    for (text += length; *text++; text += length) {
        if (!*holder_of(tree, place) || entry_at(tree, *holder_of(tree, place))->version)
            put(tree, place, add_entry(tree, NULL));
        length = strcspn(text, "/");
        place.slot = slot_in(tree, *holder_of(tree, place), text, length);
        moved = MAX(moved, slot_at(tree, place.slot)->moved);
    }
    struct file_version *version = entry_at(tree, *holder_of(tree, place))->version;
    struct told told = *told_of(tree, path);
    /* An exchange may have told of the file that left, and not yet of the one that came. */
    if (told.is_file ? moved > told.step : version && moved >= told.step)
        tell(tree, place, version, moved);
    return place;
}

/* Returns where entry @id is now. The path is 0 if it is gone, or a folder above it is. */
static struct place place_of(struct name_tree *tree, uint32_t id)
{
    struct place place = {entry_at(tree, id)->path, entry_at(tree, id)->slot};
    if (!place.slot)
        return place;
    g_autoptr(GString) text = g_string_new(NULL);
    for (uint32_t at = place.slot; at; at = entry_at(tree, slot_at(tree, at)->folder)->slot) {
        g_string_prepend(text, string_table_get(tree->names, slot_at(tree, at)->name));
        if (!slot_at(tree, at)->folder)
            return (struct place){string_table_intern(tree->paths, text->str), place.slot};
        g_string_prepend_c(text, '/');
    }
    return (struct place){0};
}

static void make_prompt(struct name_tree *tree, uint32_t id)
{
    for (struct slot *slot; (slot = slot_at(tree, id))->folder && !slot->is_prompt;) {
        struct entry *folder = entry_at(tree, slot->folder);
        slot->is_prompt = true;
        slot->next_prompt = folder->first_prompt;
        folder->first_prompt = id;
        id = folder->slot;
    }
}

static void bind(struct name_tree *tree, struct place place, uint32_t id)
{
    put(tree, place, id);
    make_prompt(tree, place.slot);
    tell(tree, place, entry_at(tree, id)->version, tree->step);
}

void name_tree_step(struct name_tree *tree, uint32_t step)
{
    tree->step = step;
}

bool name_tree_knows(struct name_tree *tree, uint32_t path)
{
    return *holder_of(tree, find(tree, path));
}

uint32_t name_tree_entry(struct name_tree *tree, uint32_t path)
{
    uint32_t id = *holder_of(tree, find(tree, path));
    return entry_at(tree, id)->version ? id : 0;
}

struct file_version *name_tree_get(struct name_tree *tree, uint32_t path)
{
    uint32_t id = name_tree_entry(tree, path);
    return entry_at(tree, id)->version;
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
    return place_of(tree, last).path;
}

bool name_tree_write(struct name_tree *tree, uint32_t path, struct file_version *version)
{
    uint32_t first = name_tree_entry(tree, path), link = first;
    if (!first)
        name_tree_create(tree, path, version);
    for (int i = 0; first && (i == 0 || link != first);
         i++, link = entry_at(tree, link)->next_link) {
        if (i > MAX_LINKS_FOLLOWED)
            return false;
        uint32_t name = i ? place_of(tree, link).path : path;
        if (!name)
            continue;
        struct place place = find(tree, name);
        entry_at(tree, link)->version = version;
        entry_at(tree, link)->moves = 0;
        make_prompt(tree, place.slot);
        tell(tree, place, version, tree->step);
    }
    return true;
}

void name_tree_create(struct name_tree *tree, uint32_t path, struct file_version *version)
{
    struct place place = find(tree, path);
    bind(tree, place, add_entry(tree, version));
}

void name_tree_delete(struct name_tree *tree, uint32_t path)
{
    bind(tree, find(tree, path), 0);
}

void name_tree_link(struct name_tree *tree, uint32_t path, uint32_t to)
{
    if (path == to)
        return;
    name_tree_create(tree, to, name_tree_get(tree, path));
    uint32_t old = name_tree_entry(tree, path), new = name_tree_entry(tree, to);
    if (!old || !new) /* one was below the other, which no file system allows */
        return;
    uint32_t next = entry_at(tree, old)->next_link;
    entry_at(tree, new)->next_link = next;
    entry_at(tree, new)->previous_link = old;
    entry_at(tree, next)->previous_link = entry_at(tree, old)->next_link = new;
}

/* Takes what is at @place out of the tree, and adds to @files those in it to tell of now. */
static uint32_t lift(struct name_tree *tree, struct place place, GArray *files)
{
    uint32_t top = *holder_of(tree, place);
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_array_append_vals(pending, &top, top != 0);
    for (guint i = 0; i < pending->len; i++) {
        uint32_t id = g_array_index(pending, uint32_t, i);
        struct entry *entry = entry_at(tree, id);
        if (entry->version) {
            g_array_append_val(files, id);
            tell(tree, i ? place_of(tree, id) : place, NULL, tree->step);
            continue;
        }
        for (uint32_t at = entry->first_prompt; at; at = slot_at(tree, at)->next_prompt) {
            slot_at(tree, at)->is_prompt = false;
            g_array_append_vals(pending, &slot_at(tree, at)->entry, slot_at(tree, at)->entry != 0);
        }
        entry->first_prompt = 0;
    }
    *holder_of(tree, place) = 0;
    return top;
}

static bool is_within(const struct name_tree *tree, uint32_t path, uint32_t folder)
{
    const char *text = string_table_get(tree->paths, path),
               *start = string_table_get(tree->paths, folder);
    return g_str_has_prefix(text, start) && strchr("/", text[strlen(start)]);
}

void name_tree_move(struct name_tree *tree, uint32_t path, uint32_t to, bool exchange)
{
    if (is_within(tree, path, to) || is_within(tree, to, path)) /* no file system allows it */
        return;
    struct place from = find(tree, path), there = find(tree, to);
    g_autoptr(GArray) files = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    uint32_t going = lift(tree, from, files), coming = exchange ? lift(tree, there, files) : 0;
    if (going)
        put(tree, there, going);
    put(tree, from, coming);
    slot_at(tree, from.slot)->moved = slot_at(tree, there.slot)->moved = tree->step;
    for (guint i = 0; i < files->len; i++) {
        uint32_t id = g_array_index(files, uint32_t, i);
        struct place place = id == going ? there : id == coming ? from : place_of(tree, id);
        /* One file always stays prompt, so that each rename is seen to follow the one before. */
        if (++entry_at(tree, id)->moves < PROMPT_MOVES || i == 0 || id == coming)
            make_prompt(tree, place.slot);
        if (place.path)
            tell(tree, place, entry_at(tree, id)->version, tree->step);
    }
}

void name_tree_visit(struct name_tree *tree, uint32_t path)
{
    find(tree, path);
}

void name_tree_visit_all(struct name_tree *tree)
{
    for (uint32_t id = 1; id < tree->entries->len; id++) {
        const struct entry *entry = entry_at(tree, id);
        uint32_t path = entry->version && entry->slot ? place_of(tree, id).path : 0;
        if (path)
            find(tree, path);
    }
    for (uint32_t path = 1; path < tree->told->len; path++)
        if (told_of(tree, path)->is_file)
            find(tree, path);
}
