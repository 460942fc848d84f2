#include "cli/labels.h"

#include "base/units.h"
#include "base/words.h"
#include "cli/git.h"
#include "model/labels.h"

#include <sys/stat.h>

#define LONGEST_CI_RUN_S INT64_C(86400)

/* Of a label's variables, the first that is set gives its value. */
static const struct service {
    const char *signs[2]; /* either shows that the service runs this */
    struct {
        const char *key, *variables[3];
    } labels[8];
} services[] = {
    {{"GITHUB_ACTIONS", "GITHUB_SHA"},
     {{LABEL_COMMIT, {"GITHUB_SHA"}},
      {LABEL_BRANCH, {"GITHUB_HEAD_REF", "GITHUB_REF_NAME", "GITHUB_REF"}},
      {LABEL_TARGET_BRANCH, {"GITHUB_BASE_REF"}},
      {LABEL_PROJECT, {"GITHUB_REPOSITORY"}},
      {LABEL_JOB, {"GITHUB_JOB"}},
      {LABEL_RUNNER, {"RUNNER_NAME"}},
      {LABEL_RUN, {"GITHUB_RUN_ID"}}}},
    {{"GITLAB_CI", "CI_COMMIT_SHA"},
     {{LABEL_COMMIT, {"CI_COMMIT_SHA"}},
      {LABEL_BRANCH,
       {"CI_MERGE_REQUEST_SOURCE_BRANCH_NAME", "CI_COMMIT_BRANCH", "CI_COMMIT_REF_NAME"}},
      {LABEL_TARGET_BRANCH, {"CI_MERGE_REQUEST_TARGET_BRANCH_NAME"}},
      {LABEL_PROJECT, {"CI_PROJECT_PATH"}},
      {LABEL_JOB, {"CI_JOB_NAME"}},
      {LABEL_RUNNER, {"CI_RUNNER_DESCRIPTION", "CI_RUNNER_ID"}},
      {LABEL_RUN, {"CI_PIPELINE_ID"}},
      {LABEL_SHARD, {"CI_NODE_INDEX"}}}},
    {{"BUILDKITE", "BUILDKITE_COMMIT"},
     {{LABEL_COMMIT, {"BUILDKITE_COMMIT"}},
      {LABEL_BRANCH, {"BUILDKITE_BRANCH"}},
      {LABEL_TARGET_BRANCH, {"BUILDKITE_PULL_REQUEST_BASE_BRANCH"}},
      {LABEL_PROJECT, {"BUILDKITE_PIPELINE_SLUG"}},
      {LABEL_JOB, {"BUILDKITE_STEP_KEY", "BUILDKITE_LABEL"}},
      {LABEL_RUNNER, {"BUILDKITE_AGENT_NAME"}},
      {LABEL_RUN, {"BUILDKITE_BUILD_ID"}},
      {LABEL_SHARD, {"BUILDKITE_PARALLEL_JOB"}}}},
    {{"JENKINS_URL", "JENKINS_HOME"},
     {{LABEL_COMMIT, {"GIT_COMMIT"}},
      {LABEL_BRANCH, {"CHANGE_BRANCH", "BRANCH_NAME", "GIT_BRANCH"}},
      {LABEL_TARGET_BRANCH, {"CHANGE_TARGET"}},
      {LABEL_JOB, {"JOB_NAME"}},
      {LABEL_RUNNER, {"NODE_NAME"}},
      {LABEL_RUN, {"BUILD_TAG", "BUILD_NUMBER"}}}},
};

/* What a variable has around the value. A rule applies if the variable `when` is set. */
static const struct {
    const char *variable, *when, *pattern;
} wrappings[] = {
    {"GITHUB_REF", "GITHUB_REF", "^refs/(heads/)?"},
    {"CI_JOB_NAME", "CI_NODE_INDEX", " \\d+/\\d+$"},
    {"BUILDKITE_COMMIT", "BUILDKITE_COMMIT", "^HEAD$"},
    {"GIT_BRANCH", "GIT_BRANCH", "^((refs/remotes/)?origin|refs/heads)/"},
    {"JOB_NAME", "BRANCH_NAME", "/[^/]*$"}, /* a multibranch pipeline has a job for each branch */
};

int labels_check(const struct command *command, char **labels)
{
    for (char **label = labels; label && *label; label++) {
        if (**label == '=' || !strchr(*label, '='))
            return command_misused(command, "--label takes KEY=VALUE, not '%s'", *label);
    }
    return STATUS_OK;
}

static bool is_set(const char *variable)
{
    return variable && g_getenv(variable) && *g_getenv(variable);
}

static char *without(const char *text, const char *pattern)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    return g_regex_replace_literal(regex, text, -1, 0, "", 0, NULL);
}

static char *value_of(const char *variable)
{
    for (size_t i = 0; i < G_N_ELEMENTS(wrappings); i++) {
        if (strcmp(wrappings[i].variable, variable) == 0 && is_set(wrappings[i].when))
            return without(g_getenv(variable), wrappings[i].pattern);
    }
    return g_strdup(g_getenv(variable));
}

/* Sets a label that is not there yet. */
static char **offer(char **labels, const char *key, const char *value)
{
    return value && *value ? g_environ_setenv(labels, key, value, FALSE) : labels;
}

/* Adds those of @others whose keys are not there yet. Of two with one key, both are kept. */
static char **add_missing(char **labels, char **others)
{
    g_autoptr(GStrvBuilder) all = g_strv_builder_new();
    g_auto(GStrv) own = labels;
    g_strv_builder_addv(all, (const char **)own);
    for (char **label = others; label && *label; label++) {
        g_autofree char *key = g_strndup(*label, strcspn(*label, "="));
        if (!g_environ_getenv(own, key))
            g_strv_builder_add(all, *label);
    }
    return g_strv_builder_end(all);
}

