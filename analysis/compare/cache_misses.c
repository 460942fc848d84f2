#include "analysis/compare/cache_misses.h"

#include "analysis/compare/causes.h"
#include "analysis/compare/matching.h"
#include "analysis/compare/versions.h"
#include "analysis/tools/path_class.h"
#include "base/arrays.h"
#include "base/hash.h"
#include "base/order.h"
#include "model/compiler_args.h"

/* The state of explaining one miss. */
struct miss {
    struct cause_finder *finder;
    const struct snapshot_job *base, *new;
    const struct file_changes *files; /* NULL if a recording has no versions */
    GString *message;
    GPtrArray *added_flags, *removed_flags; /* borrowed texts; NULL unless they are the cause */
    GArray *paths;                          /* uint32_t string ids */
};

const char *miss_kind_name(enum miss_kind kind)
{
    static const char *const names[] = {
        [MISS_COMPILER] = "compiler", [MISS_FLAG] = "flag",       [MISS_INPUT] = "input",
        [MISS_FOLDER] = "folder",     [MISS_UNKNOWN] = "unknown",
    };
    return names[kind];
}

static const char *text_of(const struct miss *miss, uint32_t id)
{
    return snapshot_set_text(miss->finder->set, id);
}

static GString *next_clause(struct miss *miss)
{
    return g_string_append(miss->message, miss->message->len ? "; " : "");
}

static enum miss_kind unknown(struct miss *miss, const char *reason)
{
    g_string_append(miss->message, reason);
    return MISS_UNKNOWN;
}

/* Says why with a file's name between @before and @after. */
static enum miss_kind unknown_for(struct miss *miss, const char *before, const struct version *file,
                                  const char *after)
{
    unknown(miss, before);
    cause_append_name(miss->message, text_of(miss, file->name));
    g_string_append(miss->message, after);
    return MISS_UNKNOWN;
}

static bool find_compiler(struct miss *miss)
{
    uint32_t was = miss->base->cache_use->compiler, is = miss->new->cache_use->compiler;
    if (was != is) {
        cause_append_name(g_string_append(miss->message, "the compiler is "), text_of(miss, is));
        cause_append_name(g_string_append(miss->message, " instead of "), text_of(miss, was));
        return true;
    }
    if (!miss->files)
        return false;
    FOR_ROWS (const struct version, file, miss->files->changed) {
        const char *name = path_base(text_of(miss, file->path));
        const struct tool *tool = file->is_program ? catalog_find(name) : NULL;
        if (file->is_program && (strcmp(name, text_of(miss, is)) == 0 ||
                                 (tool && (tool->role == ROLE_CC || tool->role == ROLE_RUSTC)))) {
            cause_append_name(g_string_append(miss->message, "the compiler "),
                              text_of(miss, file->name));
            g_string_append(miss->message, " differs");
            g_array_append_val(miss->paths, file->name);
            return true;
        }
    }
    return false;
}

static bool has_potent_flag(const GPtrArray *words)
{
    FOR_ITEMS (const char, word, words)
        if (word[0] == '-' && compiler_args_effect(word) == FLAG_POTENT)
            return true;
    return false;
}

static bool find_flags(struct miss *miss)
{
    const struct id_list *was = miss->base->cache_use->arguments;
    const struct id_list *is = miss->new->cache_use->arguments;
    if (was == is)
        return false;
    GPtrArray *added = miss->added_flags = causes_only_in(miss->finder, is, was);
    GPtrArray *removed = miss->removed_flags = causes_only_in(miss->finder, was, is);
    GString *out = miss->message;
    if (!added->len && !removed->len) {
        g_string_append(out, "the arguments are in another order");
        return true;
    }
    g_string_append(out, added->len ? "the command now has " : "the command no longer has ");
    cause_append_names(out, added->len ? added : removed);
    if (added->len && removed->len)
        cause_append_names(g_string_append(out, " instead of "), removed);
    return true;
}

/* A job's own source is not named, so that all jobs whose source was edited are one group. */
static bool find_changed_inputs(struct miss *miss)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    FOR_ROWS (const struct version, file, miss->files->changed) {
        if (file->is_program)
            continue;
        g_array_append_val(miss->paths, file->name);
        if (file->path == miss->new->source)
            g_string_append(next_clause(miss), "the source file differs");
        else
            g_ptr_array_add(names, (char *)text_of(miss, file->name));
    }
    if (names->len) {
        g_ptr_array_sort(names, order_strings);
        cause_append_names(next_clause(miss), names);
        g_string_append(miss->message, names->len > 1 ? " differ" : " differs");
    }
    return miss->paths->len > 0;
}

/* Returns the first of @files that is a source or header, of the project if @is_own; or NULL. */
static const struct version *first_input(const struct miss *miss, const GArray *files, bool is_own)
{
    FOR_ROWS (const struct version, file, files) {
        const char *path = text_of(miss, file->path);
        if (!file->is_program && (path_is_header(path) || path_is_source(path)) &&
            !strchr(path, '*') && !(is_own && path_is_system(path)))
            return file;
    }
    return NULL;
}

