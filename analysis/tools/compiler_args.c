#include "analysis/tools/compiler_args.h"

#include <glib.h>

bool flag_takes_value(const char *flag)
{
    static const char *const flags[] = {
        "-o",        "-D",       "-U",       "-I",        "-L",       "-x",
        "-MF",       "-MT",      "-MQ",      "-C",        "-Z",       "-X",
        "-include",  "-isystem", "-iquote",  "-Xclang",   "-Xlinker", "-mllvm",
        "--param",   "--cfg",    "--extern", "--out-dir", "-buildid", "-trimpath",
        "-dumpbase", "-dumpdir", "-target",  "--target",  NULL,
    };
    return flag[0] == '-' && g_strv_contains(flags, flag);
}

enum flag_effect flag_effect(const char *flag)
{
    /* The first prefix that fits decides. */
    static const struct {
        const char *prefix;
        enum flag_effect effect;
    } rules[] = {
        {"-o ", FLAG_IGNORED},
        {"-MF", FLAG_IGNORED},
        {"-MT", FLAG_IGNORED},
        {"-MQ", FLAG_IGNORED},
        {"-c=", FLAG_IGNORED}, /* the Go compiler's threads */
        {"-C metadata", FLAG_IGNORED},
        {"-C extra-filename", FLAG_IGNORED},
        {"-buildid", FLAG_IGNORED},
        {"-trimpath", FLAG_IGNORED},
        {"-dump", FLAG_IGNORED},
        {"-frandom-seed", FLAG_IGNORED},
        {"-ffile-prefix-map", FLAG_IGNORED},
        {"-fdebug-prefix-map", FLAG_IGNORED},
        {"-fmacro-prefix-map", FLAG_IGNORED},
        {"-fdiagnostics-color", FLAG_IGNORED},
        {"-fcolor-diagnostics", FLAG_IGNORED},
        {"-fmessage-length", FLAG_IGNORED},
        {"--remap-path-prefix", FLAG_IGNORED},
        {"--diagnostic-width", FLAG_IGNORED},
        {"--jobserver", FLAG_IGNORED},
        {"--out-dir", FLAG_IGNORED},
        {"-Wl,-rpath", FLAG_MILD},
        {"-Wl,", FLAG_POTENT},
        {"-W", FLAG_MILD},
        {"-D", FLAG_MILD},
        {"-U", FLAG_MILD},
        {"-I", FLAG_MILD},
        {"-L", FLAG_MILD},
        {"-M", FLAG_MILD},
        {"-X ", FLAG_MILD},
        {"-isystem", FLAG_MILD},
        {"-iquote", FLAG_MILD},
    };
    for (size_t i = 0; flag[0] == '-' && i < G_N_ELEMENTS(rules); i++) {
        if (g_str_has_prefix(flag, rules[i].prefix))
            return rules[i].effect;
    }
    return FLAG_POTENT;
}
