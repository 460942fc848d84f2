#include "importers/input.h"

#include "base/error.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct inflation inflation = {INPUT_FREE_INFLATION, INPUT_MAX_RATIO};

struct input {
    int fd; /* -1 for memory */
    struct byte_stream *stream;
    struct bytes head;
};

static struct input *input_new(int fd, struct byte_stream *stream, GError **error)
{
    struct bytes head = stream_peek(stream, INPUT_HEAD_SIZE);
    head.size = MIN(head.size, INPUT_HEAD_SIZE);
    uint8_t *copy = g_memdup2(head.data, head.size + 1);
    copy[head.size] = '\0';
    g_autoptr(input) result = g_new(struct input, 1);
    *result = (struct input){fd, stream, {copy, head.size}};
    return stream_check(stream, error) ? g_steal_pointer(&result) : NULL;
}

struct input *input_open(const char *path, GError **error)
{
    int fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                    : open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    if (fd < 0) {
        error_set_errno(error, "cannot open");
        return NULL;
    }
    struct stat status;
    if (fstat(fd, &status) == 0 && S_ISDIR(status.st_mode)) {
        close(fd);
        error_set(error, "is a directory; name the files in it. (For an Instruments .trace, import "
                         "the output of 'xctrace export'.)");
        return NULL;
    }
    return input_new(fd, stream_new(fd, inflation), error);
}

struct input *input_from_memory(const void *data, size_t size, GError **error)
{
    return input_new(-1, stream_from_memory((struct bytes){data, size}, inflation), error);
}

void input_free(struct input *input)
{
    if (!input)
        return;
    if (input->fd >= 0)
        close(input->fd);
    stream_free(input->stream);
    g_free((void *)input->head.data);
    g_free(input);
}

struct bytes input_head(const struct input *input)
{
    return input->head;
}

struct byte_stream *input_stream(struct input *input)
{
    return input->stream;
}

struct byte_stream *input_text(struct input *input)
{
    stream_skip(input->stream, input->head.size - bytes_skip_bom(input->head).size);
    return input->stream;
}

bool input_load(struct input *input, bool (*goes_on)(struct bytes start), struct bytes *loaded,
                GError **error)
{
    size_t size = INPUT_FIRST_LOAD;
    while ((*loaded = stream_peek(input->stream, size)).size >= size && goes_on(*loaded))
        size *= 2;
    return stream_check(input->stream, error);
}

bool bytes_start_with(struct bytes bytes, const void *prefix, size_t size)
{
    return bytes.size >= size && memcmp(bytes.data, prefix, size) == 0;
}

struct bytes bytes_skip_bom(struct bytes text)
{
    size_t mark = bytes_start_with(text, "\xef\xbb\xbf", 3) ? 3 : 0;
    return (struct bytes){text.data + mark, text.size - mark};
}

struct bytes bytes_skip_blank(struct bytes text)
{
    text = bytes_skip_bom(text);
    while (text.size && g_ascii_isspace(*text.data)) {
        text.data++;
        text.size--;
    }
    return text;
}