/* On a hit, ccache may read fewer headers than the compiler would, or more. */
static bool find_other_inputs(struct miss *miss)
{
    if (!miss->base->cache_use->read_sources)
        return false;
    const struct version *added = first_input(miss, miss->files->added, false);
    const struct version *removed = first_input(miss, miss->files->removed, false);
    if (!added && !removed)
        return false;
    uint32_t name = added ? added->name : removed->name;
    g_string_append(miss->message,
                    added ? "the compile now reads " : "the compile no longer reads ");
    cause_append_name(miss->message, text_of(miss, name));
    g_array_append_val(miss->paths, name);
    return true;
}

static bool has_debug_flag(const struct miss *miss)
{
    const struct id_list *arguments = miss->new->cache_use->arguments;
    for (uint32_t i = 0; i < arguments->count; i++) {
        const char *word = text_of(miss, arguments->ids[i]);
        if (g_str_has_prefix(word, "-g") && strcmp(word, "-g0") != 0)
            return true;
    }
    return false;
}

/* The command and the contents that were compared are the same. */
static enum miss_kind explain_unchanged(struct miss *miss, bool has_other_key)
{
    const struct snapshot_job *base = miss->base, *new = miss->new;
    if (!miss->files)
        return unknown(miss,
                       "the command is the same, and the contents of files were not recorded");
    if (find_other_inputs(miss))
        return MISS_INPUT;
    bool has_moved = base->folder != new->folder;
    bool names_folder =
        base->command_as_spelled != new->command_as_spelled && base->command == new->command;
    bool is_rust = strcmp(text_of(miss, new->cache_use->compiler), "rustc") == 0;
    if ((has_other_key && (names_folder || (has_moved && has_debug_flag(miss)))) ||
        (has_moved && is_rust)) {
        g_string_append(miss->message, "the build is in another folder");
        if (!is_rust)
            g_string_append(miss->message,
                            names_folder ? ", which the command names; see ccache's `base_dir`"
                                         : ", which `-g` records; see ccache's `hash_dir`");
        return MISS_FOLDER;
    }
    FOR_ROWS (const struct version, file, miss->files->unknown)
        if (!strchr(text_of(miss, file->name), '*'))
            return unknown_for(miss, "", file, " has no hash, and may differ");
    const struct version *unread = first_input(miss, miss->files->added, true);
    if (unread)
        return unknown_for(miss, "the base had a hit without reading all inputs, such as ", unread,
                           "");
    if (has_other_key)
        return unknown(miss, "the key differs, but no flag or input does; look for `__DATE__`, "
                             "`__TIME__`, another compiler, a variable or a setting of the cache");
    return unknown(miss, has_moved || names_folder
                             ? "no flag or input differs; the folder does, or the cache was cold"
                             : "no flag or input differs; the cache may have been cold, or the "
                               "source may use `__DATE__` or `__TIME__`");
}

static enum miss_kind explain(struct miss *miss, struct version_pair *versions)
{
    const struct snapshot_job *base = miss->base, *new = miss->new;
    if (!base)
        return unknown(miss, "the base has no such job");
    if (!base->cache_use || base->cache != new->cache)
        return unknown(miss, "the base did not use this cache");
    bool has_keys = base->cache_use->key && new->cache_use->key;
    if (has_keys && base->cache_use->key == new->cache_use->key)
        return unknown(miss, "the key is the same, so the cache was cold or had lost the entry");
    if (base->has_failed)
        return unknown(miss, "the job failed in the base");
    miss->files = versions ? version_pair_inputs(versions, base, new) : NULL;
    if (find_compiler(miss))
        return MISS_COMPILER;
    /* A -D or -I counts only if it changes the preprocessed text, so an input may be to blame. */
    bool has_flags = find_flags(miss);
    if (has_flags && (has_potent_flag(miss->added_flags) || has_potent_flag(miss->removed_flags)))
        return MISS_FLAG;
    if (miss->files && find_changed_inputs(miss))
        return MISS_INPUT;
    return has_flags ? MISS_FLAG : explain_unchanged(miss, has_keys);
}

static void miss_cause_free(void *data)
{
    struct miss_cause *cause = data;
    g_free(cause->cache);
    g_free(cause->message);
    g_ptr_array_unref(cause->added_flags);
    g_ptr_array_unref(cause->removed_flags);
    g_ptr_array_unref(cause->paths);
    g_array_unref(cause->jobs);
    g_free(cause);
}

/* The causes so far, and what each lists already. */
struct grouping {
    struct cache_misses *misses;
    struct string_table *messages; /* their ids are positions + 1 among the causes */
    GHashTable *listed;            /* pairs of a list and a string id */
};

static bool is_first_mention(struct grouping *groups, const GPtrArray *list, uint32_t id)
{
    return (*hash_pairs_at(groups->listed, (uintptr_t)list, id))++ == 0;
}

