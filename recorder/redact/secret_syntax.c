#include "recorder/redact/secret_scan.h"

enum {
    LONGEST_USERINFO = 1024,
    LONGEST_BARE_PASSWORD = 256,
    LONGEST_USER_NAME = 19, /* beyond this, a URL's user is taken for a token */
    LONGEST_ELEMENT = 4096,
    LONGEST_PACKAGE = 256,
    MOST_MARKS = 24,
};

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
    return secret_read_word(start, is_one_of(before, QUOTES) ? before : '\0');
}

/* Returns the name that ends a few marks before @at, as "token" does in: "token", "value" */
static struct range name_nearby(const struct scan *scan, const char *at, const char *marks)
{
    for (int i = 0; i < MOST_MARKS && is_one_of(byte_before(scan, at), marks); i++)
        at--;
    return name_before(scan, at);
}

/* Rates @name, which @value follows, by what stands around it too. */
static enum secrecy rate_in_place(const struct scan *scan, struct range name, const char *value)
{
    char before = byte_before(scan, name.start);
    if (is_one_of(before, "?&") &&
        equals_any(name, WORDS("sig", "signature", "X-Amz-Signature", "X-Goog-Signature")))
        return SECRECY_CERTAIN;
    if (is_one_of(before, "?&") && equals(name, "code")) /* of OAuth, or of an Azure function */
        return SECRECY_LIKELY;
    if (equals(name, "pin-value")) /* of a PKCS #11 URI */
        return SECRECY_CERTAIN;
    /* A password in a connection string, and a folder in a shell. */
    if ((equals(name, "pwd") || equals(name, "--pwd")) && !is_one_of(*value, "/.`~") &&
        !(is_one_of(*value, QUOTES) && is_one_of(value[1], "/.`~")))
        return before == ';' || !starts_with(name, "PWD") ||
                       memchr(value, ';', strnlen(value, LONGEST_BARE_PASSWORD))
                   ? SECRECY_CERTAIN
                   : SECRECY_NONE;
    /* These name the secret that follows: DSN=db;PWD=X, key="Password" value="X". */
    const char *after = value;
    while (*after && after - value < LONGEST_BARE_PASSWORD && !is_one_of(*after, WORD_ENDS))
        after++;
    if ((equals(name, "DSN") && *after == ';') ||
        (equals(name, "key") && (*after == '>' || g_str_has_prefix(after, " value="))))
        return SECRECY_NONE;
    /* key="Password" value="X", ParameterKey=Password,ParameterValue=X */
    if (equals(name, "value") || equals(name, "ParameterValue")) {
        struct range key = name_nearby(scan, name.start, BLANKS QUOTES ",\\");
        if (secret_name_rate(key.start, length_of(key)) == SECRECY_CERTAIN)
            return SECRECY_CERTAIN;
    }
    return secret_rate(name);
}

/* Server=db;Password=two words;Pwd={a;b}. Returns an empty range if it is not of that form. */
static struct range read_connection_value(const struct scan *scan, const char *start, char before)
{
    const char *end = start;
    if (*start == '{') {
        const char *brace = memchr(start, '}', strnlen(start, LONGEST_BARE_PASSWORD));
        end = brace ? brace + 1 : start;
    } else if (before == ';' && !is_one_of(*start, QUOTES "\\")) {
        end += strcspn(start, scan->is_script ? ";\n" QUOTES : ";\n");
        if (scan->is_script && *end != ';' && !(is_one_of(*end, QUOTES) && end[-1] != ' '))
            end = start;
    }
    return (struct range){start, end};
}

/* In Go's -X example.com/app/config.Token=VALUE, what is before the slash is no folder. */
static bool is_go_variable(const struct scan *scan, struct range name)
{
    const char *start = name.start;
    while (name.start - start < LONGEST_PACKAGE && byte_before(scan, start) == '/')
        start = name_before(scan, start - 1).start;
    return is_option_named(option_before(scan, start), "-X");
}

/* Each scan_ function gets a separator, and returns the last byte that it has dealt with. */

