#include "model/compiler_args.h"

#include <glib.h>
#include <string.h>

/* From the help of GCC, Clang and nvcc. Wrappers pass these on, so they hold for any program. */
static const char valued_flags[] =
    "-o -D -U -I -MF -MT -MQ -MJ -include -include-pch -imacros -isystem -isystem-after -iquote "
    "-idirafter -isysroot -iprefix -iwithprefix -iwithprefixbefore -iwithsysroot -imultilib "
    "-imultiarch -iframework -iframeworkwithsysroot -ivfsoverlay -cxx-isystem -stdlib++-isystem "
    "-Xclang -Xlinker -Xassembler -Xpreprocessor -Xcompiler -Xanalyzer -Xarch_host -Xarch_device "
    "-Xopenmp-target -Xcuda-ptxas -Xcuda-fatbinary -Xptxas -mllvm -meabi -mthread-model -target "
    "-arch -gencode -ccbin -aux-info -dumpbase -dumpbase-ext -dumpdir -specs -wrapper -framework "
    "-fintrinsic-modules-path -fmodules-user-build-path -main-file-name -dependency-file "
    "-dependency-dot -module-dependency-dir -resource-dir -serialize-diagnostics -Ttext -Tdata "
    "-Tbss -working-directory -gen-cdb-fragment-path --param --sysroot --target --specs --include "
    "--imacros --include-directory --include-directory-after --include-prefix --define-macro "
    "--include-with-prefix --include-with-prefix-after --include-with-prefix-before --assert "
    "--undefine-macro --dumpbase --dumpbase-ext --dumpdir --for-linker --for-assembler "
    "--library-directory --serialize-diagnostics --analyzer-output --config --language "
    "--output --prefix --std --force-link --entry --dump -iapinotes-modules -vfsoverlay";

static void *index_valued_flags(void *unused G_GNUC_UNUSED)
{
    GHashTable *set = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree char **flags = g_strsplit(valued_flags, " ", -1);
    for (char **flag = flags; *flag; flag++)
        g_hash_table_add(set, *flag);
    return set;
}

bool compiler_args_takes_value(const char *const *own_flags, const char *flag)
{
    static GOnce once = G_ONCE_INIT;
    /* Most of a long command line is -I, -D and -W with the value joined on. */
    if (flag[0] != '-' || !flag[1] || (strchr("IDW", flag[1]) && flag[2]))
        return false;
    for (const char *const *own = own_flags; own && *own; own++)
        if ((*own)[1] == flag[1] && strcmp(*own, flag) == 0)
            return true;
    return g_hash_table_contains(g_once(&once, index_valued_flags, NULL), flag);
}

const char *compiler_args_output(char *const *args)
{
    const char *output = NULL;
    for (; *args; args++) {
        if (strcmp(*args, "-o") == 0)
            output = args[1];
        args += args[1] && compiler_args_takes_value(NULL, *args);
    }
    return output;
}

enum flag_effect compiler_args_effect(const char *flag)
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
