#include "importers/importer.h"

#include "base/error.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A recording's magic, after its protobuf tag and length, lies within this many bytes. */
#define RECORDING_HEADER_SIZE 20

static const struct importer *const importers[] = {
#define IMPORTER(name) &name##_importer,
#include "importers/importers.def"
#undef IMPORTER
    NULL,
};

/* Files that users try, and that belong to no importer. */
#define MAGIC(text) text, sizeof(text) - 1
static const struct {
    const char *magic;
    size_t size;
    const char *explanation;
} strangers[] = {
    {MAGIC("\x28\xb5\x2f\xfd"), "is compressed with zstd; pipe it in through 'zstd -dc', or if the "
                                "Rust buildprof wrote it, name it as rust-buildprof:FILE"},
    {MAGIC("\xfd\x37zXZ"), "is compressed with xz; pipe it in through 'xz -dc'"},
    {MAGIC("BZh91AY"), "is compressed with bzip2; pipe it in through 'bzip2 -dc'"},
    {MAGIC("\x1f\x8b\x08"), "is compressed twice; pipe it in through 'gzip -dc'"},
    {MAGIC("PK\x03\x04"), "is a zip archive; unpack it and import the files in it"},
    {MAGIC("\xff\xfe"), "is UTF-16 text; convert it with 'iconv -f UTF-16 -t UTF-8'"},
    {MAGIC("\xfe\xff"), "is UTF-16 text; convert it with 'iconv -f UTF-16 -t UTF-8'"},
    {MAGIC("\177ELF"), "is a program or an object file; import the profile that it writes"},
    {MAGIC("PERFILE2"), "is a perf.data file, which Perfetto opens directly"},
    {MAGIC("adcg"), "is a GCC .gcda profile; read it with gcov, or build with Clang"},
    {MAGIC("# ninjadeps\n"), "is Ninja's list of dependencies; import the .ninja_log beside it"},
};

const struct importer *importer_named(const char *name)
{
    for (const struct importer *const *importer = importers; *importer; importer++)
        if (strcmp(format_rules[(*importer)->format].name, name) == 0)
            return *importer;
    return NULL;
}

char *importer_names(void)
{
    GString *names = g_string_new(NULL);
    for (int format = 0; format < PROFILE_FORMAT_COUNT; format++)
        g_string_append_printf(names, "%s%s", format ? ", " : "", format_rules[format].name);
    return g_string_free(names, FALSE);
}

static const struct importer *recognise(struct bytes head, const char *source, GError **error)
{
    if (head.size == 0) {
        error_set(error, "is empty%s; run its writer again and let it exit normally",
                  strstr(source, ".prof") ? ": an instrumented program that is killed or calls "
                                            "_exit leaves an empty raw profile (.profraw)"
                                          : "");
        return NULL;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(strangers); i++) {
        if (bytes_start_with(head, strangers[i].magic, strangers[i].size)) {
            error_set(error, "%s", strangers[i].explanation);
            return NULL;
        }
    }
    if (memmem(head.data, MIN(head.size, RECORDING_HEADER_SIZE), MAGIC("\n\tbuildprof"))) {
        error_set(error, "is a recording already; to add profiles to it, name it with --into");
        return NULL;
    }
    for (const struct importer *const *importer = importers; *importer; importer++)
        if ((*importer)->sniff(head))
            return *importer;

    g_autofree char *names = importer_names();
    error_set(error, "byte 0: not a known format; if it is one of %s, name it as FORMAT:FILE",
              names);
    return NULL;
}

static struct profile *load(const struct importer *importer, struct byte_stream *input,
                            const char *source, const struct import_options *options,
                            GError **error)
{
    struct bytes head = input_head(input);
    if (!stream_check(input, error) || (!importer && !(importer = recognise(head, source, error))))
        return NULL;
    stream_limit(input, importer->max_size ? importer->max_size : INPUT_MAX_WHOLE,
                 "it is damaged, or must be split");
    g_autoptr(profile) result = profile_new(importer->format, source);
    bool loaded =
        importer->load(input, options ? options : &(struct import_options){0}, result, error);
    bool ok = stream_check(input, error) && loaded && profile_validate(result, error);
    return ok ? g_steal_pointer(&result) : NULL;
}

struct profile *importer_load(const struct importer *importer, struct bytes content,
                              const char *source, GError **error)
{
    g_autoptr(byte_stream) input = stream_from_memory(content, INPUT_INFLATION);
    struct profile *result = load(importer, input, source, NULL, error);
    g_prefix_error(error, "%s: ", source);
    return result;
}

struct profile *importer_load_file(const struct importer *importer, const char *path,
                                   const struct import_options *options, GError **error)
{
    bool is_stdin = strcmp(path, "-") == 0;
    const char *source = is_stdin ? "stdin" : path;
    int fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                      : open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    if (fd < 0) {
        error_set_errno(error, "%s: cannot open", source);
        return NULL;
    }
    struct profile *result = NULL;
    struct stat status;
    if (fstat(fd, &status) == 0 && S_ISDIR(status.st_mode)) {
        error_set(error, "is a directory; name the files in it. (For an Instruments .trace, import "
                         "the output of 'xctrace export'.)");
    } else {
        g_autoptr(byte_stream) input = stream_new(fd, INPUT_INFLATION);
        result = load(importer, input, source, options, error);
    }
    close(fd);
    g_prefix_error(error, "%s: ", source);
    return result;
}