static void add_flags(struct grouping *groups, const struct miss *miss, GPtrArray *list,
                      const GPtrArray *flags)
{
    for (guint i = 0; flags && i < flags->len; i++)
        if (is_first_mention(groups, list, snapshot_set_find(miss->finder->set, flags->pdata[i])))
            g_ptr_array_add(list, g_strdup(flags->pdata[i]));
}

static void add_miss(struct grouping *groups, const struct miss *miss, enum miss_kind kind,
                     uint32_t job)
{
    GPtrArray *causes = groups->misses->causes;
    const char *cache = text_of(miss, miss->new->cache);
    g_autofree char *key = g_strconcat(cache, "/", miss->message->str, NULL);
    uint32_t position = string_table_intern(groups->messages, key) - 1;
    if (position == causes->len) {
        struct miss_cause cause = {kind,
                                   g_strdup(cache),
                                   g_strdup(miss->message->str),
                                   g_ptr_array_new_with_free_func(g_free),
                                   g_ptr_array_new_with_free_func(g_free),
                                   g_ptr_array_new_with_free_func(g_free),
                                   g_array_new(FALSE, FALSE, sizeof(uint32_t))};
        g_ptr_array_add(causes, g_memdup2(&cause, sizeof cause));
    }
    struct miss_cause *cause = causes->pdata[position];
    add_flags(groups, miss, cause->added_flags, miss->added_flags);
    add_flags(groups, miss, cause->removed_flags, miss->removed_flags);
    FOR_ROWS (const uint32_t, path, miss->paths)
        if (is_first_mention(groups, cause->paths, *path))
            g_ptr_array_add(cause->paths, snapshot_set_absolute(miss->finder->set, *path));
    g_array_append_val(cause->jobs, job);
    cause->cpu_ns += miss->new->cpu_ns;
    groups->misses->count++;
}

static bool has_missed(const struct snapshot_job *job)
{
    return job->cache_use && job->cache_use->missed && !job->has_failed;
}

static int dearest_first(const void *a, const void *b)
{
    const struct miss_cause *x = *(void *const *)a, *y = *(void *const *)b;
    return COMPARE(y->cpu_ns, x->cpu_ns);
}

static void explain_all(struct cache_misses *misses, const struct snapshot_set *set,
                        const struct snapshot *base, const struct snapshot *new)
{
    g_autofree const struct snapshot_job **partners = matching_partners(base, new);
    g_autoptr(version_pair) versions =
        base->has_versions && new->has_versions ? version_pair_new(set, base, new) : NULL;
    g_autofree uint32_t *marks = g_new0(uint32_t, snapshot_set_text_end(set));
    struct cause_finder finder = {set, true, marks};
    g_autoptr(string_table) messages = string_table_new();
    g_autoptr(GHashTable) listed = hash_pairs_new();
    struct grouping groups = {misses, messages, listed};
    for (uint32_t i = 0; i < new->job_count; i++) {
        if (!has_missed(&new->jobs[i]))
            continue;
        g_autoptr(GString) message = g_string_new(NULL);
        g_autoptr(GArray) paths = g_array_new(FALSE, FALSE, sizeof(uint32_t));
        struct miss miss = {&finder, partners[i], &new->jobs[i], .message = message,
                            .paths = paths};
        add_miss(&groups, &miss, explain(&miss, versions), i + 1);
        g_clear_pointer(&miss.added_flags, g_ptr_array_unref);
        g_clear_pointer(&miss.removed_flags, g_ptr_array_unref);
    }
    g_ptr_array_sort(misses->causes, dearest_first);
}

static struct cache_misses *cache_misses_new(void)
{
    struct cache_misses *misses = g_new0(struct cache_misses, 1);
    misses->causes = g_ptr_array_new_with_free_func(miss_cause_free);
    return misses;
}

struct cache_misses *cache_misses_find(const struct snapshot_set *set, const struct snapshot *base,
                                       const struct snapshot *new)
{
    struct cache_misses *misses = cache_misses_new();
    bool has_misses = false;
    for (const struct snapshot_job *job = new->jobs; !job->is_drivers; job++) {
        has_misses |= has_missed(job);
        misses->unseen += new->blind_spots[ASPECT_WORK] && job->cache_use &&
                          !job->cache_use->read_sources && !job->outputs->count;
    }
    if (has_misses)
        explain_all(misses, set, base, new);
    return misses;
}

struct cache_misses *cache_misses_between(struct build *base, struct build *new)
{
    const struct jobs *jobs = build_jobs(new);
    bool ran_cache = false;
    for (uint32_t id = 1; id <= new->recording->process_count; id++)
        ran_cache |= tool_has(jobs->programs[id].exe, TOOL_CACHE);
    if (!ran_cache)
        return cache_misses_new();
    g_autoptr(snapshot_set) set = snapshot_set_new();
    const struct snapshot *first = snapshot_set_add(set, new, "new");
    return cache_misses_find(set, snapshot_set_add(set, base, "base"), first);
}

void cache_misses_free(struct cache_misses *misses)
{
    g_ptr_array_unref(misses->causes);
    g_free(misses);
}
