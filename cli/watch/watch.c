#include "base/arrays.h"
#include "base/error.h"
#include "cli/command.h"
#include "cli/io/recording_file.h"
#include "cli/watch/running.h"
#include "cli/watch/screen.h"
#include "cli/watch/view.h"
#include "recorder/sys/clock.h"

#include <stdlib.h>
#include <sys/resource.h>

#define REFRESH_NS (400 * NS_PER_MS) /* as often as the recorder writes */
#define SEARCH_NS (200 * NS_PER_MS)
/* A script may start a build and the watch together. */
#define PLAIN_PATIENCE_NS (2 * NS_PER_S)

enum {
    PAUSE_PER_COST = 50, /* updates take one part in so many of one core at most */
    MAX_PAUSE_REFRESHES = 25,
    LINES_PER_DOUBLING = 10, /* plain lines grow rarer, from one a second to one a minute */
    NICENESS = 10,
    MAX_FAILURES_AT_END = 10,
};

typedef struct watch {
    bool has_screen;
    struct running_build *build;
    const struct recording *like; /* while it looks for a build: the recording that was named */
    struct forecast *forecast;
    struct build_status *status;
    GPtrArray *notes; /* char *: sentences */
    GHashTable *told; /* the processes whose failures were printed */
    int64_t line_due_ns;
} watch;

static void watch_clear(struct watch *watch)
{
    g_clear_pointer(&watch->status, status_free);
    g_clear_pointer(&watch->forecast, forecast_free);
    running_free(watch->build);
    g_ptr_array_unref(watch->notes);
    g_hash_table_unref(watch->told);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(watch, watch_clear)

/* Takes the build that writes @output, or with NULL the likeliest. */
static void pick_build(struct watch *watch, const char *output, const char *folder)
{
    g_autoptr(GPtrArray) builds = running_list(folder);
    for (guint i = 0; i < builds->len && !watch->build; i++)
        if (output ? running_writes(builds->pdata[i], output)
                   : !watch->like || running_is_like(builds->pdata[i], &watch->like->start))
            watch->build = g_ptr_array_steal_index(builds, i);
    FOR_FIRST_ITEMS (const struct running_build, other, builds, watch->build && !output ? 3 : 0) {
        g_autofree char *word = terminal_shell_word(other->output ? other->output : other->path);
        texts_add(watch->notes, "Another build is running: buildprof watch %s", word);
    }
}

static bool await_build(struct watch *watch, const char *output, const char *folder, GError **error)
{
    int64_t give_up_ns = clock_now_ns() + PLAIN_PATIENCE_NS;
    for (bool is_first = true; pick_build(watch, output, folder), !watch->build; is_first = false) {
        if (!watch->has_screen && clock_now_ns() > give_up_ns) {
            if (output)
                error_set(error, "there is no file '%s', and no running build is to be saved there",
                          output);
            else if (watch->like)
                error_set(error, "no build like that one is being recorded; without a file, "
                                 "'buildprof watch' takes any");
            else
                error_set(
                    error,
                    "no build of yours is being recorded; start one with 'buildprof -- COMMAND'");
            return false;
        }
        if (watch->has_screen && is_first && output)
            message("waiting for a build that writes '%s'; Ctrl-C stops", output);
        else if (watch->has_screen && is_first && watch->like)
            message("waiting for a build like that one; Ctrl-C stops");
        else if (watch->has_screen && is_first)
            message("waiting for a build; start one with 'buildprof -- COMMAND', or press Ctrl-C");
        g_usleep(SEARCH_NS / NS_PER_US);
    }
    return true;
}

/* Returns why @earlier cannot say how long a build takes, or NULL. */
static const char *find_flaw(const struct recording *earlier)
{
    return !earlier->process_count  ? "has no processes"
           : !earlier->ended        ? "was cut short"
           : earlier->end.exit_code ? "is of a build that failed"
                                    : NULL;
}

static void use_earlier(struct watch *watch, struct recording *earlier, const char *path)
{
    texts_add(watch->notes, "Progress is measured against %s, which took %s.", path,
              units_duration((double)earlier->wall_ns).text);
    watch->forecast = forecast_new(earlier);
}

/* The recording that this build will replace is likely to be of the same build. */
static void find_earlier(struct watch *watch)
{
    const struct running_build *build = watch->build;
    if (!build->output || !g_file_test(build->output, G_FILE_TEST_IS_REGULAR)) {
        texts_add(watch->notes, "For the time left, name an earlier recording of this build.");
        return;
    }
    g_autoptr(recording) earlier = load_recording(build->output, NULL);
    const char *flaw = earlier ? find_flaw(earlier) : "cannot be read";
    if (!flaw && (strcmp(earlier->start.cwd, build->cwd) != 0 ||
                  g_strcmp0(earlier->start.argv[0], build->argv[0]) != 0))
        flaw = "is of another build";
    if (flaw)
        texts_add(watch->notes, "The time left is unknown: %s %s.", build->output, flaw);
    else
        use_earlier(watch, g_steal_pointer(&earlier), build->output);
}

static bool find_build(struct watch *watch, const char *file, GError **error)
{
    g_autofree char *here = g_get_current_dir();
    if (file && !(watch->build = running_open(file)))
        pick_build(watch, file, here);
    if (watch->build || !file || !g_file_test(file, G_FILE_TEST_EXISTS)) {
        if (!watch->build && !await_build(watch, file, here, error))
            return false;
        find_earlier(watch);
        return true;
    }
    g_autoptr(recording) earlier = load_recording(file, error);
    if (!earlier)
        return false;
    if (find_flaw(earlier))
        return error_set(error,
                         "no running build writes %s, and it cannot give the time left, as "
                         "it %s; 'buildprof report' shows it",
                         file, find_flaw(earlier));
    watch->like = earlier;
    bool found = await_build(watch, NULL, earlier->start.cwd, error);
    watch->like = NULL;
    if (!found)
        return false;
    use_earlier(watch, g_steal_pointer(&earlier), file);
    return true;
}

/* Returns whether more may come. */
static bool catch_up(struct watch *watch)
{
    bool is_live = partial_file_is_live(watch->build->fd);
    for (enum follow_result result = FOLLOW_READ;
         result != FOLLOW_NOTHING && !watch->status->has_ended;) {
        result = trace_follower_next(watch->build->follower, status_add, watch->status);
        if (result != FOLLOW_REVISED)
            continue;
        if (watch->forecast)
            forecast_reset(watch->forecast);
        status_free(watch->status);
        watch->status = status_new(watch->forecast);
    }
    status_update(watch->status);
    return is_live && !watch->status->has_ended;
}

static void draw(const struct watch *watch)
{
    char *text = NULL;
    size_t length;
    struct terminal terminal = terminal_on(stdout, G_MAXINT);
    screen_size(&terminal.width, &terminal.height);
    terminal.clips = true;
    terminal.out = open_memstream(&text, &length);
    if (watch->status->start.argv)
        view_draw(&terminal, watch->status, watch->notes);
    fclose(terminal.out);
    screen_show(text);
    free(text);
}

static void print_failures(struct watch *watch, struct terminal *terminal, guint limit)
{
    FOR_FIRST_ROWS (const struct failed_job, failed, watch->status->failures, limit)
        if (g_hash_table_add(watch->told, GUINT_TO_POINTER(failed->process)))
            view_put_failure(terminal, failed);
}

static void print_lines(struct watch *watch, bool goes_on)
{
    const struct build_status *status = watch->status;
    struct terminal terminal = terminal_fixed(stdout, G_MAXINT / 2);
    if (!status->start.argv)
        return;
    if (!watch->line_due_ns) {
        view_put_title(&terminal, status);
        FOR_ITEMS (char, note, watch->notes) {
            terminal_put(&terminal, STYLE_PLAIN, note);
            terminal_end_line(&terminal);
        }
        watch->line_due_ns = 1;
    }
    print_failures(watch, &terminal, G_MAXUINT);
    if (goes_on && status->now_ns >= watch->line_due_ns) {
        view_put_progress(&terminal, status);
        watch->line_due_ns = status->now_ns - REFRESH_NS / 2 +
                             CLAMP(status->now_ns / LINES_PER_DOUBLING, NS_PER_S, 60 * NS_PER_S);
    }
    fflush(stdout);
}

/* Returns false if the user has had enough. */
static bool pause_until(const struct watch *watch, int64_t due_ns)
{
    for (int64_t left_ns; (left_ns = due_ns - clock_now_ns()) > 0;) {
        if (!watch->has_screen) {
            g_usleep(left_ns / NS_PER_US + 1);
            continue;
        }
        enum screen_wake wake = screen_wait((int)(left_ns / NS_PER_MS) + 1);
        if (wake == SCREEN_QUIT)
            return false;
        if (wake == SCREEN_REDRAW)
            draw(watch);
    }
    return !ferror(stdout);
}

/* Returns whether it saw the build through. */
static bool follow(struct watch *watch)
{
    for (bool is_first = true;; is_first = false) {
        int64_t before_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
        bool goes_on = catch_up(watch);
        if (watch->has_screen)
            draw(watch);
        else
            print_lines(watch, goes_on);
        if (!goes_on)
            return true;
        int64_t cost_ns = is_first ? 0 : clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) - before_ns;
        if (!pause_until(watch, clock_now_ns() + CLAMP(cost_ns * PAUSE_PER_COST, REFRESH_NS,
                                                       MAX_PAUSE_REFRESHES * REFRESH_NS)))
            return false;
    }
}