/* NAME=VALUE, --name=VALUE, -DNAME:STRING=VALUE, ?name=VALUE, NAME := VALUE, "name" => VALUE */
static const char *scan_assignment(const struct scan *scan, const char *sign)
{
    const char *start = sign + 1, *name_end = sign - is_one_of(byte_before(scan, sign), ":?+");
    bool is_spaced = is_one_of(byte_before(scan, name_end), " \t" QUOTES);
    struct range name = name_nearby(scan, name_end, " \t\\" QUOTES "]");
    if (byte_before(scan, name.start) == ':' &&
        equals_any(name, WORDS("STRING", "INTERNAL", "UNINITIALIZED")))
        name = name_before(scan, name.start - 1);
    char before = byte_before(scan, name.start);
    if (is_spaced || *start == '>') {
        start += *start == '>';
        start += strspn(start, " \t");
    }
    /* Not a folder, a test in a shell, nor a type such as Map<Key = String>. */
    if ((before == '/' && !is_go_variable(scan, name)) || before == '<' ||
        (is_spaced && before == '$') || *start == '=')
        return sign;
    enum secrecy secrecy = rate_in_place(scan, name, start);
    if (secrecy < (is_spaced ? SECRECY_LIKELY : SECRECY_POSSIBLE) || secret_is_reference(start))
        return sign;

    struct range value = read_connection_value(scan, start, before);
    if (is_one_of(before, "?&") && !is_one_of(*start, QUOTES))
        value.end = start + strcspn(start, WORD_ENDS QUOTES "#");
    else if (!length_of(value))
        value = read_value(scan, start, is_one_of(*name.end, QUOTES "\\") ? ' ' : before);
    if (equals(name, "Authorization") && starts_with((struct range){start, scan->end}, "Bearer "))
        value.end = secret_read_word(start + strlen("Bearer "), '\0').end;
    if (!defines_code(scan, name, value))
        secret_report_value(scan, unquote(value), secrecy);
    return value.end - 1;
}

/* <entry key="password">VALUE</entry>, <key>password</key><string>VALUE</string> */
static void scan_labelled_element(const struct scan *scan, const char *close)
{
    struct range value = {close, close};
    while (value.start > scan->text && !is_one_of(value.start[-1], "<>"))
        value.start--;
    struct range before = {scan->text, value.start};
    if (ends_with(before, "<string>")) {
        before.end -= strlen("<string>");
        while (is_one_of(byte_before(scan, before.end), BLANKS))
            before.end--;
        if (!ends_with(before, "</key>"))
            return;
        before.end -= strlen("</key>");
    } else if (ends_with(before, "\">") || ends_with(before, "'>")) {
        before.end--;
    } else {
        return;
    }
    struct range label = name_nearby(scan, before.end, QUOTES "\\");
    if (secret_name_rate(label.start, length_of(label)) == SECRECY_CERTAIN)
        secret_report_value(scan, value, SECRECY_CERTAIN);
}

/* <password>VALUE</password>, <ns:Password type="text">VALUE</ns:Password> */
static const char *scan_element(const struct scan *scan, const char *close)
{
    struct range name = {close + 2, close + 2};
    while (g_ascii_isalnum(*name.end) || is_one_of(*name.end, "_-.:"))
        name.end++;
    enum secrecy secrecy =
        *name.end == '>' ? secret_name_rate(name.start, length_of(name)) : SECRECY_NONE;
    if (equals(name, "pwd") && *name.end == '>')
        secrecy = SECRECY_LIKELY;
    if (secrecy < SECRECY_LIKELY ||
        (equals(name, "key") &&
         g_str_has_prefix(name.end + 1 + strspn(name.end + 1, BLANKS), "<string>"))) {
        scan_labelled_element(scan, close);
        return close;
    }
    const char *open = close;
    while (open > scan->text && close - open < LONGEST_ELEMENT &&
           !(*open == '<' && strncmp(open + 1, name.start, length_of(name)) == 0))
        open--;
    const char *tag_end = *open == '<' ? memchr(open, '>', (size_t)(close - open)) : NULL;
    if (!tag_end)
        return close;
    struct range value = {tag_end + 1 + strspn(tag_end + 1, BLANKS), close};
    while (value.end > value.start && is_one_of(value.end[-1], BLANKS))
        value.end--;
    if (starts_with(value, "<![CDATA[") && ends_with(value, "]]>"))
        value = (struct range){value.start + strlen("<![CDATA["), value.end - strlen("]]>")};
    secret_report_value(scan, value, secrecy);
    return name.end;
}

/* jdbc:oracle:thin:USER/PASSWORD@host */
static const char *scan_oracle_login(const struct scan *scan, const char *colon)
{
    if (!equals_any(name_before(scan, colon), WORDS("thin", "oci")))
        return colon;
    const char *slash = colon + 1 + strcspn(colon + 1, "/:@" BLANKS);
    const char *at_sign = *slash == '/' ? slash + strcspn(slash, ":@" BLANKS) : slash;
    if (*slash != '/' || *at_sign != '@')
        return colon;
    secret_report_value(scan, (struct range){slash + 1, at_sign}, SECRECY_CERTAIN);
    return at_sign;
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
        secret_report_value(scan, user, SECRECY_CERTAIN);
    if (has_password && !secret_is_reference(password.start))
        secret_report(scan, password);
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
    static const char *const schemes[] = {"ext", "git",     "jdbc", "oracle", "mailto",
                                          "npm", "pserver", "scm",  "ssh",    NULL};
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
    if (!length_of(password) || secret_is_reference(password.start))
        return colon;
    /* Packages are named so too: group:name:1.0@aar, github:me/repo@main/folder. */
    bool is_plain =
        before != ':' && password.start + strcspn(password.start, ":/@") == password.end;
    if (!is_one_of(byte_after_host(password.end + 1), is_plain ? ":/(" : ":("))
        return colon;
    secret_report(scan, password);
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
    enum secrecy secrecy = secret_rate(name);
    if (secrecy < SECRECY_LIKELY || secret_is_reference(start))
        return colon;
    struct range value = read_value(scan, start, before);
    if (!equals(value, "env") && !equals(value, "file")) /* keytool -storepass:env NAME */
        secret_report_value(scan, unquote(value), secrecy);
    return value.end - 1;
}

