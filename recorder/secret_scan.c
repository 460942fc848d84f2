/*
 * Three passes over each argument, all linear: for shapes, for what follows "=" or ":", and for
 * options whose value is the next word. Shell syntax is only approximated, erring towards hiding
 * too much.
 */
#include "recorder/secret_scan.h"

#include "recorder/secret_macro.h"
#include "recorder/secret_name.h"
#include "recorder/secret_shape.h"

#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#define BLANKS " \t\r\n"
#define QUOTES "\"'"
#define WORD_ENDS BLANKS ";&|<>()`"

enum {
    SHORTEST_DOUBTFUL_VALUE = 8,
    LONGEST_USERINFO = 1024,
    LONGEST_BARE_PASSWORD = 256,
    LONGEST_USER_NAME = 19, /* beyond this, a URL's user is taken for a token */
};

struct range {
    const char *start, *end;
};

/* Options that carry a secret only for one program. */
static const struct program {
    const char *name;
    const char *letters;   /* of its short options that do */
    bool user_first;       /* the value is USER:PASSWORD */
    bool joined, separate; /* -pVALUE, -p VALUE */
} programs[] = {
    {"curl", "uU", .user_first = true, .joined = true, .separate = true},
    {"login", "p", .separate = true}, /* docker login, podman login, az login */
    {"mariadb", "p", .joined = true},
    {"mysql", "p", .joined = true},
    {"mysqladmin", "p", .joined = true},
    {"mysqldump", "p", .joined = true},
    {"redis-cli", "a", .separate = true},
    {"sshpass", "p", .joined = true, .separate = true},
    {"twine", "p", .separate = true},
    {"unzip", "P", .separate = true},
    {"zip", "P", .separate = true},
};

enum operands {
    OPERANDS_PLAIN,
    OPERANDS_SETTINGS, /* NAME VALUE */
    OPERANDS_SECRET,
};

/* Pairs of words that say what the rest of a command holds. Options may stand between them. */
static const struct phrase {
    const char *subject, *verb;
    enum operands operands;
} phrases[] = {
    {"cargo", "login", OPERANDS_SECRET},
    {"config", "set", OPERANDS_SETTINGS},    /* npm, yarn, pip, gcloud */
    {"configure", "set", OPERANDS_SETTINGS}, /* aws */
    {"git", "config", OPERANDS_SETTINGS},
    {"npm", "set", OPERANDS_SETTINGS},
    {"pnpm", "set", OPERANDS_SETTINGS},
    {"poetry", "config", OPERANDS_SETTINGS},
};

/* What the words so far say about the next one. */
struct command_state {
    const struct program *program;
    struct range previous;
    struct range subject; /* the last word that is no option */
    enum operands operands;
    enum secrecy next_secrecy;
    bool next_has_user;
};

struct scan {
    GArray *spans;
    size_t index;
    const char *text, *end;
    bool is_script;        /* it follows -c, so a blank ends a value even at its very start */
    struct range previous; /* the argument before it */
    bool is_last;
};

static bool is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

static size_t length_of(struct range range)
{
    return (size_t)(range.end - range.start);
}

static bool equals(struct range range, const char *text)
{
    return length_of(range) == strlen(text) &&
           g_ascii_strncasecmp(range.start, text, length_of(range)) == 0;
}

/* As equals(), but -d is not -D. */
static bool is_option_named(struct range range, const char *text)
{
    return length_of(range) == strlen(text) && memcmp(range.start, text, length_of(range)) == 0;
}

static bool equals_any(struct range range, const char *const *texts)
{
    while (*texts && !equals(range, *texts))
        texts++;
    return *texts;
}

static char byte_before(const struct scan *scan, const char *at)
{
    return at > scan->text ? at[-1] : '\0';
}

static void report(const struct scan *scan, struct range secret)
{
    if (secret.start >= secret.end)
        return;
    struct secret_span span = {scan->index, (size_t)(secret.start - scan->text),
                               (size_t)(secret.end - scan->text)};
    g_array_append_val(scan->spans, span);
}

/* Values */

