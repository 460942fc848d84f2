#include "analysis/jobs/compile_request.h"

#include "analysis/tools/catalog.h"
#include "analysis/tools/path_class.h"
#include "model/compiler_args.h"

#include <string.h>

/* If argv[*i] is one of @flags, returns its value and moves *i to the word that holds it. */
static const char *take_value(char **argv, guint *i, const char *const *flags)
{
    for (; *flags; flags++) {
        if (argv[*i][1] != (*flags)[1] || !g_str_has_prefix(argv[*i], *flags))
            continue;
        const char *rest = argv[*i] + strlen(*flags);
        if (!*rest)
            return argv[*i + 1] ? argv[++*i] : rest;
        if ((*flags)[1] != '-')
            return rest;
        if (*rest == '=')
            return rest + 1;
    }
    return NULL;
}

static enum language language_of(const char *compiler, const char *given, const char *path)
{
    if (given)
        return (strstr(given, "objective") ? LANGUAGE_OBJC : LANGUAGE_C) + !!strstr(given, "++");
    bool is_plus = strstr(path_base(compiler), "++");
    if (path_has_extension(path, WORDS("m", "mi", "mm", "M", "mii")))
        return path_has_extension(path, WORDS("m", "mi")) ? LANGUAGE_OBJC : LANGUAGE_OBJCXX;
    if (path_has_extension(path, WORDS("c", "h", "i")))
        return is_plus ? LANGUAGE_CXX : LANGUAGE_C;
    return path_has_extension(path, WORDS("S", "s", "sx")) ? LANGUAGE_C : LANGUAGE_CXX;
}

/* Code that a compiler has made, and takes up again to optimise at link time. */
static bool is_intermediate(const char *given, const char *path)
{
    return given ? g_strv_contains(WORDS("lto", "ir"), given)
                 : path_has_extension(path, WORDS("bc", "ll", "pcm"));
}

static void read_mode(struct compile_request *request, const char *flag)
{
    if (!strchr("cSEMf#-", flag[1]))
        return;
    request->skips_link |= g_strv_contains(
        WORDS("-c", "-S", "-fsyntax-only", "--compile", "--assemble", "--precompile"), flag);
    request->skips_compile |=
        g_strv_contains(WORDS("-E", "-M", "-MM", "-###", "--preprocess", "--dependencies",
                              "--user-dependencies", "--version"),
                        flag);
}

struct compile_request compile_request_read(char **argv)
{
    const char *const *valued_flags = catalog_find("gcc")->valued_flags;
    struct compile_request request = {g_new0(struct argument, g_strv_length(argv))};
    const char *language = NULL, *value;
    for (guint i = 1; argv[0] && argv[i]; i++) {
        const char *word = argv[i];
        guint first = i;
        if (word[0] != '-') {
            if (*word && *word != '@' && !path_is_device(word) && !is_intermediate(language, word))
                request.arguments[i] = (struct argument){
                    ARGUMENT_OPERAND, language_of(argv[0], language, word), language != NULL};
        } else if (!word[1] || (strchr("IDW", word[1]) && word[2])) {
            continue; /* most of a long command line, and nothing that concerns us */
        } else if ((value = take_value(argv, &i, WORDS("-o", "--output")))) {
            request.output = value;
            request.arguments[first].role = request.arguments[i].role = ARGUMENT_OUTPUT;
        } else if (take_value(argv, &i, WORDS("-MF", "-MT", "-MQ", "-MJ"))) {
            request.arguments[first].role = request.arguments[i].role = ARGUMENT_OUTPUT;
        } else if ((value = take_value(argv, &i, WORDS("-x", "--language")))) {
            language = strcmp(value, "none") == 0 ? NULL : value;
        } else {
            read_mode(&request, word);
            i += argv[i + 1] && compiler_args_takes_value(valued_flags, word);
        }
    }
    return request;
}
