#include "recorder/outlines/outliner.h"

#include "base/arrays.h"
#include "base/words.h"
#include "model/system_paths.h"
#include "recorder/outlines/name_index.h"

enum {
    MAX_CANDIDATES = 200000,
    MAX_SOURCE_BYTES = 16 << 20,
    MAX_NAMES = 4 * 1000 * 1000, /* beyond that many, what a file uses stays unknown */
};

/* A version of a file that is named like code. */
struct candidate {
    struct outliner *outliner;
    uint32_t id;
    char *path;
    struct file_status status;
    enum file_part_in_build part;
    struct source_scan *scan; /* set on the hasher's thread */
};

struct outliner {
    struct hash_policy policy;
    const struct recorder_sink *sink;
    GArray *is_compiler_path; /* a byte for each path id */
    GArray *is_compiler;      /* a byte for each process */
    GArray *is_compiled;      /* a byte for each path id: a compiler has read it */
    GHashTable *candidates;   /* path id -> struct candidate */
    GPtrArray *wanted;        /* those that a compiler has read */
    guint requested;          /* how many of them have been handed on */
    size_t names;             /* counted on the hasher's thread */
};

static void candidate_free(void *data)
{
    struct candidate *candidate = data;
    source_scan_free(candidate->scan);
    g_free(candidate->path);
    g_free(candidate);
}

struct outliner *outliner_new(struct versions_setup setup, const struct recorder_sink *sink)
{
    struct outliner outliner = {
        setup.policy,
        sink,
        g_array_new(FALSE, TRUE, 1),
        g_array_new(FALSE, TRUE, 1),
        g_array_new(FALSE, TRUE, 1),
        g_hash_table_new_full(NULL, NULL, NULL, candidate_free),
        g_ptr_array_new(),
    };
    return g_memdup2(&outliner, sizeof outliner);
}

static bool is_set(const GArray *flags, uint32_t id)
{
    return id < flags->len && flags->data[id];
}

static void set(GArray *flags, uint32_t id)
{
    if (id >= flags->len)
        g_array_set_size(flags, id + 1);
    flags->data[id] = true;
}

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* By the file that runs, since cc may be Clang. */
static bool is_compiler(const char *path)
{
    const char *name = base_name(path);
    return g_str_has_prefix(name, "cc1") || strstr(name, "clang");
}

static bool is_source(const char *path)
{
    return ends_with_any(path, WORDS(".c", ".cc", ".cpp", ".cxx", ".c++", ".C", ".m", ".mm"));
}

/* The headers of C++ libraries may have no extension: <vector>, <Eigen/Core>. */
static bool is_named_like_code(const char *path)
{
    return is_source(path) ||
           ends_with_any(path, WORDS(".h", ".H", ".hh", ".hpp", ".hxx", ".h++", ".inc", ".inl",
                                     ".ipp", ".tcc", ".tpp", ".def", ".ixx", ".txx")) ||
           (!strchr(base_name(path), '.') && !path_is_pseudo_file(path) &&
            (strstr(path, "/inc") || g_ascii_isupper(*base_name(path))));
}

void outliner_take_event(struct outliner *outliner, const struct event *event)
{
    if (event->kind == EVENT_PATH && is_compiler(event->path.text))
        set(outliner->is_compiler_path, event->path.id);
    if (event->kind == EVENT_EXEC && is_set(outliner->is_compiler_path, event->exec.exe))
        set(outliner->is_compiler, event->exec.process);
    const struct file_event *file = &event->file;
    if (event->kind != EVENT_FILE || !is_set(outliner->is_compiler, file->process) ||
        file->op != FILE_READ || file->flags || is_set(outliner->is_compiled, file->path))
        return;
    set(outliner->is_compiled, file->path);
    struct candidate *seen =
        g_hash_table_lookup(outliner->candidates, GUINT_TO_POINTER(file->path));
    if (seen)
        g_ptr_array_add(outliner->wanted, seen);
}

