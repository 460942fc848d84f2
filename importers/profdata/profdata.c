/* LLVM instrumentation profiles: tells their three encodings apart, and from their look-alikes. */
#include "base/error.h"
#include "importers/importer.h"
#include "importers/profdata/common.h"

#include <string.h>

#define SAMPLING_PROFILE                                                                \
    "an LLVM sampling profile (AutoFDO), not an instrumentation profile; view it with " \
    "'llvm-profdata show --sample', or build with -fprofile-generate and import the .profraw"

static const char *explain_near_miss(struct bytes head)
{
    const char *text = (const char *)head.data;
    if (head.size == 0)
        return "is empty: an instrumented program that is killed or calls _exit leaves an empty "
               "raw profile (.profraw); run it again and let it exit normally";
    /* "SPROF42" and a format byte in ULEB128, which spreads that byte over the first two. */
    if (head.size >= 9 && (head.data[1] | 1) == 0xe5 &&
        memcmp(text + 2, "\xd0\xb1\xf4\xc9\x94\xa8\x53", 7) == 0)
        return "byte 0: this is " SAMPLING_PROFILE;
    if (profdata_is_sampling_text(head))
        return "line 1: this is " SAMPLING_PROFILE;
    /* Read as it is, the whole of such a file could be one comment. */
    if (!strchr(text, '\n') && g_regex_match_simple("\r[0-9]+\r", text, G_REGEX_RAW, 0))
        return "line 1: lines end in CR alone; convert them with \"tr '\\r' '\\n'\"";
    if (bytes_start_with(head, "\x81rforpm\xff", 8))
        return "byte 0: this is an LLVM memory profile (.memprofraw), not an instrumentation "
               "profile; view it with 'llvm-profdata show --memory'";
    if (bytes_start_with(head, "CTXP", 4) && memchr(text, '\0', head.size))
        return "byte 0: this is an LLVM contextual profile, not an instrumentation profile; view "
               "it with 'llvm-ctxprof-util toYAML'";
    return NULL;
}

static bool sniff(struct bytes head)
{
    return profdata_is_raw(head) || profdata_is_indexed(head) || explain_near_miss(head) ||
           profdata_is_text(head);
}

/* Returns whether more bytes could have changed the result. */
static bool read_binary(struct cursor *in, struct profile *profile)
{
    bool overrun = false;
    struct cursor watched = *in;
    watched.overrun = &overrun;
    (profdata_is_raw(cursor_rest(in)) ? profdata_read_raw : profdata_read_indexed)(&watched,
                                                                                   profile);
    return overrun;
}

static bool read_records(struct byte_stream *input, struct profile *profile, GError **error)
{
    if (!profdata_is_raw(input_head(input)) && !profdata_is_indexed(input_head(input)))
        return profdata_read_text(input_text(input), profile, error);
    GError *fault = NULL;
    struct cursor in = cursor_load(input, read_binary, &fault);
    read_binary(&in, profile);
    return error_move(error, &fault);
}

static bool load(struct byte_stream *input, G_GNUC_UNUSED const struct import_options *options,
                 struct profile *profile, GError **error)
{
    const char *near_miss = explain_near_miss(input_head(input));
    if (near_miss)
        return error_set(error, "%s", near_miss);
    if (!read_records(input, profile, error))
        return false;
    if (profile->flags & PROFILE_MEMORY)
        profile_note(profile, "its memory profile is left out; view that with 'llvm-profdata show "
                              "--memory'");
    if (profile->functions->len == 0)
        profile_note(profile, "the profile has no functions");
    return true;
}

const struct importer profdata_importer = {PROFILE_PROFDATA, sniff, load};