/* $TOKEN, ${TOKEN} and $(cat token) only say where the secret is. */
static bool is_reference(const char *value)
{
    value += *value == '"';
    if (*value != '$')
        return false;
    if (is_one_of(value[1], "{("))
        return true;
    size_t length = strspn(value + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_");
    return length > 0 && !g_ascii_isalnum(value[1 + length]);
}

static bool is_file_name(struct range value, enum secrecy secrecy)
{
    static const char *const extensions[] = {".asc", ".crt", ".gpg", ".json", ".key",
                                             ".p12", ".pem", ".pub", ".txt",  NULL};
    const char *dot = memrchr(value.start, '.', length_of(value));
    if (secrecy < SECRECY_CERTAIN && dot && equals_any((struct range){dot, value.end}, extensions))
        return true;
    /* A password may well be the name of something in the current folder. */
    if (secrecy == SECRECY_CERTAIN && !memchr(value.start, '/', length_of(value)))
        return false;
    g_autofree char *path = g_strndup(value.start, length_of(value));
    return access(path, F_OK) == 0;
}

static void report_value(const struct scan *scan, struct range value, enum secrecy secrecy)
{
    static const char *const switches[] = {"0",  "1",    "on",    "off", "yes",
                                           "no", "true", "false", NULL};
    if (secrecy < SECRECY_CERTAIN && length_of(value) < SHORTEST_DOUBTFUL_VALUE)
        return;
    if (!equals_any(value, switches) && !is_reference(value.start) && !is_file_name(value, secrecy))
        report(scan, value);
}

static struct range unquote(struct range value)
{
    while (value.start < value.end && is_one_of(*value.start, QUOTES "\\"))
        value.start++;
    while (value.start < value.end && is_one_of(value.end[-1], QUOTES "\\"))
        value.end--;
    return value;
}

/* A quote closes a value only where a word can end, so that 'it'\''s' is taken whole. */
static bool closes_value(const char *quote)
{
    return !quote[1] || is_one_of(quote[1], WORD_ENDS ",}]") ||
           (is_one_of(quote[1], QUOTES) && (!quote[2] || is_one_of(quote[2], WORD_ENDS)));
}

/* Returns the shell word at @start. @quote is the quote that it is inside of, if any. */
static struct range read_word(const char *start, char quote)
{
    const char *at = start;
    at += at[0] == '\\' && is_one_of(at[1], QUOTES);
    if (is_one_of(*at, QUOTES) && !(*at == quote && closes_value(at)))
        quote = *at++;
    for (; *at; at++) {
        if (*at == '\\' && at[1] && !is_one_of(at[1], QUOTES))
            at++;
        else if (quote ? *at == quote && closes_value(at) : is_one_of(*at, WORD_ENDS))
            break;
        else if (!quote && is_one_of(*at, QUOTES) && !closes_value(at))
            quote = *at;
    }
    return (struct range){start, at + (quote && *at)};
}

/* Names */

static struct range name_before(const struct scan *scan, const char *end)
{
    const char *start = end;
    while (start > scan->text && (g_ascii_isalnum(start[-1]) || is_one_of(start[-1], "_-.")))
        start--;
    return (struct range){start, end};
}

static enum secrecy rate(struct range name)
{
    const char *letter = length_of(name) > 2 && name.start[0] == '-' ? name.start + 1 : "";
    if (is_one_of(*letter, "DP")) /* a macro, or a property of Java or Gradle */
        name.start += 2;
    enum secrecy secrecy = secret_name_rate(name.start, length_of(name));
    /* Probably a compiler's flag, such as -Rpass=inline, unless it is as plain as -ftp-password=.
     */
    if (is_one_of(*letter, "fmORW") && (secrecy < SECRECY_CERTAIN || *name.end != '='))
        return SECRECY_NONE;
    return secrecy;
}

/* Returns the option whose value starts at @start, in this argument or the one before. */
static struct range option_before(const struct scan *scan, const char *start)
{
    if (start == scan->text)
        return scan->previous;
    while (start > scan->text && is_one_of(start[-1], QUOTES "\\ ="))
        start--;
    return name_before(scan, start);
}

/* -DTOKEN=int, -D TOKEN=int */
static bool defines_code(const struct scan *scan, struct range name, struct range quoted)
{
    if (strncmp(name.start, "-D", 2) == 0)
        name.start += 2;
    else if (!is_option_named(option_before(scan, name.start), "-D"))
        return false;
    struct range value = unquote(quoted);
    bool is_string = memchr(quoted.start, '"', (size_t)(value.start - quoted.start));
    if (is_string)
        return false;
    g_autofree char *name_text = g_strndup(name.start, length_of(name));
    g_autofree char *value_text = g_strndup(value.start, length_of(value));
    return secret_macro_is_code(name_text, value_text);
}

/* Returns the value at @start of a name that follows the byte @before, if any. */
static struct range read_value(const struct scan *scan, const char *start, char before)
{
    if (!before && !scan->is_script)
        return (struct range){start, scan->end};
    return read_word(start, is_one_of(before, QUOTES) ? before : '\0');
}

/* Each scan_ function gets a separator, and returns the last byte that it has dealt with. */

/* NAME=VALUE, --name=VALUE, -DNAME:STRING=VALUE, ?name=VALUE */
static const char *scan_assignment(const struct scan *scan, const char *sign)
{
    struct range name = name_before(scan, sign);
    if (byte_before(scan, name.start) == ':' && equals(name, "STRING"))
        name = name_before(scan, name.start - 1);
    char before = byte_before(scan, name.start);
    bool in_query = is_one_of(before, "?&");
    enum secrecy secrecy = rate(name);
    if (in_query && equals_any(name, (const char *const[]){"sig", "signature", "X-Amz-Signature",
                                                           "X-Goog-Signature", NULL}))
        secrecy = SECRECY_CERTAIN;
    const char *start = sign + 1;
    if (secrecy == SECRECY_NONE || before == '/' || *start == '=' || is_reference(start))
        return sign;

    struct range value = in_query && !is_one_of(*start, QUOTES)
                             ? (struct range){start, start + strcspn(start, WORD_ENDS QUOTES "#")}
                             : read_value(scan, start, before);
    if (!defines_code(scan, name, value))
        report_value(scan, unquote(value), secrecy);
    return value.end - 1;
}

/* scheme://USER:PASSWORD@host, https://TOKEN@host */
static const char *scan_url(const struct scan *scan, const char *colon)
{
    const char *start = colon + strlen("://");
    const char *divider = NULL, *at_sign = NULL;
    bool may_be_port = true;
    for (const char *at = start; *at && at < start + LONGEST_USERINFO; at++) {
        /* People leave "/" and "#" unescaped in passwords; those cannot follow a port. */
        if (is_one_of(*at, BLANKS QUOTES "[") ||
            (is_one_of(*at, "/?#,") && (at_sign || may_be_port)))
            break;
        if (*at == '@')
            at_sign = at;
        else if (*at == ':' && !divider && !at_sign)
            divider = at;
        else if (divider && !g_ascii_isdigit(*at))
            may_be_port = false;
    }
    if (!at_sign || strncmp(at_sign, "@sha256:", strlen("@sha256:")) == 0)
        return colon;

    struct range user = {start, divider ? divider : at_sign};
    struct range password = {divider ? divider + 1 : at_sign, at_sign};
    bool has_password = length_of(password) > 0 && !equals(password, "x-oauth-basic");
    struct range scheme = name_before(scan, colon);
    bool is_web = memmem(scheme.start, length_of(scheme), "http", strlen("http"));
    if (length_of(user) > LONGEST_USER_NAME || (is_web && !has_password))
        report_value(scan, user, SECRECY_CERTAIN);
    if (has_password && !is_reference(password.start))
        report(scan, password);
    return at_sign;
}

/* Returns the byte after the host name at @host, or 0 if it is rather a version or a digest. */
static char byte_after_host(const char *host)
{
    if (*host == '[')
        return ':'; /* IPv6 */
    size_t dots = 0;
    struct range name = {host, host};
    for (; g_ascii_isalnum(*name.end) || is_one_of(*name.end, "_-."); name.end++)
        dots += *name.end == '.';
    if (!(g_ascii_isalpha(*host) || dots >= 3 || (dots > 0 && g_ascii_isalpha(name.end[-1]))) ||
        equals(name, "sha256") || equals(name, "sha512"))
        return '\0';
    return *name.end;
}

/* USER:PASSWORD@host:path, USER:PASSWORD@host/path, USER:PASSWORD@tcp(host) */
static const char *scan_bare_login(const struct scan *scan, const char *colon)
{
    static const char *const schemes[] = {"ext",     "git", "mailto", "npm",
                                          "pserver", "scm", "ssh",    NULL};
    struct range user = name_before(scan, colon);
    char before = byte_before(scan, user.start);
    if (!length_of(user) || *user.start == '-' || is_one_of(colon[1], "/:") ||
        (before && !is_one_of(before, BLANKS QUOTES "=:$")) || equals_any(user, schemes))
        return colon;

    struct range password = {colon + 1, colon + 1};
    for (const char *at = password.start;
         at < colon + LONGEST_BARE_PASSWORD && *at && !is_one_of(*at, BLANKS QUOTES); at++) {
        if (*at == '@')
            password.end = at;
    }
    if (!length_of(password) || is_reference(password.start))
        return colon;
    /* Packages are named so too: group:name:1.0@aar, github:me/repo@main/folder. */
    bool is_plain =
        before != ':' && password.start + strcspn(password.start, ":/@") == password.end;
    if (!is_one_of(byte_after_host(password.end + 1), is_plain ? ":/(" : ":("))
        return colon;
    report(scan, password);
    return password.end;
}

/* --name:VALUE, -name:VALUE, /name:VALUE */
static const char *scan_colon_option(const struct scan *scan, const char *colon)
{
    struct range name = name_before(scan, colon);
    bool has_slash = byte_before(scan, name.start) == '/';
    char before = byte_before(scan, name.start - has_slash);
    const char *start = colon + 1;
    /* Not the volume /secret:/run/secret, nor CMake's -DUSE_TOKEN:BOOL=ON. */
    bool is_option =
        has_slash ? *start != '/' : *name.start == '-' && !is_one_of(name.start[1], "DHILUl");
    if (!is_option || (before && !is_one_of(before, BLANKS QUOTES)) || *start == ':')
        return colon;
    enum secrecy secrecy = rate(name);
    if (secrecy < SECRECY_LIKELY || is_reference(start))
        return colon;
    struct range value = read_value(scan, start, before);
    if (!equals(value, "env") && !equals(value, "file")) /* keytool -storepass:env NAME */
        report_value(scan, unquote(value), secrecy);
    return value.end - 1;
}

/* "name": "VALUE" */
static const char *scan_json_member(const struct scan *scan, const char *colon)
{
    const char *name_end = colon - 1;
    name_end -= byte_before(scan, name_end) == '\\';
    enum secrecy secrecy = rate(name_before(scan, name_end));
    const char *start = colon + 1 + strspn(colon + 1, " \\");
    if (secrecy == SECRECY_NONE || !is_one_of(*start, QUOTES))
        return colon;
    struct range value = read_word(start, '\0');
    report_value(scan, unquote(value), secrecy);
    return value.end - 1;
}

/* -H, --header, --proxy-header, http.extraHeader */
static bool takes_header(struct range option)
{
    size_t tail = strlen("header");
    return is_option_named(option, "-H") ||
           (length_of(option) > tail &&
            equals((struct range){option.end - tail, option.end}, "header"));
}

/* Authorization: Bearer VALUE, X-Api-Key: VALUE */
static const char *scan_header(const struct scan *scan, const char *colon)
{
    static const char *const schemes[] = {"Basic", "Bearer", "Digest", "Negotiate", "token", NULL};
    struct range name = name_before(scan, colon);
    char before = byte_before(scan, name.start);
    bool is_joined = strncmp(name.start, "-H", 2) == 0;
    name.start += is_joined ? 2 : 0;
    bool is_authorization = equals(name, "Authorization") || equals(name, "Proxy-Authorization");
    /* Not image:tag, a::b, nor the prose of "unexpected token: x". */
    bool looks_like_header = (colon[1] == ' ' && (!before || is_one_of(before, QUOTES "=\n"))) ||
                             is_joined || takes_header(option_before(scan, name.start));
    if (colon[1] == ':' || !(is_authorization || looks_like_header))
        return colon;
    enum secrecy secrecy = is_authorization ? SECRECY_CERTAIN : rate(name);
    if (secrecy < SECRECY_LIKELY)
        return colon;

    const char *start = colon + 1 + strspn(colon + 1, " ");
    struct range scheme = {start, start + strcspn(start, BLANKS QUOTES)};
    if (equals_any(scheme, schemes))
        start = scheme.end + strspn(scheme.end, " ");
    if (is_reference(start))
        return colon;
    const char ends[] = {'\r', '\n', is_one_of(before, QUOTES) ? before : '\0', '\0'};
    bool is_one_word = !is_authorization && start == colon + 1 && !is_one_of(before, QUOTES) &&
                       (scan->is_script || before == ' ');
    struct range value =
        is_one_word ? read_word(start, '\0') : (struct range){start, start + strcspn(start, ends)};
    report_value(scan, unquote(value), secrecy);
    return value.end - 1;
}

static const char *scan_colon(const struct scan *scan, const char *colon, bool may_be_login)
{
    const char *done = scan_colon_option(scan, colon);
    if (done == colon)
        done = scan_header(scan, colon);
    if (done == colon && may_be_login)
        done = scan_bare_login(scan, colon);
    return done;
}

static void scan_separators(const struct scan *scan)
{
    const char *last_at_sign = strrchr(scan->text, '@');
    for (const char *at = scan->text; *at; at++) {
        if (*at == '=')
            at = scan_assignment(scan, at);
        else if (*at != ':')
            continue;
        else if (at[1] == '/' && at[2] == '/')
            at = scan_url(scan, at);
        else if (is_one_of(byte_before(scan, at), QUOTES))
            at = scan_json_member(scan, at);
        else
            at = scan_colon(scan, at, last_at_sign && at < last_at_sign);
    }
}

/* Options */

static struct range base_name(struct range word)
{
    const char *slash = memrchr(word.start, '/', length_of(word));
    return (struct range){slash ? slash + 1 : word.start, word.end};
}

static const struct program *find_program(struct range word)
{
    struct range name = base_name(word);
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++) {
        if (*name.start == *programs[i].name && equals(name, programs[i].name))
            return &programs[i];
    }
    return NULL;
}

