/* Advice for CMake and Meson, in their own terms: an edit to what they generate would be lost. */
#include "analysis/check/advice.h"
#include "analysis/findings/build_rules.h"
#include "analysis/tools/path_class.h"

static const struct target *target_of(const struct edit *edit, uint32_t id)
{
    return &edit->checker->targets->all[id];
}

/* In Ninja's graph, a target of CMake's is a phony name that leads straight to its files. */
static char *find_ninja_owner(const struct edit *edit, uint32_t id)
{
    static const char orders[] = "cmake_object_order_depends_target_";
    const struct target *made = target_of(edit, id);
    const char *best = NULL;
    FOR_ROWS (const struct declared_target, other, made->graph->targets) {
        const char *name = path_base(other->name);
        FOR_ROWS (const struct declared_edge, edge, other->edges) {
            if (targets_first(edit->checker->targets, made->base + edge->target) != id)
                continue;
            if (strstr(other->name, "CMakeFiles/") && !strstr(other->name, ".dir/"))
                return g_strdup(name);
            best = g_str_has_prefix(name, orders) ? name + strlen(orders) : best;
        }
    }
    /* A program or a library has its own objects first among its inputs. */
    FOR_FIRST_ROWS (const struct declared_edge, edge, made->declared->edges, 1)
        if (!best)
            return build_rules_owner(declared_target(made->graph, edge->target)->name, ".dir/");
    return g_strdup(best);
}

/* Returns the name of the CMake target that @id belongs to, for the caller to free; or NULL. */
static char *find_cmake_owner(const struct edit *edit, uint32_t id)
{
    const struct declared_target *declared = target_of(edit, id)->declared;
    char *owner = id ? build_rules_owner(declared->name, ".dir/") : NULL;
    if (id && !owner)
        owner = build_rules_owner(declared->rule_file, ".dir/");
    if (id && !owner && strstr(declared->name, "CMakeFiles/"))
        owner = g_strdup(path_base(declared->name));
    return id && !owner && target_of(edit, id)->graph->tool == DECLARED_NINJA
               ? find_ninja_owner(edit, id)
               : owner;
}

/* CMake's makefiles name no CMakeLists.txt, but they start with `cmake -SSOURCES -BBINARY`. Else it
 * is the shortest folder that has a CMakeLists.txt or a meson.build. */
char *advice_find_sources(const struct jobs *jobs)
{
    const char *given = NULL;
    for (uint32_t id = 1; id <= jobs->recording->process_count; id++) {
        char **words = process_argv(&jobs->recording->processes[id]);
        if (!tool_is(jobs->programs[id].tool, "cmake") || g_strv_length(words) < 4 ||
            !g_str_has_prefix(words[1], "-S/") || !g_str_equal(words[3], "--check-build-system"))
            continue;
        if (given && !g_str_equal(given, words[1])) /* each project has a top of its own */
            return NULL;
        given = words[1];
    }
    if (given)
        return g_strdup(given + strlen("-S"));
    const char *best = NULL;
    for (uint32_t id = 1; id < string_table_end(jobs->paths); id++) {
        const char *path = jobs_path(jobs, id);
        if (ends_with_any(path, WORDS("/CMakeLists.txt", "/meson.build")) &&
            (!best || path_base(path) - path < path_base(best) - best))
            best = path;
    }
    return best ? g_path_get_dirname(best) : NULL;
}

static char *spell_for_cmake(const struct edit *edit, uint32_t id)
{
    const char *path = jobs_path(edit->checker->jobs, id), *binary = edit->graph->directory;
    const char *const folders[][2] = {{binary, "${CMAKE_BINARY_DIR}"},
                                      {edit->checker->sources, "${CMAKE_SOURCE_DIR}"}};
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(folders) && !text->len; i++) {
        if (folders[i][0] && g_str_has_prefix(path, folders[i][0]) &&
            path[strlen(folders[i][0])] == '/') {
            g_string_append(text, folders[i][1]);
            path += strlen(folders[i][0]);
        }
    }
    bool is_quoted = strpbrk(path, " ()#;\"\\$") != NULL;
    for (; *path; path++)
        g_string_append_c(g_string_append(text, strchr("\"\\$;", *path) ? "\\" : ""), *path);
    if (is_quoted)
        g_string_append_c(g_string_prepend_c(text, '"'), '"');
    return g_string_free(text, FALSE);
}

