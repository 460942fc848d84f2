#include "recorder/events/writer_process.h"

#include "recorder/outlines/outliner.h"
#include "recorder/pace/pace_timer.h"
#include "recorder/redact/redact.h"
#include "recorder/sys/clock.h"
#include "recorder/sys/machine.h"

/* With the tracer's tick, this keeps what a crash can lose under a second. */
#define CHECKPOINT_NS (400 * NS_PER_MS)

struct reading {
    const struct session *session;
    const struct recorder_sink *sink;
    struct versions *versions;
    struct outliner *outliner;
    struct pace_timer *pace_timer;
    bool ended;
};

const char *recorder_stream_warning(const struct recorder_stream *stream)
{
    return *stream->session->shortfall ? stream->session->shortfall : NULL;
}

/* Returns what versions_finish() does. */
static int64_t finish_files(struct reading *reading)
{
    outliner_request(reading->outliner, reading->versions);
    int64_t unopened_edit_ns = versions_finish(g_steal_pointer(&reading->versions));
    outliner_finish(g_steal_pointer(&reading->outliner));
    return unopened_edit_ns;
}

static void on_event(void *data, struct event *event)
{
    struct reading *reading = data;
    outliner_take_event(reading->outliner, event);
    if (event->kind == EVENT_EXIT)
        versions_process_ended(reading->versions, event->exit.process);
    if (event->kind == EVENT_BUILD_END) {
        struct build_end *end = &event->end;
        pace_timer_finish(reading->pace_timer);
        end->unopened_edit_unix_ns = finish_files(reading);
        end->recorder_cpu_ns += clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
        end->interrupt_signal = reading->session->interrupt_signal;
        end->interrupt_ns = MIN(reading->session->interrupt_ns, event->ts_ns);
        reading->ended = true;
    }
    reading->sink->event(reading->sink->data, event);
}

static void on_secret(void *data, const char *variable)
{
    const struct reading *reading = data;
    redactor_learn(reading->session->options->redactor, variable);
}

static void on_sighting(void *data, const struct sighting *sighting)
{
    const struct reading *reading = data;
    versions_see(reading->versions, sighting);
    outliner_see(reading->outliner, sighting);
}

static void emit_start(struct reading *reading)
{
    const struct session *session = reading->session;
    const struct recorder_options *options = session->options;
    struct event event = {.kind = EVENT_BUILD_START};
    struct build_start *start = &event.start;
    *start = (struct build_start){
        .argv = options->argv,
        .cwd = machine_current_directory(),
        .backend = (char *)session->backend,
        .labels = options->labels ? options->labels : (char *[]){NULL},
        .version = (char *)options->version,
        .start_unix_ns = session->start_unix_ns,
        .file_events = session->file_events,
        .facts = session->facts,
    };
    machine_describe(start);
    on_event(reading, &event);
    machine_clear(start);
    g_free(start->cwd);
}

bool recorder_stream_read(struct recorder_stream *stream, const struct recorder_sink *sink)
{
    const struct session *session = stream->session;
    struct versions_setup setup = {session->options, session->hash_policy, session->held_files[0],
                                   session->start_ns, session->start_unix_ns};
    struct reading reading = {session, sink, versions_new(setup, sink), outliner_new(setup, sink)};
    const struct queue_receiver receiver = {on_event, on_secret, on_sighting, &reading};
    emit_start(&reading);
    reading.pace_timer = pace_timer_start(&session->threads, session->start_ns, sink);
    for (int64_t due_ns = 0; !reading.ended;) {
        if (clock_now_ns() >= due_ns) {
            sink->checkpoint(sink->data);
            due_ns = clock_now_ns() + CHECKPOINT_NS;
        }
        outliner_request(reading.outliner, reading.versions);
        versions_collect(reading.versions);
        pace_timer_collect(reading.pace_timer);
        stream->session->writer_cpu_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
        int64_t left_ms = (due_ns - clock_now_ns()) / NS_PER_MS + 1;
        if (!queue_receive(stream->queue, (int)MAX(left_ms, 0), &receiver))
            break;
    }
    if (!reading.ended) {
        pace_timer_finish(reading.pace_timer);
        finish_files(&reading);
    }
    sink->checkpoint(sink->data);
    return !stream->session->exec_error;
}