static void report_option_value(const struct scan *scan, struct range value, enum secrecy secrecy,
                                bool has_user)
{
    if (has_user) {
        const char *colon = memchr(value.start, ':', length_of(value));
        if (!colon)
            return;
        /* "KEY:" is how an API key is passed as the user. */
        value = colon + 1 == value.end ? (struct range){value.start, colon}
                                       : (struct range){colon + 1, value.end};
    }
    report_value(scan, unquote(value), secrecy);
}

static void scan_program_option(const struct scan *scan, struct command_state *state,
                                struct range word)
{
    const struct program *program = state->program;
    const char *sign = memchr(word.start, '=', length_of(word));
    struct range name = {word.start, sign ? sign : word.end};
    bool is_short = word.start[1] != '-';
    const char *value = NULL;
    if (program->user_first && (equals(name, "--user") || equals(name, "--proxy-user")))
        value = sign ? sign + 1 : word.end;
    else if (program->joined && length_of(word) > 2 && is_one_of(word.start[1], program->letters))
        value = word.start + 2;
    else if (program->separate && is_short && is_one_of(word.end[-1], program->letters))
        value = word.end;
    if (!value)
        return;

    if (value < word.end) {
        report_option_value(scan, (struct range){value, word.end}, SECRECY_CERTAIN,
                            program->user_first);
    } else {
        state->next_secrecy = SECRECY_CERTAIN;
        state->next_has_user = program->user_first;
    }
    if (!program->user_first)
        state->program = NULL; /* in "sshpass -p x ssh -p 22", the second is a port */
}

