/* Clang's JSON compilation database. */
#include "analysis/build.h"
#include "analysis/jobs/compilation.h"
#include "base/error.h"
#include "cli/command.h"
#include "cli/export/export.h"
#include "cli/result.h"
#include "model/blind_spots.h"
#include "render/json.h"

struct entry {
    const struct compilation *compilation;
    guint source; /* index in its argv */
    char *file, *output;
};

static void entry_free(gpointer data)
{
    struct entry *entry = data;
    g_free(entry->file);
    g_free(entry->output);
    g_free(entry);
}

static char *path_of(const struct compilation *compilation, struct opened_files *files,
                     const char *argument)
{
    /* With this option, Clang takes paths from another folder than the one that it runs in. */
    const char *real = NULL;
    for (char **arg = compilation->argv; *arg && !real; arg++)
        if (g_str_has_prefix(*arg, "-working-directory"))
            real = opened_files_find(files, argument);
    return real ? g_strdup(real) : opened_files_absolute(files, argument);
}

static struct entry *entry_new(const struct compilation *compilation, struct opened_files *files,
                               guint source)
{
    struct entry *entry = g_new0(struct entry, 1);
    *entry =
        (struct entry){compilation, source, path_of(compilation, files, compilation->argv[source])};
    if (compilation->output)
        entry->output = path_of(compilation, files, compilation->output);
    return entry;
}

static bool is_gone(struct build *build, const char *path)
{
    return path && file_history_is_gone(build_history(build),
                                        string_table_find(build_jobs(build)->paths, path));
}

/* Of several runs from one source to one output, the last counts. */
static GPtrArray *list_entries(struct build *build, const GArray *compilations)
{
    const struct recording *recording = build->recording;
    g_autoptr(string_table) seen = string_table_new();
    GPtrArray *entries = g_ptr_array_new_with_free_func(entry_free);
    for (guint i = 0; i < compilations->len; i++) {
        const struct compilation *compilation = &g_array_index(compilations, struct compilation, i);
        g_auto(opened_files) files = compilation_files(recording, compilation);
        for (guint source = 1; compilation->argv[source]; source++) {
            if (compilation->roles[source] != ARGUMENT_SOURCE)
                continue;
            struct entry *entry = entry_new(compilation, &files, source);
            if (compilation_is_probe(recording, compilation, entry->file) ||
                is_gone(build, entry->file) ||
                is_gone(build, opened_files_find(&files, compilation->argv[source]))) {
                entry_free(entry);
                continue;
            }
            g_autofree char *key =
                g_strjoin("\n", recording_path(recording, compilation->process->cwd), entry->file,
                          entry->output, NULL);
            guint index = string_table_intern(seen, key) - 1;
            if (index < entries->len) {
                entry_free(entries->pdata[index]);
                entries->pdata[index] = entry;
            } else {
                g_ptr_array_add(entries, entry);
            }
        }
    }
    return entries;
}

static void put_folders(struct json_writer *json, const char *flag, const char *list)
{
    g_auto(GStrv) folders = g_strsplit(list ? list : "", ":", -1);
    for (char **folder = folders; *folder; folder++) {
        json_put_string(json, NULL, flag);
        json_put_string(json, NULL, **folder ? *folder : ".");
    }
}

/* An entry has no environment. Compilers search these folders after those of the same flags. */
static void put_search_paths(struct json_writer *json, const struct entry *entry)
{
    static const char *const variables[] = {
        [LANGUAGE_C] = "C_INCLUDE_PATH",
        [LANGUAGE_CXX] = "CPLUS_INCLUDE_PATH",
        [LANGUAGE_OBJC] = "OBJC_INCLUDE_PATH",
        [LANGUAGE_OBJCXX] = "OBJCPLUS_INCLUDE_PATH",
    };
    char **env = entry->compilation->process->context->env;
    put_folders(json, "-I", g_environ_getenv(env, "CPATH"));
    put_folders(json, "-isystem",
                g_environ_getenv(env, variables[entry->compilation->languages[entry->source]]));
}

/* An entry is for one file, so any other sources are left out of its command. */
static void put_entry(struct json_writer *json, const struct recording *recording,
                      const struct entry *entry)
{
    const struct compilation *compilation = entry->compilation;
    json_begin_object(json, NULL);
    json_put_string(json, "directory", recording_path(recording, compilation->process->cwd));
    json_put_string(json, "file", entry->file);
    if (entry->output)
        json_put_string(json, "output", entry->output);
    json_begin_array(json, "arguments");
    bool has_paths = false;
    for (guint i = 0; compilation->argv[i]; i++) {
        if (!has_paths && strcmp(compilation->argv[i], "--") == 0) {
            put_search_paths(json, entry);
            has_paths = true;
        }
        if (compilation->roles[i] != ARGUMENT_SOURCE || i == entry->source)
            json_put_string(json, NULL, compilation->argv[i]);
    }
    if (!has_paths)
        put_search_paths(json, entry);
    json_end_array(json);
    json_end_object(json);
}

/* Clang refuses a whole database over one unknown key, such as a KEY_base64. */
static bool is_nameable(const struct recording *recording, const struct entry *entry)
{
    return g_utf8_validate(recording_path(recording, entry->compilation->process->cwd), -1, NULL) &&
           g_utf8_validate(entry->file, -1, NULL) &&
           (!entry->output || g_utf8_validate(entry->output, -1, NULL));
}

bool export_compile_commands(FILE *out, struct recording *recording, GError **error)
{
    g_autoptr(build) build = build_new(recording);
    if (!build->has_processes)
        return error_set(error,
                         "the file has no processes; record a build with 'buildprof -- COMMAND'");
    g_autoptr(GArray) compilations = compilations_find(build_jobs(build));
    g_autoptr(GPtrArray) entries = list_entries(build, compilations);
    if (!entries->len)
        message(
            "the build compiled no C-family source; if it was up to date, record a clean build");
    result_tell_limits(build_jobs(build)->limits);
    g_autofree char *unseen = blind_spot(recording, ASPECT_WORK);
    if (unseen)
        message("the recording may lack some compiles, as %s", unseen);

    g_autoptr(json_writer) json = json_writer_new(out, JSON_INDENTED);
    guint redacted = 0;
    json_begin_array(json, NULL);
    for (guint i = 0; i < entries->len; i++) {
        const struct entry *entry = entries->pdata[i];
        redacted += entry->compilation->process->redacted;
        if (is_nameable(recording, entry))
            put_entry(json, recording, entry);
        else
            message("left out %s: JSON cannot name a path that is not UTF-8; rename it",
                    entry->file);
    }
    json_end_array(json);
    if (redacted)
        message(
            "%u of the commands had a secret replaced; record with --no-redact to keep them whole",
            redacted);
    return true;
}
