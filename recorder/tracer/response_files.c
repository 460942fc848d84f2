#include "recorder/tracer/response_files.h"

#include "recorder/sys/procfs.h"
#include "recorder/tracer/response_readers.h"
#include "recorder/tracer/task_paths.h"

#include <glib.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_BYTES = 4 << 20,
    MAX_DEPTH = 8,
    MAX_FILES = 256
};

struct expansion {
    struct tracer *tracer;
    struct task *task;
    enum response_syntax syntax;
    bool expects_value; /* the last word was an option of java that takes one */
    bool ended;         /* the rest is for another program */
    size_t bytes_left, files_left;
    GStrvBuilder *words;
    bool changed;
};

static char *read_file(struct expansion *expansion, const char *name)
{
    int fd = expansion->files_left ? task_paths_open(expansion->tracer, expansion->task, name) : -1;
    if (fd < 0)
        return NULL;
    expansion->files_left--;
    struct stat info;
    g_autofree char *text = NULL;
    if (fstat(fd, &info) == 0 && (size_t)info.st_size <= expansion->bytes_left) {
        size_t size = (size_t)info.st_size;
        expansion->bytes_left -= size;
        text = g_malloc0(size + 1);
        if (read(fd, text, size) != info.st_size || strlen(text) != size)
            g_clear_pointer(&text, g_free);
    }
    close(fd);
    return g_steal_pointer(&text);
}

/* GCC's rules: white space separates, both quotes group, and a backslash escapes anywhere. */
static const char *take_quoted(const char *at, GString *word)
{
    for (char quote = 0; *at && (quote || !g_ascii_isspace(*at)); at++) {
        if (*at == '\\' && at[1])
            g_string_append_c(word, *++at);
        else if (*at == quote)
            quote = 0;
        else if (!quote && (*at == '"' || *at == '\''))
            quote = *at;
        else
            g_string_append_c(word, *at);
    }
    return at;
}

static const char *take_line(const char *at, GString *word)
{
    size_t length = strcspn(at, "\r\n");
    g_string_append_len(word, at, (gssize)length);
    return at + length;
}

static void note_word(struct expansion *expansion, const char *word)
{
    static const char *const with_value[] = {
        "-cp",         "-classpath",    "--class-path",  "-p",          "--module-path",
        "--add-opens", "--add-exports", "--add-modules", "--add-reads", NULL};
    if (expansion->syntax == RESPONSE_JAVA) {
        expansion->ended |=
            (*word != '-' && !expansion->expects_value) || g_str_has_prefix(word, "--module=");
        expansion->expects_value = g_strv_contains(with_value, word);
    }
}

static void add_word(struct expansion *expansion, const char *word, unsigned depth)
{
    bool names_file = word[0] == '@' && depth < MAX_DEPTH && !expansion->ended;
    g_autofree char *text = names_file ? read_file(expansion, word + 1) : NULL;
    if (!text) {
        note_word(expansion, word);
        g_strv_builder_add(expansion->words, word);
        return;
    }
    expansion->changed = true;
    bool by_line = expansion->syntax == RESPONSE_LINES;
    const char *separators = by_line ? "\r\n" : " \t\r\n\f\v";
    const char *at = g_str_has_prefix(text, "\xef\xbb\xbf") ? text + 3 : text;
    g_autoptr(GString) inner = g_string_new(NULL);
    while (*(at += strspn(at, separators))) {
        at = (by_line ? take_line : take_quoted)(at, g_string_truncate(inner, 0));
        add_word(expansion, inner->str, depth + 1);
    }
}

char **response_files_expand(struct tracer *tracer, struct task *task, char **argv)
{
    char **first = argv[0] ? argv + 1 : argv;
    while (*first && **first != '@')
        first++;
    if (!*first)
        return NULL;
    char exe[PATH_MAX];
    enum response_syntax syntax = response_readers_find(
        argv, proc_read_link(proc_path(task->tid, "exe").text, exe) ? exe : "");
    if (syntax == RESPONSE_NONE)
        return NULL;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    struct expansion expansion = {
        tracer, task, syntax, .bytes_left = MAX_BYTES, .files_left = MAX_FILES, .words = words};
    g_strv_builder_add(words, argv[0]);
    for (char **word = argv + 1; *word; word++)
        add_word(&expansion, *word, 0);
    return expansion.changed ? g_strv_builder_end(words) : NULL;
}