/* In "cc -o mysql -pthread", mysql is not the program. */
static bool takes_file_name(struct range option)
{
    return length_of(option) == 2 && option.start[0] == '-' && is_one_of(option.start[1], "oCIL");
}

static void scan_operand(struct command_state *state, struct range word)
{
    const struct program *program = find_program(word);
    state->program = program ? program : state->program;
    for (size_t i = 0; state->subject.start && i < G_N_ELEMENTS(phrases); i++) {
        if (*word.start == *phrases[i].verb && equals(word, phrases[i].verb) &&
            equals(base_name(state->subject), phrases[i].subject))
            state->operands = phrases[i].operands;
    }
    if (*word.start != '+') /* cargo +nightly login */
        state->subject = word;
}

/* After a phrase, a secret needs no option to announce it. */
static void expect_operand(const struct scan *scan, struct command_state *state, struct range word)
{
    static const char *const with_value[] = {"--color", "--config", "--registry", "-Z", NULL};
    if (state->operands == OPERANDS_SECRET) {
        state->next_secrecy = equals_any(word, with_value) ? SECRECY_NONE : SECRECY_CERTAIN;
    } else if (*word.start != '-' && !memchr(word.start, '=', length_of(word))) {
        struct range name = name_before(scan, word.end);
        enum secrecy secrecy = secret_name_rate(name.start, length_of(name));
        state->next_secrecy = secrecy == SECRECY_POSSIBLE ? SECRECY_LIKELY : secrecy;
    }
}

