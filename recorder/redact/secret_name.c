#include "recorder/redact/secret_name.h"

#include <glib.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum role {
    STRONG = 1 << 0,      /* names a secret wherever it stands */
    WEAK = 1 << 1,        /* may name one if it comes last */
    NEEDS_OWNER = 1 << 2, /* but not alone: PWD, MYSQL_PWD */
    PRIVATE = 1 << 3,     /* makes a weak word after it strong: API_KEY */
    PUBLIC = 1 << 4,      /* makes a weak word after it harmless: CACHE_KEY */
    PROPERTY = 1 << 5,    /* if last, the value is about a secret, and not one: TOKEN_FILE */
    SWITCH = 1 << 6,      /* if first, the value is probably a yes or no: USE_TOKEN */
    LOGIN = 1 << 7,       /* names a user, as a rule */
    TOKEN_LOGIN = 1 << 8, /* makes a login after it strong: sonar.login */
};

enum {
    WORD_SIZE = 16
};

/* Sorted, for bsearch(). */
static const struct word {
    char text[WORD_SIZE];
    unsigned roles;
} words[] = {
    /* clang-format off */
    {"access", PRIVATE}, {"account", PRIVATE}, {"admin", PRIVATE}, {"allow", SWITCH},
    {"api", PRIVATE}, {"ask", SWITCH}, {"auth", WEAK | PRIVATE}, {"authorization", STRONG},
    {"backend", PROPERTY}, {"bearer", WEAK}, {"bits", PROPERTY}, {"cache", PUBLIC},
    {"cmd", PROPERTY}, {"command", PROPERTY}, {"cookie", WEAK}, {"count", PROPERTY},
    {"credential", STRONG}, {"credentials", STRONG}, {"creds", WEAK}, {"db", PRIVATE},
    {"debug", PUBLIC}, {"deploy", PRIVATE}, {"dir", PROPERTY}, {"directory", PROPERTY},
    {"disable", SWITCH}, {"dsn", WEAK}, {"enable", SWITCH}, {"enabled", PROPERTY},
    {"encryption", PRIVATE}, {"endpoint", PROPERTY}, {"env", PROPERTY}, {"fd", PROPERTY},
    {"file", PROPERTY}, {"filename", PROPERTY}, {"first", PUBLIC}, {"foreign", PUBLIC},
    {"format", PROPERTY}, {"h", PROPERTY}, {"has", SWITCH}, {"have", SWITCH},
    {"helper", PROPERTY}, {"host", PROPERTY}, {"include", PROPERTY}, {"includes", PROPERTY},
    {"jobserver", PUBLIC},
    {"jwt", WEAK}, {"key", WEAK}, {"kind", PROPERTY}, {"last", PUBLIC}, {"len", PROPERTY},
    {"length", PROPERTY}, {"lib", PROPERTY}, {"library", PROPERTY}, {"license", PRIVATE},
    {"limit", PROPERTY}, {"login", LOGIN},
    {"master", PRIVATE}, {"max", PROPERTY | SWITCH}, {"method", PROPERTY},
    {"min", PROPERTY | SWITCH}, {"mode", PROPERTY}, {"multi", PUBLIC}, {"name", PROPERTY},
    {"no", SWITCH}, {"num", SWITCH}, {"oauth", PRIVATE}, {"old", PUBLIC}, {"partition", PUBLIC},
    {"pass", WEAK}, {"passcode", STRONG},
    {"pat", WEAK | NEEDS_OWNER}, {"path", PROPERTY}, {"policy", PROPERTY},
    {"prefix", PROPERTY}, {"primary", PUBLIC}, {"print", SWITCH}, {"private", PRIVATE},
    {"prompt", PROPERTY}, {"provider", PROPERTY}, {"proxy", PRIVATE},
    {"psk", STRONG}, {"psw", WEAK}, {"pub", PUBLIC},
    {"public", PUBLIC}, {"pw", WEAK}, {"pwd", WEAK | NEEDS_OWNER}, {"render", PUBLIC},
    {"require", SWITCH}, {"root", PROPERTY}, {"run", PUBLIC}, {"second", PUBLIC},
    {"secrets", WEAK}, {"show", SWITCH}, {"signing", PRIVATE}, {"single", PUBLIC},
    {"size", PROPERTY}, {"skip", SWITCH}, {"sock", PROPERTY}, {"socket", PROPERTY},
    {"sonar", TOKEN_LOGIN},
    {"sort", PUBLIC}, {"source", PROPERTY}, {"sshpass", STRONG}, {"stdin", PROPERTY},
    {"step", PUBLIC},
    {"store", PROPERTY}, {"suffix", PROPERTY}, {"t", PROPERTY}, {"timeout", PROPERTY},
    {"ttl", PROPERTY}, {"type", PROPERTY}, {"uri", PROPERTY}, {"url", PROPERTY}, {"use", SWITCH},
    {"user", PROPERTY}, {"username", PROPERTY}, {"var", PROPERTY}, {"version", PROPERTY},
    {"webhook", WEAK}, {"with", SWITCH}, {"without", SWITCH},
    /* clang-format on */
};

