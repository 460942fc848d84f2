#include "cli/check/ignore.h"

#include "analysis/tools/path_class.h"
#include "base/arrays.h"
#include "base/error.h"
#include "base/hash.h"
#include "importers/input.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <json.h>
#include <unistd.h>

#define MAX_BYTES (256 << 20)
#define MAX_PATTERNS 10000
#define ANY_KIND PROBLEM_KIND_COUNT

struct pattern {
    enum problem_kind kind;
    char *path, *target; /* the latter may be NULL */
};

struct ignore_list {
    GHashTable *exact; /* the set of what key_of() makes */
    GArray *patterns;  /* struct pattern */
    const struct recording *recording;
};

static char *key_of(enum problem_kind kind, const char *path, const char *target)
{
    return g_strdup_printf("%u %zu %s%s", kind, strlen(path), path, target ? target : "");
}

static enum problem_kind kind_named(const char *name)
{
    enum problem_kind kind = 0;
    while (kind < PROBLEM_KIND_COUNT && g_strcmp0(name, problem_kind_names[kind]) != 0)
        kind++;
    return kind;
}

static bool read_line(struct ignore_list *list, const char *line, GError **error)
{
    g_auto(GStrv) words = NULL;
    if (!g_shell_parse_argv(line, NULL, &words, NULL))
        return error_set(error, "a quotation is not closed");
    enum problem_kind kind = kind_named(words[0]);
    guint count = g_strv_length(words);
    if (kind == ANY_KIND && count > 1 && !g_str_equal(words[0], "*"))
        return error_set(
            error,
            "'%s' is no kind of problem, such as missing-input; quote a path that has spaces",
            words[0]);
    if (count > 3)
        return error_set(error, "expected KIND PATH [TARGET]; quote a path that has spaces");
    const char *path = count > 1 ? words[1] : kind == ANY_KIND ? words[0] : "*";
    const char *target = count > 2 ? words[2] : NULL;
    path += g_str_has_prefix(path, "./") ? strlen("./") : 0;
    g_hash_table_add(list->exact, key_of(kind, path, target));
    if (strpbrk(path, "*?[") || (target && strpbrk(target, "*?[")))
        g_array_append_vals(list->patterns,
                            (&(struct pattern){kind, g_strdup(path), g_strdup(target)}), 1);
    return list->patterns->len <= MAX_PATTERNS ||
           error_set(error, "the limit is %d lines with wildcards", MAX_PATTERNS);
}

static bool read_lines(struct ignore_list *list, struct byte_stream *text, GError **error)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (guint number = 1; input_line(text, line); number++) {
        for (char *rest = line->str, *part; (part = strsep(&rest, "\r")); number += rest != NULL) {
            const char *start = g_strstrip(part);
            if (*start && *start != '#' && !read_line(list, start, error)) {
                g_prefix_error(error, "line %u: ", number);
                return false;
            }
        }
    }
    return true;
}

static const char *text_of(struct json_object *value)
{
    return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : NULL;
}

/* Its paths are taken from its own folder, so that it serves any checkout. */
static bool read_problem(struct ignore_list *list, struct json_object *problem, const char *folder)
{
    enum problem_kind kind = kind_named(text_of(json_object_object_get(problem, "kind")));
    const char *path = text_of(json_object_object_get(problem, "path"));
    struct json_object *targets = json_object_object_get(problem, "targets");
    if (kind == ANY_KIND || !path || (targets && !json_object_is_type(targets, json_type_array)))
        return false;
    g_autofree char *file = folder ? path_relative(folder, path) : g_strdup(path);
    if (!targets)
        g_hash_table_add(list->exact, key_of(kind, file, NULL));
    for (size_t i = 0; targets && i < json_object_array_length(targets); i++) {
        const char *target = text_of(json_object_array_get_idx(targets, i));
        if (!target)
            return false;
        g_autofree char *name = folder ? path_relative(folder, target) : g_strdup(target);
        g_hash_table_add(list->exact, key_of(kind, file, name));
    }
    return true;
}