static void scan_word(const struct scan *scan, struct command_state *state, struct range word)
{
    struct command_state before = *state;
    *state = (struct command_state){before.program, word, before.subject, before.operands};
    bool is_option = length_of(word) > 1 && word.start[0] == '-';
    /* A password may start with a dash, but "--token --verbose" has none. */
    bool is_value = !is_option || (before.next_secrecy == SECRECY_CERTAIN && word.start[1] != '-' &&
                                   length_of(word) >= SHORTEST_DOUBTFUL_VALUE);
    if (before.next_secrecy >= SECRECY_LIKELY && is_value) {
        report_option_value(scan, word, before.next_secrecy, before.next_has_user);
        if (state->operands == OPERANDS_SECRET)
            state->operands = OPERANDS_PLAIN;
        return;
    }
    if (is_option) {
        /* Neither -Ipath/token nor -ltoken nor -DTOKEN takes a value. */
        if (!is_one_of(word.start[1], "DILUlo") && name_before(scan, word.end).start == word.start)
            state->next_secrecy = rate(word);
        if (state->program)
            scan_program_option(scan, state, word);
    } else if (length_of(word) > 5 && strncmp(word.start, "pass:", 5) == 0) { /* OpenSSL's */
        report_value(scan, (struct range){word.start + 5, word.end}, SECRECY_CERTAIN);
    } else if (word.end == scan->end && scan->is_last) {
        return; /* nothing follows for it to announce; every path ends here */
    } else if (!takes_file_name(before.previous)) {
        scan_operand(state, word);
    }
    if (state->operands != OPERANDS_PLAIN)
        expect_operand(scan, state, word);
}

