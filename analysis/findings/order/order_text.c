#include "analysis/findings/order/order_text.h"

#include "analysis/findings/build_rules.h"
#include "analysis/jobs/targets.h"
#include "analysis/tools/path_class.h"

enum {
    MAX_FOLDERS = 8, /* that advice spells out */
    SAME_MOMENT_NS = 50000000,
};

/* The longest wait, in words. */
struct subject {
    const struct finding_context *context;
    const struct needless_order *order;
    const struct tree_node *nodes, *driver;
    struct wait wait;
    const char *file; /* the build file to edit */
    char *earlier, *later;
    struct finding *finding;
};

/* Returns the first scheduler at or below @node, which is a sub-build. */
static const struct tree_node *scheduler_in(const struct driver_tree *tree, uint32_t node)
{
    while (node && tree->nodes[node].kind != NODE_SCHEDULER)
        for (node = tree->nodes[node].first_child; node && !tree->nodes[node].is_sub_build;)
            node = tree->nodes[node].next_sibling;
    return &tree->nodes[node];
}

char *order_text_cmake_target(const struct driver_tree *tree, uint32_t node)
{
    uint32_t make = scheduler_in(tree, node)->process;
    const char *file = make ? program_option(&tree->jobs->programs[make], "-f") : NULL;
    return file && g_str_has_suffix(file, "/build.make") ? build_rules_owner(file, ".dir/") : NULL;
}

/* `make -C` changes its folder after it starts, so its children know that better. */
static const char *folder_of(const struct driver_tree *tree, const struct tree_node *driver)
{
    const struct tree_node *node = driver->first_child ? &tree->nodes[driver->first_child] : driver;
    return jobs_path(tree->jobs, tree->jobs->recording->processes[node->process].cwd);
}

/* Returns the folder of sub-build @node as the makefile above would spell it. */
static char *spell_folder(const struct subject *subject, uint32_t node)
{
    const struct driver_tree *tree = subject->context->graph->tree;
    const struct recording *recording = subject->context->recording;
    const char *from =
        recording_path(recording, recording->processes[subject->driver->process].cwd);
    const char *folder = folder_of(tree, scheduler_in(tree, node));
    return g_str_equal(from, folder) ? g_strdup(".") : build_rules_spell(recording, from, folder);
}

static char *name_node(const struct subject *subject, uint32_t id)
{
    const struct graph *graph = subject->context->graph;
    char *target = order_text_cmake_target(graph->tree, id);
    if (target || subject->nodes[id].job)
        return target ? target : build_rules_target(graph, subject->nodes[id].job);
    const struct tree_node *make = scheduler_in(graph->tree, id);
    g_autofree char *command =
        build_rules_command(graph->jobs, make->process ? make : &subject->nodes[id]);
    const char *folder = recording_shorten(graph->jobs->recording, folder_of(graph->tree, make));
    return !make->process || strstr(command, " -C") || g_str_equal(folder, ".")
               ? g_strdup_printf("'%s'", command)
               : g_strdup_printf("'%s' in %s", command, folder);
}

/* Returns "b.o", or "the target that runs 'make -C b'". */
static char *name_target(const struct subject *subject, uint32_t id)
{
    g_autofree char *name = name_node(subject, id);
    return g_strconcat(*name == '\'' ? "the target that runs " : "", name, NULL);
}

static void add_waits(const struct subject *subject)
{
    const GArray *waits = subject->order->waits;
    FOR_FIRST_ROWS (const struct wait, wait, waits, EXAMPLES_PER_FINDING) {
        g_autofree char *earlier = name_node(subject, wait->earlier),
                        *later = name_node(subject, wait->later);
        const struct tree_node *node = &subject->nodes[wait->earlier];
        finding_evidence(subject->finding, "%s waited for %s, which took %s%s", later, earlier,
                         units_duration(node->end_ns - node->start_ns).text,
                         subject->order->splits ? "" : ", and used nothing of it");
    }
    if (waits->len > EXAMPLES_PER_FINDING)
        finding_evidence(subject->finding, "and %u more such waits",
                         waits->len - EXAMPLES_PER_FINDING);
}

