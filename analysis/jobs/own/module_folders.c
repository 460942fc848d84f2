#include "analysis/jobs/own/module_folders.h"

#include "analysis/tools/path_class.h"

#include <string.h>

#define USUAL_PRODUCTS "build"
#define SOURCES "/src/main/"

struct module_folders {
    char *top;
    GHashTable *modules;  /* the set of their folders */
    GHashTable *products; /* a folder of products with an unusual name -> one of those */
};

/* Returns the part of @path before the last @marker, for the caller to free; or NULL. A marker that
 * does not end in a slash must end the path. */
static char *before_marker(const char *path, const char *marker)
{
    const char *at = g_strrstr(path, marker);
    return at && (g_str_has_suffix(marker, "/") || !at[strlen(marker)]) ? g_strndup(path, at - path)
                                                                        : NULL;
}

static const char *add_module(struct module_folders *folders, const char *folder)
{
    if (!g_hash_table_contains(folders->modules, folder))
        g_hash_table_add(folders->modules, g_strdup(folder));
    return g_hash_table_lookup(folders->modules, folder);
}

/* Products go to "build/NAME" for all modules, or to another folder in each, such as "target". */
static void find_owners(struct module_folders *folders, GHashTable *by_name)
{
    GHashTableIter all;
    void *products;
    g_hash_table_iter_init(&all, folders->products);
    while (g_hash_table_iter_next(&all, &products, NULL)) {
        const char *namesake = g_hash_table_lookup(by_name, path_base(products));
        g_autofree char *above = g_path_get_dirname(products);
        g_hash_table_iter_replace(&all, (char *)add_module(folders, namesake ? namesake : above));
    }
}

static void note_products(struct module_folders *folders, const char *path,
                          const char *const *markers, GHashTable *by_name)
{
    char *module = before_marker(path, SOURCES);
    if (module)
        g_hash_table_replace(by_name, (char *)path_base(module), module);
    for (; *markers; markers++) {
        g_autofree char *products = before_marker(path, *markers);
        if (products && *products && strcmp(path_base(products), USUAL_PRODUCTS) != 0)
            g_hash_table_insert(folders->products, g_steal_pointer(&products), NULL);
    }
}

struct module_folders *module_folders_new(const struct jobs *jobs, uint32_t driver)
{
    const struct process *processes = jobs->recording->processes;
    const struct module_layout *layout = jobs->programs[driver].tool->modules;
    struct module_folders *folders = g_new0(struct module_folders, 1);
    folders->modules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    folders->products = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) by_name = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    FOR_ACCESSES (access, &processes[driver]) {
        const char *path = jobs_path(jobs, access->path);
        if (access->op == FILE_MISS)
            continue;
        g_autofree char *module = before_marker(path, layout->marker);
        if (module)
            add_module(folders, module);
        if (!folders->top && layout->settings && ends_with_any(path, layout->settings))
            folders->top = g_path_get_dirname(path);
        if (layout->products)
            note_products(folders, path, layout->products, by_name);
    }
    find_owners(folders, by_name);
    if (!folders->top)
        folders->top = g_strdup(jobs_path(jobs, processes[jobs_client_of(jobs, driver)].cwd));
    return folders;
}

void module_folders_free(struct module_folders *folders)
{
    g_free(folders->top);
    g_hash_table_unref(folders->modules);
    g_hash_table_unref(folders->products);
    g_free(folders);
}

const char *module_folders_top(const struct module_folders *folders)
{
    return folders->top;
}

const char *module_folders_find(const struct module_folders *folders, const char *path,
                                char **inside)
{
    g_autofree char *folder = g_strdup(path);
    for (char *end = folder + strlen(folder); end; end = strrchr(folder, '/')) {
        *end = '\0';
        const char *rest = path + (end - folder);
        const char *owner = g_hash_table_lookup(folders->products, folder);
        const char *module = owner ? owner : g_hash_table_lookup(folders->modules, folder);
        if (module && inside)
            *inside =
                owner ? g_strconcat(USUAL_PRODUCTS, rest, NULL) : g_strdup(rest + (*rest == '/'));
        if (module)
            return module;
    }
    return NULL;
}
