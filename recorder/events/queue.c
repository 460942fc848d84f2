#include "recorder/events/queue.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

enum {
    READ_SIZE = 1 << 18,
    SECRET = -1,
    SIGHTING = -2,
};
#define ABSENT UINT32_MAX

struct queue {
    int fd;
    GString *bytes;
    size_t start; /* of what is still to be written, or to be decoded */
};

struct header {
    uint32_t size; /* of the whole record */
    int32_t kind;  /* enum event_kind, SECRET or SIGHTING */
    int64_t ts_ns;
};

#define AT(member) offsetof(struct event, member)

/* After its header, a record has the event's own structure, then what that points to. BUILD_START
 * is made on the receiving side. */
static const struct layout {
    size_t size;
    size_t strings[5], vectors[5]; /* offsets in the event, ending with 0 */
} layouts[] = {
    [EVENT_SPAWN] = {sizeof(struct process_spawn)},
    [EVENT_EXEC] = {sizeof(struct process_exec),
                    {AT(exec.exe_id), AT(exec.stdio[0]), AT(exec.stdio[1]), AT(exec.stdio[2])},
                    {AT(exec.argv), AT(exec.argv_expanded), AT(exec.env), AT(exec.whole_env)}},
    [EVENT_EXIT] = {sizeof(struct process_exit), {AT(exit.jobserver)}},
    [EVENT_PATH] = {sizeof(struct path_definition), {AT(path.text)}},
    [EVENT_FILE] = {sizeof(struct file_event)},
    [EVENT_LOAD] = {sizeof(struct load_sample)},
    [EVENT_RESIDENT] = {sizeof(struct resident_sample)},
    [EVENT_GAP] = {sizeof(struct gap_event), {AT(gap.kind), AT(gap.detail)}},
    [EVENT_BUILD_END] = {sizeof(struct build_end)},
};

struct queue *queue_new(int fd)
{
    struct queue *queue = g_new0(struct queue, 1);
    queue->fd = fd;
    queue->bytes = g_string_new(NULL);
    fcntl(fd, F_SETFL, O_NONBLOCK);
    return queue;
}

void queue_free(struct queue *queue)
{
    close(queue->fd);
    g_string_free(queue->bytes, TRUE);
    g_free(queue);
}

static void put(struct queue *queue, const void *data, size_t size)
{
    g_string_append_len(queue->bytes, data, (gssize)size);
}

static void put_count(struct queue *queue, uint32_t count)
{
    put(queue, &count, sizeof count);
}

static void put_string(struct queue *queue, const char *text)
{
    put_count(queue, text ? strlen(text) : ABSENT);
    if (text)
        g_string_append(queue->bytes, text);
}

static void close_record(struct queue *queue, size_t start)
{
    uint32_t size = queue->bytes->len - start;
    memcpy(queue->bytes->str + start, &size, sizeof size);
}

void queue_send(struct queue *queue, const struct event *event)
{
    const struct layout *layout = &layouts[event->kind];
    size_t start = queue->bytes->len;
    put(queue, &(struct header){0, (int32_t)event->kind, event->ts_ns}, sizeof(struct header));
    put(queue, &event->spawn, layout->size);
    for (const size_t *at = layout->strings; *at; at++)
        put_string(queue, G_STRUCT_MEMBER(char *, event, *at));
    for (const size_t *at = layout->vectors; *at; at++) {
        char **vector = G_STRUCT_MEMBER(char **, event, *at);
        put_count(queue, vector ? g_strv_length(vector) : ABSENT);
        for (; vector && *vector; vector++)
            put_string(queue, *vector);
    }
    close_record(queue, start);
}

void queue_send_secret(struct queue *queue, const char *variable)
{
    size_t start = queue->bytes->len;
    put(queue, &(struct header){.kind = SECRET}, sizeof(struct header));
    put_string(queue, variable);
    close_record(queue, start);
}

void queue_send_sighting(struct queue *queue, const struct sighting *sighting)
{
    size_t start = queue->bytes->len;
    put(queue, &(struct header){.kind = SIGHTING}, sizeof(struct header));
    put(queue, sighting, sizeof *sighting);
    put_string(queue, sighting->path);
    put_string(queue, sighting->to);
    put_string(queue, sighting->digest.text);
    close_record(queue, start);
}