static void append_kept(const struct subject *subject, GString *text, bool by_folder)
{
    const GArray *kept = subject->order->kept;
    FOR_FIRST_ROWS (const struct wait, wait, kept, MAX_FOLDERS) {
        g_autofree char *earlier = (by_folder ? spell_folder : name_node)(subject, wait->earlier),
                        *later = (by_folder ? spell_folder : name_node)(subject, wait->later);
        g_string_append(text, wait == (const struct wait *)kept->data
                                  ? " Keep the order that is needed: "
                                  : ", ");
        g_string_append_printf(text, by_folder ? "'%s: %s'" : "%s after %s", later, earlier);
    }
    if (kept->len > MAX_FOLDERS)
        g_string_append_printf(text, " and %u more", kept->len - MAX_FOLDERS);
    g_string_append(text, kept->len ? "." : "");
}

/* Returns the folders of a loop's sub-builds, or NULL unless each has its own and they are few. */
static char *list_folders(const struct subject *subject)
{
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    for (uint32_t id = subject->driver->first_child; id; id = subject->nodes[id].next_sibling) {
        if (!subject->nodes[id].is_sub_build)
            continue;
        g_autofree char *folder = spell_folder(subject, id);
        if (folders->len == MAX_FOLDERS || strpbrk(folder, " #:$%'") || g_str_equal(folder, ".") ||
            g_ptr_array_find_with_equal_func(folders, folder, g_str_equal, NULL))
            return NULL;
        g_ptr_array_add(folders, g_steal_pointer(&folder));
    }
    g_ptr_array_add(folders, NULL);
    return g_strjoinv(" ", (char **)folders->pdata);
}

/* Returns the arguments of sub-build @node but for its folder, each after a space. That is NULL if
 * it is no make, or they would need quotes. */