/* Quoted words may be scripts in turn: ssh host 'deploy --token X'. */
static void scan_script_words(const struct scan *scan)
{
    struct command_state state = {0};
    for (const char *at = scan->text; *at;) {
        if (is_one_of(*at, WORD_ENDS)) {
            if (!is_one_of(*at, " \t"))
                state = (struct command_state){0};
            at++;
        } else if (at[0] == '\\' && at[1] == '\n') {
            at += 2;
        } else {
            struct range word = {at, at + strcspn(at, WORD_ENDS)};
            if (state.next_secrecy >= SECRECY_LIKELY)
                word = read_word(at, '\0');
            scan_word(scan, &state, unquote(word));
            at = word.end;
        }
    }
}

void secret_scan(const char *const *argv, GArray *spans)
{
    struct command_state state = {0};
    for (size_t i = 0; argv[i]; i++) {
        struct range last = state.previous;
        const struct scan scan = {
            .spans = spans,
            .index = i,
            .text = argv[i],
            .end = argv[i] + strlen(argv[i]),
            .is_script = length_of(last) > 1 && last.start[0] == '-' && last.end[-1] == 'c',
            .previous = last,
            .is_last = !argv[i + 1],
        };
        for (struct range found = {.end = scan.text};
             (found.start = secret_shape_find(found.end, &found.end));)
            report(&scan, found);
        if (strpbrk(scan.text, "=:"))
            scan_separators(&scan);
        scan_word(&scan, &state, (struct range){scan.text, scan.end});
        if (strpbrk(scan.text, BLANKS))
            scan_script_words(&scan);
    }
}
