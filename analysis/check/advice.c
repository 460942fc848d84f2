#include "analysis/check/advice.h"

#include "analysis/findings/build_rules.h"
#include "analysis/tools/path_class.h"
#include "base/hash.h"

/* A problem that needs more edits than this gets a count of the rest. */
#define MAX_EDITS 4

enum language {
    LANGUAGE_MAKE = 1,
    LANGUAGE_AUTOMAKE,
    LANGUAGE_KBUILD,
    LANGUAGE_NINJA,
    LANGUAGE_CMAKE,
    LANGUAGE_MESON,
};

static enum language find_language(const struct declared_graph *graph)
{
    enum language language = graph->tool == DECLARED_NINJA ? LANGUAGE_NINJA : LANGUAGE_MAKE;
    FOR_ROWS (const struct declared_target, target, graph->targets) {
        if (strstr(target->name, "CMakeFiles/") ||
            g_str_equal(target->name, "cmake_check_build_system"))
            return LANGUAGE_CMAKE;
        if (g_str_has_prefix(target->name, "meson-private/"))
            return LANGUAGE_MESON;
        if (g_str_has_suffix(target->name, "scripts/Kbuild.include"))
            return LANGUAGE_KBUILD;
        if (language == LANGUAGE_MAKE && target->flags & (TARGET_PHONY | TARGET_BUILD_FILE) &&
            ends_with_any(target->name, WORDS("all-am", "all-recursive", ".Po", ".Plo")))
            language = LANGUAGE_AUTOMAKE;
    }
    return language;
}

static enum language language_of(struct checker *checker, const struct declared_graph *graph)
{
    void *known = g_hash_table_lookup(checker->languages, graph);
    if (!known)
        g_hash_table_insert(checker->languages, (void *)graph,
                            known = GUINT_TO_POINTER(find_language(graph)));
    return GPOINTER_TO_UINT(known);
}

/* How a makefile or a manifest spells the names of one edit. */
typedef struct spelling {
    const struct edit *edit;
    enum language language;
    char *file;   /* to edit */
    char *folder; /* that Kbuild calls $(obj), as make spells it and with a slash; or NULL */
} spelling;