/* "name": "VALUE", {name:'VALUE'} */
static const char *scan_json_member(const struct scan *scan, const char *colon)
{
    const char *start = colon + 1 + strspn(colon + 1, BLANKS "\\");
    enum secrecy secrecy = rate_in_place(scan, name_nearby(scan, colon, QUOTES " \\"), start);
    if (secrecy == SECRECY_NONE || !(is_one_of(*start, QUOTES) || g_ascii_isdigit(*start)))
        return colon;
    struct range value = g_ascii_isdigit(*start)
                             ? (struct range){start, start + strcspn(start, WORD_ENDS QUOTES ",}")}
                             : secret_read_word(start, '\0');
    secret_report_value(scan, unquote(value), secrecy);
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

/* Whether a header or a key of YAML may start at @name. A line may end in a \n that printf reads.
 */
static bool starts_entry(const struct scan *scan, const char *name)
{
    const char *at = name;
    while (is_one_of(byte_before(scan, at), " \t-"))
        at--;
    char before = byte_before(scan, at);
    if (before == 'n' && byte_before(scan, at - 1) == '\\')
        return true;
    if (at < name && is_one_of(before, QUOTES)) /* only if it opens */
        return is_one_of(byte_before(scan, at - 1), " =");
    return !before || is_one_of(before, at == name ? QUOTES "=\n{,\\" : "\n{,");
}

/* Authorization: Bearer VALUE, X-Api-Key: VALUE, password: VALUE */
static const char *scan_header(const struct scan *scan, const char *colon)
{
    static const char *const schemes[] = {"Basic", "Bearer", "Digest", "Negotiate", "token", NULL};
    struct range name = name_before(scan, colon);
    char before = byte_before(scan, name.start);
    bool is_joined = strncmp(name.start, "-H", 2) == 0;
    name.start += is_joined ? 2 : 0;
    bool is_authorization =
        equals_any(name, WORDS("Authorization", "Proxy-Authorization", "X-JFrog-Art-Api"));
    /* Not image:tag, a::b, nor the prose of "unexpected token: x". */
    bool looks_like_header = (colon[1] == ' ' && starts_entry(scan, name.start)) || is_joined ||
                             takes_header(option_before(scan, name.start));
    if (colon[1] == ':' || !(is_authorization || looks_like_header))
        return colon;
    enum secrecy secrecy = is_authorization ? SECRECY_CERTAIN : secret_rate(name);
    if (secrecy < SECRECY_LIKELY)
        return colon;

    const char *start = colon + 1 + strspn(colon + 1, " ");
    struct range scheme = {start, start + strcspn(start, BLANKS QUOTES)};
    if (equals_any(scheme, schemes))
        start = scheme.end + strspn(scheme.end, " ");
    if (secret_is_reference(start))
        return colon;
    const char ends[] = {'\r', '\n', is_one_of(before, QUOTES) ? before : '\0', '\0'};
    bool is_one_word = !is_authorization && start == colon + 1 && !is_one_of(before, QUOTES) &&
                       (scan->is_script || before == ' ');
    struct range value = is_one_word ? secret_read_word(start, '\0')
                                     : (struct range){start, start + strcspn(start, ends)};
    secret_report_value(scan, unquote(value), secrecy);
    return value.end - 1;
}

static const char *scan_colon(const struct scan *scan, const char *colon, bool may_be_login)
{
    const char *done = scan_colon_option(scan, colon);
    if (done == colon)
        done = scan_header(scan, colon);
    if (done == colon && may_be_login)
        done = scan_oracle_login(scan, colon);
    if (done == colon && may_be_login)
        done = scan_bare_login(scan, colon);
    return done;
}

void secret_syntax_scan(const struct scan *scan)
{
    const char *last_at_sign = strrchr(scan->text, '@');
    for (const char *at = scan->text; *at; at++) {
        if (*at == '=')
            at = scan_assignment(scan, at);
        else if (*at == '<' && at[1] == '/')
            at = scan_element(scan, at);
        else if (*at != ':')
            continue;
        else if (at[1] == '/' && at[2] == '/')
            at = scan_url(scan, at);
        else if (is_one_of(byte_before(scan, at - (byte_before(scan, at) == ' ')), QUOTES) ||
                 (is_one_of(at[1], QUOTES) &&
                  is_one_of(byte_before(scan, name_before(scan, at).start), "{,")))
            at = scan_json_member(scan, at);
        else
            at = scan_colon(scan, at, last_at_sign && at < last_at_sign);
    }
}
