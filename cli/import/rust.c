#include "cli/import/rust.h"

#include "base/error.h"
#include "importers/input.h"
#include "tracefmt/rust/convert.h"

#include <fcntl.h>
#include <unistd.h>

const char *rust_input_find(const char *word)
{
    if (g_str_has_prefix(word, RUST_FORMAT ":"))
        return word + strlen(RUST_FORMAT ":");
    /* What is read from a pipe is gone. */
    int fd = g_file_test(word, G_FILE_TEST_IS_REGULAR) ? open(word, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return NULL;
    g_autoptr(byte_stream) input = stream_new(fd, INPUT_INFLATION);
    bool is_rusts = rust_trace_sniff(stream_peek(input, RUST_HEAD_BYTES));
    close(fd);
    return is_rusts ? word : NULL;
}

struct recording *rust_input_load(const char *path, struct redactor *redactor, GError **error)
{
    int fd =
        g_str_equal(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    if (fd < 0) {
        error_set_errno(error, "%s: cannot open", path);
        return NULL;
    }
    g_autoptr(byte_stream) input = stream_new(fd, INPUT_INFLATION);
    g_autoptr(rust_trace) trace = rust_trace_read(input, error);
    close(fd);
    struct recording *recording =
        trace ? rust_convert(trace, redactor_filter(redactor), error) : NULL;
    g_prefix_error(error, "%s: ", path);
    return recording;
}