/* Returns a call for each CMake target among the rules, made from @format, the target and @operand.
 */
static char *list_calls(const struct edit *edit, const char *before, const char *after,
                        const char *operand)
{
    GString *text = g_string_new(NULL);
    FOR_ROWS (const uint32_t, rule, edit->rules) {
        g_autofree char *owner = find_cmake_owner(edit, *rule);
        g_autofree char *call =
            g_strdup_printf("'%s%s %s%s)'", before, owner ? owner : "TARGET", after, operand);
        if (!strstr(text->str, call))
            g_string_append_printf(text, "%s%s", text->len ? " and " : "", call);
    }
    return g_string_free(text, FALSE);
}

static char *list_sources(const struct edit *edit)
{
    GString *text = g_string_new(NULL);
    FOR_ROWS (const struct affected, affected, edit->problem->affected) {
        uint32_t source = edit->checker->jobs->jobs[affected->job].source;
        if (!source || target_of(edit, affected->rule)->graph != edit->graph)
            continue;
        g_autofree char *name = spell_for_cmake(edit, source);
        g_string_append_printf(text, "%s%s", text->len ? " " : "", name);
    }
    return g_string_free(text, FALSE);
}

/* A property of a source holds only in the folder that sets it, unless targets are named. */
static char *list_source_scopes(const struct edit *edit)
{
    GString *text = g_string_new(" TARGET_DIRECTORY ");
    bool is_nested = false;
    FOR_ROWS (const uint32_t, rule, edit->rules) {
        g_autofree char *owner = find_cmake_owner(edit, *rule);
        g_autofree char *word = g_strdup_printf(" %s ", owner ? owner : "TARGET");
        is_nested |= !g_str_has_prefix(target_of(edit, *rule)->declared->name, "CMakeFiles/");
        if (!strstr(text->str, word))
            g_string_append(text, word + 1);
    }
    return g_string_free(g_string_truncate(text, is_nested ? text->len - 1 : 0), FALSE);
}

/* Whether @id is a program or a library, whose recipe holds its POST_BUILD steps too. */
static bool is_made_of_objects(const struct edit *edit, uint32_t id)
{
    const struct target *made = target_of(edit, id);
    g_autofree char *owner = find_cmake_owner(edit, id);
    if (!owner || !strstr(path_base(made->declared->name), owner))
        return false;
    g_autofree char *folder = g_strdup_printf("CMakeFiles/%s.dir/", owner);
    FOR_ROWS (const struct declared_edge, edge, made->declared->edges) {
        const char *name = declared_target(made->graph, edge->target)->name;
        if (strstr(name, folder) && g_str_has_suffix(name, ".o"))
            return true;
    }
    return false;
}