static void spelling_clear(struct spelling *spelling)
{
    g_free(spelling->file);
    g_free(spelling->folder);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(spelling, spelling_clear)

/* Kbuild reads the makefile of the folder that its argument obj=FOLDER names. */
static void find_kbuild_file(struct spelling *spelling)
{
    const struct declared_graph *graph = spelling->edit->graph;
    const struct recording *recording = spelling->edit->checker->jobs->recording;
    for (char **word = process_argv(&recording->processes[graph->process]); *word; word++)
        if (g_str_has_prefix(*word, "obj=") && !spelling->folder)
            spelling->folder = g_strconcat(*word + strlen("obj="), "/", NULL);
    FOR_ROWS (const struct declared_target, target, graph->targets) {
        const char *name = spelling->folder ? g_strrstr(target->name, spelling->folder) : NULL;
        if (name && !spelling->file && target->flags & TARGET_BUILD_FILE &&
            g_strv_contains(WORDS("Kbuild", "Makefile"), name + strlen(spelling->folder)))
            spelling->file = g_strdup(recording_shorten(recording, target->path));
    }
}

static void find_file(struct spelling *spelling)
{
    const struct edit *edit = spelling->edit;
    const struct jobs *jobs = edit->checker->jobs;
    if (spelling->language == LANGUAGE_KBUILD)
        find_kbuild_file(spelling);
    if (!spelling->file)
        spelling->file = g_strdup(build_rules_file(jobs, edit->graph->process));
    if (spelling->language == LANGUAGE_AUTOMAKE && g_str_has_suffix(spelling->file, "Makefile")) {
        g_autofree char *generated = spelling->file;
        spelling->file = g_strconcat(generated, ".am", NULL);
    }
}

static void append_name(GString *text, const struct spelling *spelling, const char *name)
{
    if (spelling->folder && g_str_has_prefix(name, spelling->folder)) {
        g_string_append(text, "$(obj)/");
        name += strlen(spelling->folder);
    }
    build_rules_escape(text, name, spelling->language != LANGUAGE_NINJA);
    /* Any other spelling would take the place of automake's own rule. */
    if (spelling->language == LANGUAGE_AUTOMAKE && g_str_has_suffix(name, ".o"))
        g_string_append(g_string_truncate(text, text->len - 1), "$(OBJEXT)");
}

static char *spell_rules(const struct spelling *spelling, const char *separator)
{
    GString *text = g_string_new(NULL);
    FOR_ROWS (const uint32_t, rule, spelling->edit->rules)
        append_name(g_string_append(text, text->len ? separator : ""), spelling,
                    spelling->edit->checker->targets->all[*rule].declared->name);
    return g_string_free(text, FALSE);
}

/* Returns @target as its own driver spells it, or for 0 the problem's file. */
static char *spell(const struct spelling *spelling, uint32_t target)
{
    const struct edit *edit = spelling->edit;
    const struct targets *targets = edit->checker->targets;
    for (uint32_t id = targets_at(targets, edit->problem->path); id && !target;
         id = targets->all[id].next_alike)
        target = targets->all[id].graph == edit->graph &&
                         target_has(targets, id, TARGET_HAS_RECIPE | TARGET_SIBLING)
                     ? id
                     : 0;
    g_autofree char *name =
        target ? g_strdup(targets->all[target].declared->name)
               : path_relative(edit->graph->directory,
                               jobs_path(edit->checker->jobs, edit->problem->path));
    GString *text = g_string_new(NULL);
    append_name(text, spelling, name);
    return g_string_free(text, FALSE);
}

static bool any_rule_has(const struct edit *edit, uint32_t flags)
{
    FOR_ROWS (const uint32_t, rule, edit->rules)
        if (target_has(edit->checker->targets, *rule, flags))
            return true;
    return false;
}

static char *add_for_automake(const struct spelling *spelling, const char *needed)
{
    const struct edit *edit = spelling->edit;
    if (edit->problem->kind == PROBLEM_MISSING_ORDER && edit_job_kind(edit) == JOB_COMPILE &&
        edit->first->use != USE_FOLDER)
        return g_strdup_printf("In %s, add %s to BUILT_SOURCES.", spelling->file, needed);
    if (edit_job_kind(edit) != JOB_LINK && edit_job_kind(edit) != JOB_ARCHIVE)
        return NULL;
    GString *text = g_string_new(NULL);
    FOR_ROWS (const uint32_t, rule, edit->rules) {
        g_autofree char *name = g_strdup(edit->checker->targets->all[*rule].declared->name);
        g_string_append_printf(text, "%sEXTRA_%s_DEPENDENCIES", text->len ? ", " : "",
                               g_strcanon(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "@", '_'));
    }
    /* A second line with '=' would undo the first, and automake refuses '+=' without one. */
    g_autofree char *variables = g_string_free(text, FALSE);
    return g_strdup_printf("In %s, add %s to %s.", spelling->file, needed, variables);
}

static char *advise_adding(const struct spelling *spelling)
{
    const struct edit *edit = spelling->edit;
    const struct affected *first = edit->first;
    /* The file itself is the plainer prerequisite, where the recipe names it among its targets. */
    const struct targets *targets = edit->checker->targets;
    uint32_t prerequisite = first->prerequisite;
    for (uint32_t id = targets_at(targets, edit->problem->path); id;
         id = targets->all[id].next_alike)
        prerequisite = targets_first(targets, id) == first->prerequisite ? id : prerequisite;
    g_autofree char *needed = spell(spelling, prerequisite);
    /* A folder's time changes with each file in it, and a phony target would rebuild the rule
     * always. */
    bool only_orders = first->use == USE_FOLDER ||
                       (target_has(targets, prerequisite, TARGET_PHONY) &&
                        !any_rule_has(edit, TARGET_PHONY) && spelling->language != LANGUAGE_NINJA);
    char *advice =
        spelling->language == LANGUAGE_AUTOMAKE ? add_for_automake(spelling, needed) : NULL;
    if (advice)
        return advice;
    g_autofree char *rules =
        spell_rules(spelling, spelling->language == LANGUAGE_NINJA ? ", " : " ");
    if (spelling->language == LANGUAGE_NINJA)
        return g_strdup_printf("In %s, add '%s %s' to the inputs of %s.", spelling->file,
                               only_orders ? "||" : "|", needed, rules);
    /* make refuses a ':' line for such a target, and a new '::' line would be a rule by itself. */
    if (any_rule_has(edit, TARGET_DOUBLE_COLON))
        return g_strdup_printf(
            "In %s, add '%s%s' to the prerequisites of %s, in the '::' rule whose recipe needs it.",
            spelling->file, only_orders ? "| " : "", needed, rules);
    if (!only_orders && any_rule_has(edit, TARGET_TAKES_ALL))
        return g_strdup_printf(
            "In %s, add the line '%s: private .EXTRA_PREREQS += %s', which leaves $^ as it is.",
            spelling->file, rules, needed);
    return g_strdup_printf("In %s, add the line '%s: %s%s'.", spelling->file, rules,
                           only_orders ? "| " : "", needed);
}

static char *advise_naming(const struct spelling *spelling)
{
    g_autofree char *rule = spell(spelling, spelling->edit->first->rule),
                    *output = spell(spelling, 0);
    if (spelling->language == LANGUAGE_NINJA)
        return g_strdup_printf("In %s, add '| %s' to the outputs of %s.", spelling->file, output,
                               rule);
    return g_strdup_printf(
        "In %s, add the line '%s: %s ;', or name both as the targets of that recipe: '%s %s &:'.",
        spelling->file, output, rule, rule, output);
}

static char *advise_one_writer(const struct spelling *spelling)
{
    const struct edit *edit = spelling->edit;
    const struct target *all = edit->checker->targets->all;
    const struct declared_target *later = all[edit->first->rule].declared,
                                 *earlier = all[edit->first->prerequisite].declared;
    g_autofree char *a = spell(spelling, edit->first->prerequisite),
                    *b = spell(spelling, edit->first->rule);
    bool is_own =
        edit->first->rule == edit->first->target || edit->first->rule == edit->first->other;
    bool is_target = all[edit->first->rule].path == edit->problem->path ||
                     all[edit->first->prerequisite].path == edit->problem->path;
    if (is_own && is_target && later->rule_file &&
        !g_strcmp0(later->rule_file, earlier->rule_file) && later->rule_line == earlier->rule_line)
        return g_strdup_printf(
            "In %s, write '&:' for the ':' of the rule for %s and %s, so that its "
            "recipe runs once for all its targets. That needs GNU make 4.3.",
            spelling->file, strcmp(a, b) < 0 ? a : b, strcmp(a, b) < 0 ? b : a);
    g_autofree char *order = spelling->language == LANGUAGE_NINJA
                                 ? g_strdup_printf("add '|| %s' to the inputs of %s", a, b)
                                 : g_strdup_printf("add the line '%s: | %s'", b, a);
    return g_strdup_printf(
        "Have only one recipe write %s, or give each a file of its own. Or in %s, %s.", edit->file,
        spelling->file, order);
}

static char *advise_removing(const struct spelling *spelling)
{
    g_autofree char *rules = spell_rules(spelling, ", "),
                    *other = spell(spelling, spelling->edit->first->prerequisite);
    return g_strdup_printf(
        "In %s, remove %s from the %s of %s, and see that the goal still asks for it.",
        spelling->file, other, spelling->language == LANGUAGE_NINJA ? "inputs" : "prerequisites",
        rules);
}

static char *advise_wanting(const struct spelling *spelling)
{
    g_autofree char *rule = spell(spelling, spelling->edit->first->rule);
    bool is_outer = spelling->edit->first->rule != spelling->edit->first->target;
    return g_strdup_printf(
        "Once the build has run, make no longer looks at %s. In %s, %s.", rule, spelling->file,
        is_outer ? "start the inner build from a phony target that the goal always needs"
                 : "have the goal depend on it in every build");
}

/* Returns a pattern for the depfiles beside all the objects of @graph. The checker owns it. */
static const char *depfiles_of(const struct checker *checker, const struct declared_graph *graph)
{
    const char *known = g_hash_table_lookup(checker->depfiles, graph);
    if (known)
        return known;
    GString *text = g_string_new(NULL);
    g_autoptr(GHashTable) folders = g_hash_table_new_full(hash_text, g_str_equal, g_free, NULL);
    FOR_ROWS (const struct declared_target, target, graph->targets) {
        if (!(target->flags & TARGET_HAS_RECIPE) || !g_str_has_suffix(target->name, ".o"))
            continue;
        g_autofree char *folder = g_strndup(target->name, path_base(target->name) - target->name);
        if (!g_hash_table_add(folders, g_strdup(folder)))
            continue;
        build_rules_escape(g_string_append(text, text->len ? " " : ""), folder, true);
        g_string_append(text, "*.d");
    }
    char *pattern = g_string_free(g_string_append(text, text->len ? "" : "*.d"), FALSE);
    g_hash_table_insert(checker->depfiles, (void *)graph, pattern);
    return pattern;
}

/* Returns the one edit that also mends the like problems of other files, or NULL. */
static char *advise_in_common(const struct spelling *spelling)
{
    const struct edit *edit = spelling->edit;
    const struct job *job = &edit->checker->jobs->jobs[edit->first->job];
    bool is_ninja = spelling->language == LANGUAGE_NINJA;
    g_autofree char *rules = spell_rules(spelling, " ");
    if (edit->first->rule != edit->first->target && is_ninja)
        return g_strdup_printf(
            "In %s, let the inner build decide what is out of date: add '| always' to "
            "the inputs of %s, with 'restat = 1' and a line 'build always: phony'.",
            spelling->file, rules);
    if (edit->first->rule != edit->first->target)
        return g_strdup_printf(
            "In %s, let the inner build decide what is out of date: add the lines "
            "'%s: FORCE' and 'FORCE:'.",
            spelling->file, rules);
    bool is_header = path_is_header(edit->file) && (job->kind == JOB_COMPILE) &&
                     (spelling->language == LANGUAGE_MAKE || is_ninja);
    if (is_header && is_ninja)
        return g_strdup_printf(
            "In %s, let the compiler list the headers: add '-MD -MF $out.d' to the "
            "rule's command, with 'depfile = $out.d' and 'deps = gcc'.",
            spelling->file);
    if (is_header)
        return g_strdup_printf(
            "In %s, let the compiler list the headers: compile with '-MMD -MP', and "
            "include the .d files, as with '-include $(wildcard %s)' at the end.",
            spelling->file, depfiles_of(edit->checker, edit->graph));
    return edit->rules->len > 1
               ? NULL
               : g_strdup_printf("In %s, add these files to the %s of %s.", spelling->file,
                                 is_ninja ? "inputs" : "prerequisites", rules);
}

static char *advise(struct checker *checker, const struct edit *edit, char **common)
{
    g_auto(spelling) spelling = {edit, language_of(checker, edit->graph)};
    enum problem_kind kind = edit->problem->kind;
    if (spelling.language == LANGUAGE_CMAKE)
        return advice_for_cmake(edit);
    if (spelling.language == LANGUAGE_MESON)
        return advice_for_meson(edit);
    find_file(&spelling);
    if (kind == PROBLEM_MISSING_INPUT && any_rule_has(edit, TARGET_ABANDONED))
        return advise_wanting(&spelling);
    if (kind == PROBLEM_MISSING_INPUT)
        *common = advise_in_common(&spelling);
    return kind == PROBLEM_UNDECLARED_OUTPUT ? advise_naming(&spelling)
           : kind == PROBLEM_SHARED_OUTPUT   ? advise_one_writer(&spelling)
           : kind == PROBLEM_UNNEEDED_ORDER  ? advise_removing(&spelling)
                                             : advise_adding(&spelling);
}

static void clear_edit(void *element)
{
    g_array_unref(((struct edit *)element)->rules);
}

/* One edit serves the rules of one driver that lack the same prerequisite. */
static GArray *list_edits(const struct checker *checker, const struct problem *problem)
{
    GArray *edits = g_array_new(FALSE, FALSE, sizeof(struct edit));
    g_array_set_clear_func(edits, clear_edit);
    g_autoptr(GHashTable) numbers = hash_pairs_new(), listed = hash_pairs_new();
    FOR_FIRST_ROWS (const struct affected, affected, problem->affected,
                    problem->kind == PROBLEM_SHARED_OUTPUT ? 1 : G_MAXUINT) {
        const struct declared_graph *graph = checker->targets->all[affected->rule].graph;
        uint32_t *number = hash_pairs_at(numbers, graph->process, affected->prerequisite);
        if (!*number) {
            struct edit edit = {checker,
                                problem,
                                affected,
                                graph,
                                g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                                jobs_short_path(checker->jobs, problem->path)};
            *number = g_array_append_val(edits, edit)->len;
        }
        if (!(*hash_pairs_at(listed, *number, affected->rule))++)
            g_array_append_val(g_array_index(edits, struct edit, *number - 1).rules,
                               affected->rule);
    }
    return edits;
}

static void append_once(GString *text, const char *sentence)
{
    if (!strstr(text->str, sentence))
        g_string_append_printf(text, "%s%s", text->len ? " " : "", sentence);
}

void advice_describe(struct checker *checker, struct problem *problem)
{
    g_autoptr(GArray) edits = list_edits(checker, problem);
    GString *fixes[] = {g_string_new(NULL), g_string_new(NULL)};
    FOR_FIRST_ROWS (const struct edit, edit, edits, MAX_EDITS) {
        g_autofree char *common = NULL, *own = advise(checker, edit, &common);
        append_once(fixes[0], own);
        append_once(fixes[1], common ? common : own);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(fixes) && edits->len > MAX_EDITS; i++)
        g_string_append_printf(fixes[i], " Do the same in %u more places.", edits->len - MAX_EDITS);
    problem->fix = g_string_free(fixes[0], FALSE);
    problem->common_fix = g_string_free(fixes[1], FALSE);
}