static int run(const struct command *self, char **argv)
{
    g_auto(GStrv) files = command_parse(self, (const GOptionEntry[]){{0}}, argv);
    if (g_strv_length(files) > 1)
        return command_misused(self, "name one file at most");
    /* The build comes first. */
    setpriority(PRIO_PROCESS, 0, MAX(getpriority(PRIO_PROCESS, 0), NICENESS));
    g_auto(watch) watch = {.has_screen = screen_is_possible(),
                           .notes = g_ptr_array_new_with_free_func(g_free),
                           .told = g_hash_table_new(NULL, NULL)};
    g_autoptr(GError) error = NULL;
    if (!find_build(&watch, files[0], &error))
        return command_failed(error);
    watch.status = status_new(watch.forecast);
    if (watch.has_screen) {
        texts_add(watch.notes, "Press q to leave; the build goes on.");
        screen_enter();
    }
    bool saw_end = follow(&watch);
    screen_leave();
    if (saw_end) {
        struct terminal terminal =
            watch.has_screen ? terminal_on(stdout, G_MAXINT) : terminal_fixed(stdout, G_MAXINT / 2);
        print_failures(&watch, &terminal, MAX_FAILURES_AT_END);
        view_put_end(&terminal, watch.status);
    }
    return command_finish(STATUS_OK);
}

const struct command watch_command = {
    .name = "watch",
    .usage = "[FILE]",
    .summary = "Show a build while it is being recorded",
    .run = run,
};