static char *add_for_cmake(const struct edit *edit, const char *file, const char *made)
{
    const struct affected *first = edit->first;
    enum job_kind kind = edit_job_kind(edit);
    bool is_order = edit->problem->kind == PROBLEM_MISSING_ORDER;
    g_autofree char *maker = is_order ? find_cmake_owner(edit, first->prerequisite) : NULL;
    g_autofree char *user = find_cmake_owner(edit, first->rule), *calls = NULL;
    const struct job *job = &edit->checker->jobs->jobs[first->job];
    bool is_built_in = job->id && job->kind != JOB_OTHER &&
                       strstr(target_of(edit, first->target)->declared->name, ".dir/");
    if (maker && g_strcmp0(maker, user) != 0 &&
        (kind != JOB_OTHER || is_built_in || edit->graph->tool == DECLARED_MAKE))
        calls = list_calls(edit, "add_dependencies(", "", maker);
    else if (kind == JOB_COMPILE && is_order)
        calls = list_calls(edit, "target_sources(", "PRIVATE ", file);
    else if (kind == JOB_LINK)
        calls = list_calls(edit, "set_property(TARGET ", "APPEND PROPERTY LINK_DEPENDS ", file);
    if (calls)
        return g_strdup_printf("In CMakeLists.txt, add %s.", calls);
    g_autofree char *sources = kind == JOB_COMPILE ? list_sources(edit) : NULL;
    g_autofree char *scopes = sources ? list_source_scopes(edit) : NULL;
    if (sources)
        return g_strdup_printf(
            "In CMakeLists.txt, add 'set_property(SOURCE %s%s APPEND PROPERTY OBJECT_DEPENDS %s)'.",
            sources, scopes, file);
    if (is_made_of_objects(edit, first->rule))
        return g_strdup_printf("In CMakeLists.txt, move the step of %s that uses the file to an "
                               "add_custom_command(OUTPUT ...) with 'DEPENDS %s', since "
                               "add_custom_command(TARGET ...) takes no DEPENDS.",
                               user, file);
    if (first->rule != first->target && strstr(made, "-stamp/"))
        return g_strdup_printf(
            "In CMakeLists.txt, add 'BUILD_ALWAYS TRUE' to the ExternalProject_Add() of %s.",
            user ? user : made);
    g_autoptr(GString) outputs = g_string_new(NULL);
    FOR_ROWS (const uint32_t, rule, edit->rules)
        g_string_append_printf(outputs, "%s%s", outputs->len ? ", " : "",
                               target_title(edit->checker->jobs, *rule));
    return g_strdup_printf(
        "In CMakeLists.txt, add 'DEPENDS %s' to the add_custom_command() of %s%s.", file,
        edit->rules->len > 1 ? "each of " : "", outputs->str);
}

static char *remove_for_cmake(const struct edit *edit, const char *made)
{
    static const char orders[] = "cmake_object_order_depends_target_";
    const char *other = target_title(edit->checker->jobs, edit->first->prerequisite);
    g_autofree char *user = find_cmake_owner(edit, edit->first->rule);
    g_autofree char *maker = find_cmake_owner(edit, edit->first->prerequisite);
    if (g_str_has_prefix(path_base(other), orders))
        return g_strdup_printf(
            "In CMakeLists.txt, every source of %s waits for all that it and its dependencies "
            "generate. Remove an add_dependencies() that it does not need, or move the "
            "sources that use nothing generated to an OBJECT library.",
            path_base(other) + strlen(orders));
    if (user && maker && !g_str_equal(user, maker) &&
        (edit_job_kind(edit) != JOB_OTHER || strstr(other, ".dir/")))
        return g_strdup_printf("In CMakeLists.txt, remove %s from the add_dependencies() or "
                               "target_link_libraries() of %s.",
                               maker, user);
    return g_strdup_printf(
        "In CMakeLists.txt, remove %s from the DEPENDS of the command that makes %s.", other, made);
}

char *advice_for_cmake(const struct edit *edit)
{
    const struct jobs *jobs = edit->checker->jobs;
    const struct affected *first = edit->first;
    const char *made = target_title(jobs, first->rule);
    g_autofree char *file = spell_for_cmake(edit, edit->problem->path);
    switch (edit->problem->kind) {
    case PROBLEM_UNDECLARED_OUTPUT:
        return g_strdup_printf(
            "In CMakeLists.txt, add 'BYPRODUCTS %s' to the command that makes %s.", file, made);
    case PROBLEM_SHARED_OUTPUT:
        if (target_of(edit, first->target)->path == target_of(edit, first->other)->path)
            return g_strdup_printf(
                "In CMakeLists.txt, make %s in one add_custom_target(), and have each target "
                "that uses it name that in add_dependencies().",
                file);
        return g_strdup_printf(
            "In CMakeLists.txt, give the commands that make %s and %s each a file of its own "
            "in place of %s.",
            target_title(jobs, first->target), target_title(jobs, first->other), file);
    case PROBLEM_UNNEEDED_ORDER:
        return remove_for_cmake(edit, made);
    default:
        return add_for_cmake(edit, file, made);
    }
}