static bool read_result(struct ignore_list *list, struct json_object *result, GError **error)
{
    struct json_object *problems = json_object_object_get(result, "problems");
    if (!json_object_is_type(problems, json_type_array))
        return error_set(
            error, "this JSON has no \"problems\"; write it with 'buildprof check --format json'");
    const char *folder = text_of(json_object_object_get(result, "directory"));
    for (size_t i = 0; i < json_object_array_length(problems); i++)
        if (!read_problem(list, json_object_array_get_idx(problems, i), folder))
            return error_set(error, "problem %zu has no valid kind, path or targets", i + 1);
    return true;
}

static bool read_json(struct ignore_list *list, struct byte_stream *text, GError **error)
{
    struct bytes all = stream_peek(text, MAX_BYTES);
    struct json_tokener *tokener = json_tokener_new();
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    struct json_object *result =
        json_tokener_parse_ex(tokener, (const char *)all.data, (int)MIN(all.size, MAX_BYTES) + 1);
    bool is_read =
        result ? read_result(list, result, error)
               : error_set(error, "byte %zu: bad JSON: %s", json_tokener_get_parse_end(tokener),
                           json_tokener_error_desc(json_tokener_get_error(tokener)));
    json_object_put(result);
    json_tokener_free(tokener);
    return is_read;
}

static void clear_pattern(void *element)
{
    struct pattern *pattern = element;
    g_free(pattern->path);
    g_free(pattern->target);
}

struct ignore_list *ignore_list_load(const char *path, GError **error)
{
    int fd = open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    if (fd < 0) {
        error_set_errno(error, "cannot open %s", path);
        return NULL;
    }
    g_autoptr(ignore_list) list = g_new0(struct ignore_list, 1);
    list->exact = g_hash_table_new_full(hash_text, g_str_equal, g_free, NULL);
    list->patterns = g_array_new(FALSE, FALSE, sizeof(struct pattern));
    g_array_set_clear_func(list->patterns, clear_pattern);
    g_autoptr(byte_stream) input = stream_new(fd, INPUT_INFLATION);
    stream_limit(input, MAX_BYTES, "name a list of problems");
    if (bytes_start_with(input_head(input), "\xff\xfe", 2) ||
        bytes_start_with(input_head(input), "\xfe\xff", 2)) {
        close(fd);
        error_set(error, "%s is in UTF-16; save it as UTF-8", path);
        return NULL;
    }
    bool is_json = bytes_start_with(bytes_skip_blank(input_head(input)), "{", 1);
    bool is_read = (is_json ? read_json : read_lines)(list, input_text(input), error);
    is_read &= stream_check(input, error);
    close(fd);
    if (!is_read)
        g_prefix_error(error, "%s: ", path);
    return is_read ? g_steal_pointer(&list) : NULL;
}

void ignore_list_free(struct ignore_list *list)
{
    g_hash_table_unref(list->exact);
    g_array_unref(list->patterns);
    g_free(list);
}

void ignore_list_anchor(struct ignore_list *list, const struct recording *recording)
{
    list->recording = recording;
}

static bool has_entry(const struct ignore_list *list, enum problem_kind kind, const char *path,
                      const char *target)
{
    for (int form = 0; form < 4; form++) {
        g_autofree char *key = key_of(form & 1 ? ANY_KIND : kind, path, form & 2 ? NULL : target);
        if (g_hash_table_contains(list->exact, key))
            return true;
    }
    FOR_ROWS (const struct pattern, pattern, list->patterns)
        if ((pattern->kind == kind || pattern->kind == ANY_KIND) &&
            fnmatch(pattern->path, path, 0) == 0 &&
            (!pattern->target || fnmatch(pattern->target, target, 0) == 0))
            return true;
    return false;
}

bool ignore_list_accepts(void *data, enum problem_kind kind, const char *path, const char *target)
{
    const struct ignore_list *list = data;
    g_autofree char *file = path_relative(list->recording->start.cwd, path);
    g_autofree char *name = path_relative(list->recording->start.cwd, target);
    return has_entry(list, kind, file, name) || has_entry(list, kind, path, target);
}
