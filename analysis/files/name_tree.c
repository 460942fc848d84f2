#include "analysis/files/name_tree.h"

#include <string.h>

/* Bounds on work that a hostile recording could make quadratic. No build comes near them. */
#define MAX_LINKS_FOLLOWED 64
#define MAX_NAMES_MOVED 4000000

struct name {
    struct file_version *version;
    uint32_t next_link, previous_link; /* the ring of names of one file; 0 if it has no other */
    uint32_t first_entry, next_entry;  /* a directory's list of the names that were used in it */
    bool listed;                       /* is in its directory's list */
};

struct name_tree {
    const struct string_table *paths;
    /* Names that the recording never mentions, such as a file's after its directory was renamed.
     * Their ids continue after those of paths. */
    struct string_table *unmentioned;
    uint32_t path_end;
    GArray *names; /* struct name, by id */
    size_t moved;
    name_tree_listener *listener;
    void *data;
};

struct name_tree *name_tree_new(const struct string_table *paths, name_tree_listener *listener,
                                void *data)
{
    struct name_tree *names = g_new(struct name_tree, 1);
    *names = (struct name_tree){
        .paths = paths,
        .unmentioned = string_table_new(),
        .path_end = string_table_end(paths),
        .names = g_array_new(FALSE, TRUE, sizeof(struct name)),
        .listener = listener,
        .data = data,
    };
    g_array_set_size(names->names, names->path_end);
    return names;
}

void name_tree_free(struct name_tree *names)
{
    string_table_free(names->unmentioned);
    g_array_unref(names->names);
    g_free(names);
}

/* The pointer lasts until the next id_of(). */
static struct name *at(const struct name_tree *names, uint32_t id)
{
    return &g_array_index(names->names, struct name, id);
}

static const char *text_of(const struct name_tree *names, uint32_t id)
{
    if (id < names->path_end)
        return string_table_get(names->paths, id);
    return string_table_get(names->unmentioned, id - names->path_end + 1);
}

static uint32_t id_of(struct name_tree *names, const char *text)
{
    uint32_t id = string_table_find(names->paths, text);
    if (id)
        return id;
    id = names->path_end + string_table_intern(names->unmentioned, text) - 1;
    if (id >= names->names->len)
        g_array_set_size(names->names, id + 1);
    return id;
}

static void list_in_directories(struct name_tree *names, uint32_t id)
{
    if (at(names, id)->listed)
        return;
    g_autofree char *text = g_strdup(text_of(names, id));
    for (char *slash; !at(names, id)->listed && (slash = strrchr(text, '/'));) {
        *slash = '\0';
        uint32_t directory = id_of(names, text);
        at(names, id)->listed = true;
        at(names, id)->next_entry = at(names, directory)->first_entry;
        at(names, directory)->first_entry = id;
        id = directory;
    }
}

static void bind(struct name_tree *names, uint32_t id, struct file_version *version)
{
    at(names, id)->version = version;
    if (version)
        list_in_directories(names, id);
    if (id < names->path_end)
        names->listener(names->data, id, version);
}

struct file_version *name_tree_get(const struct name_tree *names, uint32_t path)
{
    return at(names, path)->version;
}

void name_tree_write(struct name_tree *names, uint32_t path, struct file_version *version)
{
    bind(names, path, version);
    uint32_t link = at(names, path)->next_link;
    for (int i = 0; link && link != path && i < MAX_LINKS_FOLLOWED; i++) {
        bind(names, link, version);
        link = at(names, link)->next_link;
    }
}

void name_tree_replace(struct name_tree *names, uint32_t path, struct file_version *version)
{
    struct name *name = at(names, path);
    if (name->next_link) {
        at(names, name->next_link)->previous_link = name->previous_link;
        at(names, name->previous_link)->next_link = name->next_link;
        name->next_link = name->previous_link = 0;
    }
    bind(names, path, version);
}

void name_tree_link(struct name_tree *names, uint32_t path, uint32_t to)
{
    if (path == to)
        return;
    name_tree_replace(names, to, at(names, path)->version);
    uint32_t next = at(names, path)->next_link ? at(names, path)->next_link : path;
    at(names, to)->next_link = next;
    at(names, to)->previous_link = path;
    at(names, next)->previous_link = to;
    at(names, path)->next_link = to;
}

static void move_file(struct name_tree *names, uint32_t path, uint32_t to)
{
    name_tree_link(names, path, to);
    name_tree_replace(names, path, NULL);
}

/* Returns the ids (uint32_t) of the files below @directory. */
static GArray *files_below(struct name_tree *names, uint32_t directory)
{
    GArray *files = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_array_append_val(pending, directory);
    for (guint i = 0; i < pending->len; i++) {
        uint32_t entry = at(names, g_array_index(pending, uint32_t, i))->first_entry;
        for (; entry && names->moved < MAX_NAMES_MOVED; entry = at(names, entry)->next_entry) {
            names->moved++;
            g_array_append_vals(at(names, entry)->version ? files : pending, &entry, 1);
        }
    }
    return files;
}

bool name_tree_move(struct name_tree *names, uint32_t path, uint32_t to)
{
    if (path == to)
        return true;
    if (at(names, path)->version) {
        move_file(names, path, to);
        return true;
    }
    size_t prefix_length = strlen(text_of(names, path));
    g_autoptr(GArray) files = files_below(names, path);
    for (guint i = 0; i < files->len; i++) {
        uint32_t file = g_array_index(files, uint32_t, i);
        g_autofree char *moved =
            g_strconcat(text_of(names, to), text_of(names, file) + prefix_length, NULL);
        move_file(names, file, id_of(names, moved));
    }
    return files->len > 0;
}