/* Meson keeps what belongs to a target in a folder NAME.p. */
static char *list_meson_owners(const struct edit *edit)
{
    GString *text = g_string_new(" ");
    FOR_ROWS (const uint32_t, rule, edit->rules) {
        const char *name = target_of(edit, *rule)->declared->name;
        g_autofree char *owner = build_rules_owner(name, ".p/");
        g_autofree char *item = g_strdup_printf(" %s,", owner ? owner : path_base(name));
        if (!strstr(text->str, item))
            g_string_append(text, item);
    }
    return g_strstrip(g_string_free(g_string_truncate(text, text->len - 1), FALSE));
}

/* files() starts in the folder of its meson.build, which is that of the target in the build. */
static char *spell_for_meson(const struct edit *edit)
{
    const char *sources = edit->checker->sources;
    const char *path = jobs_path(edit->checker->jobs, edit->problem->path);
    bool is_nested = false;
    FOR_ROWS (const uint32_t, rule, edit->rules) {
        const char *name = target_of(edit, *rule)->declared->name, *own = strstr(name, ".p/");
        is_nested |= memchr(name, '/', own ? (size_t)(own - name) : strlen(name)) != NULL;
    }
    g_autofree char *name = sources ? path_relative(sources, path) : g_strdup(path);
    GString *text = g_string_new(name);
    g_string_replace(text, "\\", "\\\\", 0);
    g_string_replace(text, "'", "\\'", 0);
    g_string_prepend(text,
                     sources && is_nested ? "files(meson.global_source_root() / '" : "files('");
    return g_string_free(g_string_append(text, "')"), FALSE);
}

char *advice_for_meson(const struct edit *edit)
{
    const struct affected *first = edit->first;
    const char *name = path_base(edit->file);
    g_autofree char *owners = list_meson_owners(edit);
    enum job_kind kind = edit_job_kind(edit);
    g_autofree char *needed =
        first->other ? g_strdup_printf("the target that makes %s", name) : spell_for_meson(edit);
    switch (edit->problem->kind) {
    case PROBLEM_UNDECLARED_OUTPUT:
        return g_strdup_printf(
            "In meson.build, add '%s' to 'output:' of the custom_target() that makes %s.", name,
            owners);
    case PROBLEM_SHARED_OUTPUT:
        return g_strdup_printf(
            "In meson.build, give the targets %s and %s each a file of its own in place of %s, "
            "as under @PRIVATE_DIR@.",
            target_title(edit->checker->jobs, first->target),
            target_title(edit->checker->jobs, first->other), edit->file);
    case PROBLEM_UNNEEDED_ORDER:
        return g_strdup_printf(
            "In meson.build, remove %s from the %s of %s%s.", needed,
            kind == JOB_OTHER ? "'depends:' or 'input:'" : "sources or dependencies", owners,
            kind == JOB_COMPILE ? ", after moving any source that includes it to a static_library()"
                                : "");
    default:
        if (kind == JOB_COMPILE && !path_is_header(name))
            return g_strdup_printf(
                "In meson.build, have a custom_target() with 'depend_files: %s' generate the "
                "source of %s that uses it.",
                needed, owners);
        return g_strdup_printf("In meson.build, add %s to %s of %s.", needed,
                               kind == JOB_COMPILE ? "the sources"
                               : kind != JOB_OTHER ? "'link_depends:'"
                               : first->other      ? "'depends:'"
                                                   : "'depend_files:'",
                               owners);
    }
}