static char *spell_arguments(const struct driver_tree *tree, uint32_t node)
{
    const struct program *make = &tree->jobs->programs[scheduler_in(tree, node)->process];
    if (!tool_is(make->tool, "make"))
        return NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    for (char **arg = program_args(make); *arg; arg++) {
        if (g_strv_contains(WORDS("-C", "--directory"), *arg) && arg[1])
            arg++;
        else if (!**arg || (*arg)[strspn(*arg, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+,-./=_")])
            return NULL;
        else if (!g_str_has_prefix(*arg, "-C") && !g_str_has_prefix(*arg, "--directory="))
            g_string_append_printf(text, " %s", *arg);
    }
    return g_strdup(text->str);
}

/* Returns those arguments if all of a loop's sub-builds have the same, so that one rule serves. */
static char *common_arguments(const struct subject *subject)
{
    g_autofree char *common = NULL;
    for (uint32_t id = subject->driver->first_child; id; id = subject->nodes[id].next_sibling) {
        if (!subject->nodes[id].is_sub_build)
            continue;
        g_autofree char *own = spell_arguments(subject->context->graph->tree, id);
        if (!own || (common && !g_str_equal(common, own)))
            return NULL;
        common = common ? common : g_steal_pointer(&own);
    }
    return g_steal_pointer(&common);
}

static void describe_loop(const struct subject *subject)
{
    const struct jobs *jobs = subject->context->jobs;
    const char *recipe = program_recipe(&jobs->programs[subject->driver->process]);
    bool is_for = recipe && g_regex_match_simple("\\bfor\\s+\\w+\\s+in\\b", recipe, G_REGEX_RAW, 0);
    guint count = 0;
    for (uint32_t id = subject->driver->first_child; id; id = subject->nodes[id].next_sibling)
        count += subject->nodes[id].is_sub_build;
    subject->finding->message = g_strdup_printf(
        "A %s ran %u sub-builds one after another, though %s", is_for ? "'for' loop" : "script",
        count, subject->order->kept->len ? "not all need each other" : "they share no file");
    g_autofree char *arguments = common_arguments(subject);
    g_autofree char *folders = arguments ? list_folders(subject) : NULL;
    GString *text = g_string_new(NULL);
    bool is_automakes = g_str_has_suffix(subject->file, ".am");
    if (is_automakes)
        g_string_printf(text,
                        "Automake builds SUBDIRS in turn. In %s, take %s out of SUBDIRS, and "
                        "build it from a prerequisite of all-local, or move its rules there.",
                        subject->file, subject->later);
    else if (!subject->driver->is_scheduled)
        g_string_assign(text, "Start them from a makefile with a phony target for each, so that "
                              "they share its job slots.");
    else if (folders)
        g_string_printf(text,
                        "In %s, replace the %s by the prerequisites '%s', and add '.PHONY: %s' "
                        "and '%s: ; $(MAKE) -C $@%s'.",
                        subject->file, is_for ? "loop" : "commands", folders, folders, folders,
                        arguments);
    else
        g_string_printf(text,
                        "In %s, give each sub-make a phony target of its own, and make those "
                        "the prerequisites.",
                        subject->file);
    append_kept(subject, text, folders && subject->driver->is_scheduled && !is_automakes);
    subject->finding->advice = g_string_free(text, FALSE);
}

static void describe_cmake_target(const struct subject *subject)
{
    struct finding *finding = subject->finding;
    if (subject->order->splits) {
        finding->message = g_strdup_printf(
            "The CMake target %s waited for all of %s, though its compiles use none of it",
            subject->later, subject->earlier);
        finding_advise(finding,
                       "Generate for Ninja (cmake -G Ninja), which makes only the link "
                       "wait. With makefiles, move the sources of %s to an OBJECT library "
                       "that does not link %s.",
                       subject->later, subject->earlier);
        return;
    }
    finding->message = g_strdup_printf("The CMake target %s waited for %s, and used nothing of it",
                                       subject->later, subject->earlier);
    finding_advise(finding,
                   "In CMakeLists.txt, take %s out of the add_dependencies() of %s. If a "
                   "static library links it, set CMAKE_OPTIMIZE_DEPENDENCIES to ON.",
                   subject->earlier, subject->later);
}

static void describe_split(const struct subject *subject)
{
    g_autofree char *earlier = name_target(subject, subject->wait.earlier);
    subject->finding->message =
        g_strdup_printf("%s waited for all of %s, though only some of its jobs need that",
                        subject->later, subject->earlier);
    if (g_str_has_suffix(subject->file, ".am") && subject->nodes[subject->wait.earlier].job)
        finding_advise(subject->finding,
                       "In %s, take %s out of BUILT_SOURCES, and make it a "
                       "prerequisite of each object that includes it.",
                       subject->file, subject->earlier);
    else
        finding_advise(subject->finding,
                       "In %s, build the jobs of %s that do not need it from a "
                       "target of their own, which does not wait for %s.",
                       subject->file, subject->later, earlier);
}

/* Says what the later job does use, since that may have reached it only by way of the earlier. */
static void append_needs(const struct subject *subject, GString *text)
{
    const struct graph *graph = subject->context->graph;
    uint32_t later = subject->nodes[subject->wait.later].job,
             earlier = subject->nodes[subject->wait.earlier].job;
    const GArray *needs = later ? graph->nodes[later].needs : NULL;
    if (needs && needs->len) {
        g_string_append(text, " It must still wait for ");
        FOR_FIRST_ROWS (const struct need, need, needs, EXAMPLES_PER_FINDING)
            g_string_append_printf(text, "%s%s",
                                   need == (const struct need *)needs->data ? "" : ", ",
                                   context_path(subject->context, need->path));
        if (needs->len > EXAMPLES_PER_FINDING)
            g_string_append_printf(text, " and %u more", needs->len - EXAMPLES_PER_FINDING);
        g_string_append_c(text, '.');
    }
    if (earlier && graph->nodes[earlier].needed_by->len)
        g_string_append_printf(
            text, " See that %s still waits for %s.",
            graph->jobs->jobs[g_array_index(graph->nodes[earlier].needed_by, uint32_t, 0)].name,
            subject->earlier);
}

/* Order is known from the end after which a job started, so of two ends at once either may be it.
 */
static void append_doubt(const struct subject *subject, GString *text)
{
    const struct tree_node *earlier = &subject->nodes[subject->wait.earlier];
    for (uint32_t id = subject->driver->first_child; id; id = subject->nodes[id].next_sibling) {
        const struct tree_node *other = &subject->nodes[id];
        if (other == earlier || other->start_ns > earlier->end_ns - SAME_MOMENT_NS ||
            ABS(other->end_ns - earlier->end_ns) > SAME_MOMENT_NS ||
            other->end_ns > subject->nodes[subject->wait.later].start_ns)
            continue;
        g_autofree char *name = name_node(subject, id);
        g_string_append_printf(text, " It may have waited for %s instead, which ended then too.",
                               name);
        return;
    }
}

static bool ran_one_at_a_time(const struct subject *subject)
{
    int64_t end_ns = 0;
    for (uint32_t id = subject->driver->first_child; id; id = subject->nodes[id].next_sibling) {
        if (subject->nodes[id].start_ns < end_ns)
            return false;
        end_ns = subject->nodes[id].end_ns;
    }
    return true;
}

/* Whether some child both waited and was waited for, as under a limit and unlike at a barrier. */
static bool is_chain(const struct subject *subject)
{
    g_autoptr(GHashTable) waiters = g_hash_table_new(NULL, NULL);
    FOR_ROWS (const struct wait, wait, subject->order->waits)
        g_hash_table_add(waiters, GUINT_TO_POINTER(wait->later));
    FOR_ROWS (const struct wait, wait, subject->order->waits)
        if (g_hash_table_contains(waiters, GUINT_TO_POINTER(wait->earlier)))
            return true;
    return false;
}

static char *word_waits(const struct subject *subject)
{
    guint count = subject->order->waits->len;
    return count == 1 ? g_strdup_printf("%s waited for %s, and used nothing of it", subject->later,
                                        subject->earlier)
                      : g_strdup_printf("%s and %u more waited for work of which they used nothing",
                                        subject->later, count - 1);
}

/* With make's own graph at hand, the cause is certain. Returns false without one. */
static bool describe_declared(const struct subject *subject)
{
    const struct targets *targets = subject->context->jobs->targets;
    const struct declared_graph *graph =
        targets ? targets->graph_of[subject->driver->process] : NULL;
    uint32_t earlier = subject->nodes[subject->wait.earlier].target,
             later = subject->nodes[subject->wait.later].target;
    struct finding *finding = subject->finding;
    if (!graph || !earlier || !later)
        return false;
    const char *name = targets->all[later].declared->name;
    finding->message = word_waits(subject);
    if (earlier == later) {
        finding_advise(finding, "In %s, give each line of the recipe of %s a target of its own.",
                       subject->file, name);
    } else if (graph->is_serial) {
        finding_advise(finding, "Take .NOTPARALLEL out of %s.", subject->file);
    } else {
        GString *text = g_string_new(NULL);
        g_string_printf(text,
                        "In %s, take what leads to %s out of the prerequisites of %s%s, and build "
                        "it from the default goal.",
                        subject->file, targets->all[earlier].declared->name, name,
                        subject->order->waits->len > 1 ? " and the others" : "");
        append_needs(subject, text);
        finding->advice = g_string_free(text, FALSE);
    }
    return true;
}

/* A plain recording does not show which commands are the lines of one recipe. */
static void describe_make(const struct subject *subject)
{
    g_autofree char *earlier = name_target(subject, subject->wait.earlier),
                    *later = name_target(subject, subject->wait.later);
    bool is_serial = ran_one_at_a_time(subject), is_limit = is_serial && is_chain(subject);
    GString *text = g_string_new(NULL);
    if (is_limit) {
        subject->finding->message = g_strdup_printf(
            "make ran the jobs of %s one at a time with slots to spare, as under .NOTPARALLEL",
            subject->file);
        g_string_printf(text,
                        "Take .NOTPARALLEL out of %s. If it has none, the jobs are lines of one "
                        "recipe or prerequisites of each other: give each a target that waits only "
                        "for what it reads.",
                        subject->file);
    } else {
        subject->finding->message = word_waits(subject);
        g_string_printf(text,
                        "In %s, take %s out of the prerequisites of %s%s, and build it from "
                        "the default goal.",
                        subject->file, earlier, later,
                        subject->order->waits->len > 1 ? " and the others" : "");
        append_doubt(subject, text);
        append_needs(subject, text);
        g_string_append_printf(
            text, " If it is no prerequisite, %sgive each line of the recipe a target.",
            is_serial ? "drop .NOTPARALLEL, or " : "");
    }
    subject->finding->advice = g_string_free(text, FALSE);
}

/* The words of one language for Ninja's pools and for order. */
struct ninja_terms {
    const char *file, *pool, *console, *order;
};

static struct ninja_terms ninja_terms_of(const struct subject *subject)
{
    const struct jobs *jobs = subject->context->jobs;
    FOR_ACCESSES (access, &jobs->recording->processes[subject->driver->process])
        if (access->op == FILE_READ &&
            g_str_has_suffix(jobs_path(jobs, access->path), "/CMakeFiles/rules.ninja"))
            return (struct ninja_terms){"CMakeLists.txt", "raise the pool's size in JOB_POOLS",
                                        "USES_TERMINAL", "add_dependencies() or DEPENDS"};
    for (uint32_t id = subject->driver->first_child; id; id = subject->nodes[id].next_sibling) {
        const struct job *job = &jobs->jobs[subject->nodes[id].job];
        if (subject->nodes[id].job && job->outputs->len &&
            strstr(jobs_short_path(jobs, job_output(job, 0)), ".p/"))
            return (struct ninja_terms){"meson.build", "raise backend_max_links", "'console: true'",
                                        "sources or 'depends:'"};
    }
    return (struct ninja_terms){subject->file, "raise the depth of their pool", "'pool = console'",
                                "inputs"};
}

/* Ninja gives every command a pipe for its output, but for those in the console pool. */
static bool has_console(const struct subject *subject, uint32_t node)
{
    const struct process *processes = subject->context->recording->processes;
    const char *own = recording_last_exec(subject->context->recording, subject->nodes[node].process)
                          ->context->stdio[2];
    return own && own == processes[subject->driver->process].context->stdio[2];
}

static void describe_ninja(const struct subject *subject)
{
    struct finding *finding = subject->finding;
    struct ninja_terms terms = ninja_terms_of(subject);
    GString *text = g_string_new(NULL);
    if (has_console(subject, subject->wait.earlier) && has_console(subject, subject->wait.later)) {
        finding->message =
            g_strdup_printf("%s and other jobs took turns in Ninja's console pool", subject->later);
        g_string_printf(text, "In %s, take %s off those that need no terminal.", terms.file,
                        terms.console);
    } else if (is_chain(subject)) {
        finding->message =
            g_strdup_printf("%s and %u more took turns with slots to spare, as in a Ninja pool",
                            subject->later, subject->order->waits->len);
        g_string_printf(text,
                        "In %s, %s, if memory allows. If they are in no pool, take each out "
                        "of the %s of the next.",
                        terms.file, terms.pool, terms.order);
    } else {
        finding->message = word_waits(subject);
        g_string_printf(text, "In %s, take %s out of the %s of %s%s.", terms.file, subject->earlier,
                        terms.order, subject->later,
                        subject->order->waits->len > 1 ? " and the others" : "");
        append_doubt(subject, text);
        append_needs(subject, text);
        g_string_append_printf(text, " If it is not there, they share a pool: %s.", terms.pool);
    }
    finding->advice = g_string_free(text, FALSE);
}

struct finding *order_text_report(struct finding_context *context, int64_t cost_ns,
                                  const struct needless_order *order)
{
    const struct driver_tree *tree = context->graph->tree;
    const struct tree_node *driver = &tree->nodes[order->driver], *scheduler = driver;
    while (scheduler->kind != NODE_SCHEDULER && scheduler->is_scheduled)
        scheduler = &tree->nodes[scheduler->parent];
    struct subject subject = {context,
                              order,
                              tree->nodes,
                              driver,
                              g_array_index(order->waits, struct wait, 0),
                              build_rules_file(context->jobs, scheduler->process)};
    g_autofree char *earlier = name_node(&subject, subject.wait.earlier);
    g_autofree char *later = name_node(&subject, subject.wait.later);
    subject.earlier = earlier;
    subject.later = later;
    g_autofree char *cmake_target = order_text_cmake_target(tree, subject.wait.later);
    subject.finding = context_add(context, cost_ns);
    add_waits(&subject);
    if (order->splits && !cmake_target)
        describe_split(&subject);
    else if (driver->kind == NODE_SEQUENCE)
        describe_loop(&subject);
    else if (cmake_target)
        describe_cmake_target(&subject);
    else if (context->jobs->programs[driver->process].tool->jobs.by_default == DEFAULT_NINJA)
        describe_ninja(&subject);
    else if (!describe_declared(&subject))
        describe_make(&subject);
    return subject.finding;
}