static char **ask_service(void)
{
    char **labels = g_new0(char *, 1);
    const struct service *service = services, *end = services + G_N_ELEMENTS(services);
    while (service < end && !is_set(service->signs[0]) && !is_set(service->signs[1]))
        service++;
    for (size_t i = 0; service < end && i < G_N_ELEMENTS(service->labels); i++) {
        for (size_t n = 0; n < G_N_ELEMENTS(service->labels[i].variables); n++) {
            const char *variable = service->labels[i].variables[n];
            g_autofree char *value = is_set(variable) ? value_of(variable) : NULL;
            labels = offer(labels, service->labels[i].key, value);
        }
    }
    /* A pull request from a fork's main, whatever its target, must not pass for a build of main. */
    const char *target = label_get(labels, LABEL_TARGET_BRANCH);
    const char *branch = label_get(labels, LABEL_BRANCH);
    g_autofree char *pull = g_strconcat("pull:", branch, NULL);
    if (*target && (g_str_equal(target, branch) || label_is_usual_default(branch)))
        labels = g_environ_setenv(labels, LABEL_BRANCH, pull, TRUE);
    return labels;
}

/* Returns "team/app" for a remote on a server. The rest of its address may hold a login. */
static char *ask_project(void)
{
    g_auto(GStrv) url = git_ask(WORDS("config", "--get", "remote.origin.url"));
    g_autoptr(GRegex) remote =
        g_regex_new("^(?:(?!file:)\\w+://[^/]+/|[^/]+:(?!//))/?([\\w./~-]+?)(?:\\.git)?/?$",
                    G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return *url && g_regex_match(remote, *url, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

/* A job may check out another commit than the one that it was started for, as to build a base. */
static bool has_left(const char *commit, const char *head)
{
    if (!*commit || g_str_has_prefix(head, commit))
        return false;
    g_autofree char *name = g_strconcat(commit, "^{commit}", NULL);
    g_auto(GStrv) known = git_ask(WORDS("rev-parse", "-q", "--verify", "--end-of-options", name));
    return *known;
}

static char **add_checkout(char **labels)
{
    g_auto(GStrv) head = git_ask(WORDS("rev-parse", "HEAD", "--symbolic-full-name", "HEAD"));
    if (!head[0] || !head[1] || head[0][strspn(head[0], "0123456789abcdef")])
        return labels;
    const char *branch = g_str_has_prefix(head[1], "refs/heads/") ? head[1] + 11 : NULL;
    if (has_left(label_get(labels, LABEL_COMMIT), head[0])) {
        labels = g_environ_unsetenv(labels, LABEL_COMMIT);
        labels = branch ? g_environ_unsetenv(labels, LABEL_BRANCH) : labels;
    }
    labels = offer(offer(labels, LABEL_COMMIT, head[0]), LABEL_BRANCH, branch);
    g_autofree char *project = *label_get(labels, LABEL_PROJECT) ? NULL : ask_project();
    return offer(labels, LABEL_PROJECT, project);
}

char **labels_find(char **given)
{
    g_auto(GStrv) found = add_checkout(ask_service());
    return add_missing(add_missing(g_new0(char *, 1), given), found);
}

/* GitHub has no variable for it. Within a text of the event, the quotes would be escaped. */
static char *ask_github_event(void)
{
    g_autofree char *event = NULL;
    if (!is_set("GITHUB_EVENT_PATH") ||
        !g_file_get_contents(g_getenv("GITHUB_EVENT_PATH"), &event, NULL, NULL))
        return NULL;
    g_autoptr(GRegex) member =
        g_regex_new("\"default_branch\"\\s*:\\s*\"([^\"]+)\"", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(member, event, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

char *labels_default_branch(void)
{
    static const char *const variables[] = {"CI_DEFAULT_BRANCH",
                                            "BUILDKITE_PIPELINE_DEFAULT_BRANCH"};
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
        if (is_set(variables[i]))
            return g_strdup(g_getenv(variables[i]));
    }
    char *branch = ask_github_event();
    if (branch)
        return branch;
    g_auto(GStrv) head = git_ask(WORDS("symbolic-ref", "-q", "refs/remotes/origin/HEAD"));
    return without(*head ? *head : "", "^refs/remotes/origin/");
}

int64_t labels_date(int64_t start_unix_ns, const char *file)
{
    struct stat info;
    if (start_unix_ns || stat(file, &info) != 0)
        return start_unix_ns;
    return CLAMP(info.st_mtim.tv_sec, 0, INT64_MAX / NS_PER_S - 1) * NS_PER_S +
           info.st_mtim.tv_nsec;
}

char **labels_complete(char **given, char **recorded, int64_t start_unix_ns)
{
    char **labels = add_missing(add_missing(g_new0(char *, 1), given), recorded);
    g_auto(GStrv) found = ask_service();
    const char *commit = label_get(recorded, LABEL_COMMIT);
    bool is_recent =
        start_unix_ns / NS_PER_S > g_get_real_time() / G_USEC_PER_SEC - LONGEST_CI_RUN_S;
    bool is_from_here = is_recent && g_str_has_prefix(label_get(found, LABEL_COMMIT), commit) &&
                        !*label_get(recorded, LABEL_RUN);
    return is_from_here ? add_missing(labels, found) : labels;
}
