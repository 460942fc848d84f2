#include "cli/io/recording_file.h"

#include "base/error.h"
#include "cli/command.h"
#include "cli/io/output.h"
#include "model/gap_kinds.h"
#include "render/terminal.h"
#include "timeline/timeline.h"
#include "tracefmt/trace_reader.h"
#include "tracefmt/trace_writer.h"

#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

#define PROGRESS_DELAY_US 300000
#define PROGRESS_INTERVAL_US 100000

/* There is one terminal, and one line on it for progress; other threads hide theirs. */
static _Thread_local struct {
    bool hidden, shown;
    const char *concurrency;
    int64_t due_us;
} progress;

void save_hide_progress(void)
{
    progress.hidden = true;
}

static void show_progress(uint64_t done, uint64_t total)
{
    int64_t now_us = g_get_monotonic_time();
    if (now_us < progress.due_us)
        return;
    progress.due_us = now_us + PROGRESS_INTERVAL_US;
    progress.shown = true;
    if (total)
        fprintf(stderr, "\rbuildprof: %s: %.0f%%\033[K", progress.concurrency,
                100.0 * (double)done / (double)total);
    else
        fprintf(stderr, "\rbuildprof: %s: %s\033[K", progress.concurrency, units_bytes(done).text);
}

/* Returns NULL unless we are in the foreground of a terminal that can redraw a line. */
static progress_function *begin_progress(const char *concurrency)
{
    progress.concurrency = concurrency;
    progress.due_us = g_get_monotonic_time() + PROGRESS_DELAY_US;
    bool wanted =
        !progress.hidden && isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    pid_t foreground = wanted ? tcgetpgrp(STDERR_FILENO) : -1;
    return wanted && (foreground <= 0 || foreground == getpgrp()) ? show_progress : NULL;
}

static void end_progress(void)
{
    if (progress.shown)
        fputs("\r\033[K", stderr);
    progress.shown = false;
}

/* Left to itself, glibc comes to keep even the largest arrays in its heap. There they take memory
 * before they are written, and after they are freed. */
static void keep_heap_small(void)
{
#ifdef __GLIBC__
    mallopt(M_MMAP_THRESHOLD, 512 << 10);
    mallopt(M_TRIM_THRESHOLD, 2 << 20);
    malloc_trim(0);
#endif
}

static struct recording *load_descriptor(int fd, const char *name, GError **error)
{
    keep_heap_small();
    struct recording *recording = trace_read(fd, begin_progress("reading the recording"), error);
    end_progress();
    if (!recording)
        g_prefix_error(error, "%s: ", name);
    return recording;
}

/* The gaps that concern the file come last. */
void warn_if_incomplete(const struct recording *recording, const char *name)
{
    if (recording->complete)
        return;
    const GArray *gaps = recording->gaps;
    message("warning: %s is incomplete: %s", name,
            g_array_index(gaps, struct gap, gaps->len - 1).detail);
}

/* The reader takes a file that stops early for one that was cut. */
static void mark_live(struct recording *recording)
{
    if (recording->complete || recording->ended)
        return;
    struct gap *last = &g_array_index(recording->gaps, struct gap, recording->gaps->len - 1);
    if (gap_kind_named(last->kind) != GAP_CUT)
        return;
    g_free(last->detail);
    last->detail = g_strdup("the build is still running; what comes later is missing");
    recording->is_live = true;
}

struct recording *load_recording(const char *path, GError **error)
{
    bool is_stdin = strcmp(path, "-") == 0;
    const char *name = is_stdin ? "standard input" : path;
    if (!is_stdin && g_file_test(path, G_FILE_TEST_IS_DIR)) {
        error_set(error, "%s is a folder; name a recording in it, such as output.buildprof", path);
        return NULL;
    }
    int fd = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    if (fd < 0) {
        error_set(error, "cannot open %s: %s; name a file that 'buildprof -- COMMAND' wrote", path,
                  g_strerror(errno));
        return NULL;
    }
    bool is_live = partial_file_is_live(fd);
    struct recording *recording = load_descriptor(fd, name, error);
    if (!is_stdin)
        close(fd);
    if (recording && is_live)
        mark_live(recording);
    if (recording)
        warn_if_incomplete(recording, name);
    return recording;
}

struct recording *load_partial(const struct partial *partial, GError **error)
{
    lseek(partial->fd, 0, SEEK_SET);
    return load_descriptor(partial->fd, partial->path, error);
}

bool write_recording(FILE *stream, struct build *build, GError **error)
{
    progress_function *report = begin_progress("writing the trace");
    struct trace_writer *writer = trace_writer_new(stream, build->recording, report);
    struct timeline_sink *sink = trace_writer_timeline(writer, build_jobs(build)->paths, error);
    bool has_journal = sink != NULL;
    if (has_journal)
        timeline_draw(build, sink);
    trace_writer_finish(writer);
    end_progress();
    return has_journal;
}

bool save_recording(struct build *build, const char *path, GError **error)
{
    g_autoptr(output) out = output_open(path, error);
    return out && write_recording(output_stream(out), build, error) && output_commit(out, error);
}

/* Returns the path of a file that holds the recording, or NULL. The build may have deleted the
 * partial file along with the cache directory. */
static char *rescue(const struct partial *original, struct build *build)
{
    if (access(original->path, F_OK) == 0)
        return g_strdup(original->path);
    g_autoptr(partial) spare = partial_file_create(NULL);
    if (spare && save_recording(build, spare->path, NULL))
        return g_strdup(spare->path);
    if (spare)
        partial_file_remove(spare);
    return NULL;
}

void keep_partial(const struct partial *partial, struct build *build, GError **error)
{
    g_autofree char *kept = rescue(partial, build);
    if (!kept)
        return;
    g_autoptr(GError) cause = g_steal_pointer(error);
    g_autofree char *quoted = g_shell_quote(kept);
    error_set(error, "%s. The recording is kept: buildprof export %s --format perfetto -o FILE",
              cause->message, quoted);
}

bool save_partial(struct partial *partial, struct build *build, const char *path, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (output_make_folder(path, &cause) && save_recording(build, path, &cause)) {
        partial_file_remove(partial);
        return true;
    }
    keep_partial(partial, build, &cause);
    return error_set(error, "%s", cause->message);
}

bool save_spares(const char *path, struct recording *recording, const char *input, GError **error)
{
    const GArray *gaps = recording->gaps;
    bool is_damaged =
        !recording->complete &&
        gap_kind_named(g_array_index(gaps, struct gap, gaps->len - 1).kind) != GAP_CUT;
    if (is_damaged || output_is_descriptor(path))
        return output_spares(path, input, error);
    return output_is_replaced(path) || output_spares(path, input, NULL) ||
           trace_hold_journal(recording, error);
}