/* These are also strong at the end of a longer word: PGPASSWORD, authtoken. */
static const struct ending {
    const char *text;
    size_t length;
} strong_endings[] = {
#define ENDING(text)           \
    {                          \
        text, sizeof(text) - 1 \
    }
    ENDING("password"),   ENDING("passwd"),    ENDING("passphrase"), ENDING("secret"),
    ENDING("token"),      ENDING("apikey"),    ENDING("accesskey"),  ENDING("secretkey"),
    ENDING("privatekey"), ENDING("storepass"), ENDING("keypass"),    ENDING("authkey"),
    ENDING("dbpass"),     ENDING("bindpw"),    ENDING("rootpw"),
#undef ENDING
};

static int compare_words(const void *text, const void *word)
{
    return strcmp(text, ((const struct word *)word)->text);
}

static unsigned roles_of(const char *start, size_t length)
{
    char lower[WORD_SIZE];
    size_t kept = MIN(length, WORD_SIZE - 1);
    for (size_t i = 0; i < kept; i++)
        lower[i] = (char)(start[length - kept + i] | 0x20); /* words hold only letters */
    lower[kept] = '\0';

    for (size_t i = 0; i < G_N_ELEMENTS(strong_endings); i++) {
        const struct ending *ending = &strong_endings[i];
        if (kept >= ending->length && lower[kept - ending->length] == ending->text[0] &&
            strcmp(lower + kept - ending->length, ending->text) == 0)
            return STRONG;
    }
    const struct word *word =
        bsearch(lower, words, G_N_ELEMENTS(words), sizeof *words, compare_words);
    return word ? word->roles : 0;
}

/* A word is a run of letters; in camelCase, a capital starts the next. */
static const char *word_end(const char *at, const char *end)
{
    for (at++; at < end && g_ascii_isalpha(*at); at++) {
        if (g_ascii_isupper(*at) && g_ascii_islower(at[-1]))
            break;
    }
    return at;
}

enum secrecy secret_name_rate(const char *name, size_t length)
{
    unsigned first = 0, last = 0, all = 0, count = 0;
    for (const char *at = name, *end = name + length; at < end;) {
        if (!g_ascii_isalpha(*at)) {
            at++;
            continue;
        }
        const char *start = at;
        at = word_end(at, end);
        unsigned roles = roles_of(start, (size_t)(at - start));
        if (((roles & WEAK) && (last & (PRIVATE | STRONG))) ||
            ((roles & LOGIN) && (last & TOKEN_LOGIN)))
            roles = STRONG;
        else if ((roles & WEAK) && ((last & PUBLIC) || (count == 0 && (roles & NEEDS_OWNER))))
            roles = 0;
        if (count++ == 0)
            first = roles;
        last = roles;
        all |= roles;
    }

    if ((last & WEAK) && !g_ascii_isalpha(name[length - 1]))
        last = 0; /* one of a numbered list: GIT_CONFIG_KEY_0 */
    if ((last & PROPERTY) || !((all & STRONG) || (last & WEAK)))
        return SECRECY_NONE;
    if ((first & SWITCH) || !(last & (STRONG | WEAK)))
        return SECRECY_POSSIBLE;
    return last & STRONG ? SECRECY_CERTAIN : SECRECY_LIKELY;
}