size_t queue_backlog(const struct queue *queue)
{
    return queue->bytes->len - queue->start;
}

/* Waits until at least half is spent, so that no byte is moved more than a few times. */
static void compact(struct queue *queue)
{
    if (queue->start < queue_backlog(queue))
        return;
    g_string_erase(queue->bytes, 0, (gssize)queue->start);
    queue->start = 0;
}

bool queue_flush(struct queue *queue, bool wait)
{
    while (queue_backlog(queue)) {
        ssize_t written = write(queue->fd, queue->bytes->str + queue->start, queue_backlog(queue));
        if (written > 0)
            queue->start += (size_t)written;
        else if (errno != EAGAIN && errno != EINTR)
            return false;
        else if (wait)
            poll(&(struct pollfd){queue->fd, POLLOUT}, 1, -1);
        else
            break;
    }
    compact(queue);
    return true;
}

static uint32_t take_count(const char **at)
{
    uint32_t count;
    memcpy(&count, *at, sizeof count);
    *at += sizeof count;
    return count;
}

static char *take_string(const char **at)
{
    uint32_t length = take_count(at);
    if (length == ABSENT)
        return NULL;
    *at += length;
    return g_strndup(*at - length, length);
}

static char **take_vector(const char **at)
{
    uint32_t count = take_count(at);
    if (count == ABSENT)
        return NULL;
    char **vector = g_new0(char *, count + 1);
    for (uint32_t i = 0; i < count; i++)
        vector[i] = take_string(at);
    return vector;
}

static void deliver_sighting(const char *at, const struct queue_receiver *receiver)
{
    struct sighting sighting;
    memcpy(&sighting, at, sizeof sighting);
    at += sizeof sighting;
    sighting.path = take_string(&at);
    sighting.to = take_string(&at);
    sighting.digest.text = take_string(&at);
    receiver->sighting(receiver->data, &sighting);
    g_free(sighting.path);
    g_free(sighting.to);
    g_free(sighting.digest.text);
}

static void deliver(const struct header *header, const char *at,
                    const struct queue_receiver *receiver)
{
    if (header->kind == SIGHTING) {
        deliver_sighting(at, receiver);
        return;
    }
    if (header->kind == SECRET) {
        g_autofree char *variable = take_string(&at);
        receiver->secret(receiver->data, variable);
        return;
    }
    const struct layout *layout = &layouts[header->kind];
    struct event event;
    event.kind = (enum event_kind)header->kind;
    event.ts_ns = header->ts_ns;
    memcpy((char *)&event + AT(spawn), at, layout->size);
    at += layout->size;
    for (const size_t *field = layout->strings; *field; field++)
        G_STRUCT_MEMBER(char *, &event, *field) = take_string(&at);
    for (const size_t *field = layout->vectors; *field; field++)
        G_STRUCT_MEMBER(char **, &event, *field) = take_vector(&at);

    receiver->event(receiver->data, &event);

    for (const size_t *field = layout->strings; *field; field++)
        g_free(G_STRUCT_MEMBER(char *, &event, *field));
    for (const size_t *field = layout->vectors; *field; field++)
        g_strfreev(G_STRUCT_MEMBER(char **, &event, *field));
}

bool queue_receive(struct queue *queue, int timeout_ms, const struct queue_receiver *receiver)
{
    if (poll(&(struct pollfd){queue->fd, POLLIN}, 1, timeout_ms) <= 0)
        return true;
    size_t held = queue->bytes->len;
    g_string_set_size(queue->bytes, held + READ_SIZE);
    ssize_t got = read(queue->fd, queue->bytes->str + held, READ_SIZE);
    g_string_truncate(queue->bytes, held + MAX(got, 0));
    if (got <= 0)
        return got < 0 && (errno == EAGAIN || errno == EINTR);

    for (struct header header; queue_backlog(queue) >= sizeof header; queue->start += header.size) {
        const char *record = queue->bytes->str + queue->start;
        memcpy(&header, record, sizeof header);
        if (queue_backlog(queue) < header.size)
            break;
        deliver(&header, record + sizeof header, receiver);
    }
    compact(queue);
    return true;
}