void outliner_see(struct outliner *outliner, const struct sighting *sighting)
{
    const char *path = sighting->path;
    gpointer key = GUINT_TO_POINTER(sighting->id);
    if (sighting->op != FILE_READ || !sighting->id || !file_status_is_regular(&sighting->found) ||
        sighting->found.size > MAX_SOURCE_BYTES || !is_named_like_code(path) ||
        g_hash_table_size(outliner->candidates) >= MAX_CANDIDATES ||
        g_hash_table_contains(outliner->candidates, key))
        return;
    struct candidate seen = {outliner, sighting->id, g_strdup(path), sighting->found,
                             path_is_system(path) ? PART_SYSTEM
                             : is_source(path)    ? PART_SOURCE
                                                  : PART_HEADER};
    struct candidate *kept = g_memdup2(&seen, sizeof seen);
    g_hash_table_insert(outliner->candidates, key, kept);
    if (is_set(outliner->is_compiled, sighting->id))
        g_ptr_array_add(outliner->wanted, kept);
}

static void scan_text(void *data, const char *text)
{
    struct candidate *file = data;
    size_t *names = &file->outliner->names;
    file->scan = source_scan_new(text, file->part != PART_SYSTEM && *names <= MAX_NAMES);
    *names += file->scan->declared->len + file->scan->mentioned->len;
    if (*names > MAX_NAMES)
        g_free(g_array_steal(file->scan->declared, NULL));
}

void outliner_request(struct outliner *outliner, struct versions *versions)
{
    while (outliner->requested < outliner->wanted->len) {
        struct candidate *file = outliner->wanted->pdata[outliner->requested++];
        if (file->part == PART_SYSTEM ||
            hash_policy_judge(&outliner->policy, file->path, &file->status, false) != HASH_SECRET)
            versions_read(versions, file->path, &file->status, scan_text, file);
    }
}

/* The name of a file that no compiler read would tell what the recording does not. */
static char **spell_known(const struct source_scan *scan, GHashTable *base_names)
{
    char **spellings = g_new0(char *, scan->spellings->len + 1);
    for (guint i = 0; i < scan->spellings->len; i++) {
        char *spelling = scan->spellings->pdata[i];
        g_autofree char *name = g_strndup(spelling + 1, strlen(spelling) - 2);
        spellings[i] = g_hash_table_contains(base_names, base_name(name)) ? spelling : "<>";
    }
    return spellings;
}

static struct outline_numbers numbers_of(const GArray *numbers)
{
    return numbers ? (struct outline_numbers){(const uint32_t *)numbers->data, numbers->len}
                   : (struct outline_numbers){0};
}

static void emit_outline(const struct outliner *outliner, const struct candidate *file,
                         GHashTable *base_names, struct name_index *index)
{
    const struct source_scan *scan = file->scan;
    g_autofree char **spellings = spell_known(scan, base_names);
    g_autoptr(GArray) uses = index ? name_index_uses(index, scan) : NULL;
    g_autoptr(GArray) clashes =
        index && file->part == PART_SOURCE ? name_index_clashes(index, scan) : NULL;
    struct source_outline outline = {
        .path = file->id,
        .tokens = scan->tokens,
        .include_count = scan->includes->len,
        .plain_includes = scan->plain_includes,
        .includes = (const struct outline_include *)scan->includes->data,
        .spellings = spellings,
        .has_names = index && file->part != PART_SYSTEM,
        .uses = numbers_of(uses),
        .clashes = numbers_of(clashes),
    };
    outliner->sink->event(outliner->sink->data, &(struct event){EVENT_OUTLINE, .outline = outline});
}

void outliner_finish(struct outliner *outliner)
{
    g_autoptr(GHashTable) base_names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(name_index) index = outliner->names <= MAX_NAMES ? name_index_new() : NULL;
    FOR_ITEMS (const struct candidate, file, outliner->wanted) {
        g_hash_table_add(base_names, (char *)base_name(file->path));
        if (file->scan && index)
            name_index_add(index, file->id, file->scan, file->part);
    }
    FOR_ITEMS (const struct candidate, file, outliner->wanted)
        if (file->scan)
            emit_outline(outliner, file, base_names, index);
    g_array_unref(outliner->is_compiler_path);
    g_array_unref(outliner->is_compiler);
    g_array_unref(outliner->is_compiled);
    g_ptr_array_unref(outliner->wanted);
    g_hash_table_unref(outliner->candidates);
    g_free(outliner);
}
