#include "cli/git.h"

#include "base/words.h"

#include <sys/wait.h>
#include <unistd.h>

#define MOST_ANCESTORS "5000"

char **git_ask(const char *const *arguments)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add(words, "git");
    g_strv_builder_addv(words, (const char **)arguments);
    g_auto(GStrv) argv = g_strv_builder_end(words);
    GPid pid;
    int out;
    GSpawnFlags flags =
        G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDERR_TO_DEV_NULL;
    if (!g_spawn_async_with_pipes(NULL, argv, NULL, flags, NULL, NULL, &pid, NULL, &out, NULL,
                                  NULL))
        return g_new0(char *, 1);
    g_autoptr(GString) text = g_string_new(NULL);
    char block[4096];
    for (ssize_t size; (size = TEMP_FAILURE_RETRY(read(out, block, sizeof block))) > 0;)
        g_string_append_len(text, block, size);
    close(out);
    TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0)); /* with SIGCHLD ignored, there is no status */
    return g_strsplit(g_strchomp(text->str), "\n", -1);
}

char **git_ancestors(const char *commit)
{
    g_autofree char *name = g_strconcat(commit, "^{commit}", NULL);
    g_auto(GStrv) commits =
        git_ask(WORDS("rev-list", "--max-count", MOST_ANCESTORS, "--end-of-options", name, "--"));
    if (!*commits)
        return NULL;
    /* A shallow checkout hides the parents of its oldest commit, but that still names them. */
    g_auto(GStrv) oldest =
        git_ask(WORDS("cat-file", "commit", commits[g_strv_length(commits) - 1]));
    g_autoptr(GStrvBuilder) all = g_strv_builder_new();
    g_strv_builder_addv(all, (const char **)commits);
    for (char **line = oldest; *line && **line; line++) {
        if (g_str_has_prefix(*line, "parent "))
            g_strv_builder_add(all, *line + strlen("parent "));
    }
    return g_strv_builder_end(all);
}
