#include "recorder/redact/secret_scan.h"

enum {
    MAX_DEPTH = 3, /* of scripts quoted in scripts */
};

/* One pipeline, as far as it has been read. */
struct pipeline {
    const struct scan *scan;
    GArray *fed;          /* struct range: the texts that go into it */
    enum secrecy secrecy; /* of those, by where they go */
    struct range marker;  /* that ends its here-document, if it has one */
    /* Of its last command: */
    struct range program, previous;
    bool prints;         /* it is echo or the like */
    struct range format; /* of printf: the part that has no operand yet */
};

/* Returns the shell word at @at, with its quotes. */
static struct range take_word(const char *at, const char *limit)
{
    struct range word = {at, at};
    for (char quote = 0; word.end < limit && (quote || !is_one_of(*word.end, WORD_ENDS));
         word.end++) {
        if (*word.end == '\\' && quote != '\'' && word.end + 1 < limit)
            word.end++;
        else if (*word.end == quote)
            quote = 0;
        else if (!quote && is_one_of(*word.end, QUOTES))
            quote = *word.end;
    }
    return word;
}

static bool names_secret(struct range name)
{
    return length_of(name) && secret_name_rate(name.start, length_of(name)) >= SECRECY_LIKELY;
}

/* --password-stdin, --passphrase-fd, --token-file=-, -passin stdin, sudo -S */
static bool asks_for_input(const struct pipeline *line, struct range word)
{
    struct range option = word;
    if (equals_any(word, WORDS("-", "stdin", "/dev/stdin", "0", "fd:0")))
        option = line->previous;
    else if (!ends_with(word, "stdin") && !ends_with(word, "=-") && !ends_with(word, "=0"))
        return equals(word, "--with-token") ||
               (equals(line->program, "sudo") && is_option_named(word, "-S")) ||
               (equals(line->program, "gpg") && equals(word, "--import"));
    const char *const *hints = WORDS("pass", "token", "secret", "key");
    for (; option.start && starts_with(option, "-") && *hints; hints++) {
        if (memmem(option.start, length_of(option), *hints, strlen(*hints)))
            return true;
    }
    return false;
}

static bool reads_secret(const struct pipeline *line, struct range word)
{
    if (line->prints ||
        equals_any(line->program, WORDS("grep", "sed", "awk", "tee", "cat", "xargs")))
        return false;
    return asks_for_input(line, word) ||
           (!starts_with(line->previous, "-o") &&
            equals_any(base_name(word),
                       WORDS("login", "secret", "secrets", "credential", "passwd", "chpasswd",
                             "htpasswd", "smbpasswd", "vncpasswd", "kinit", "su", "cryptsetup",
                             "ssh-add", "secret-tool", "keyring", "keytool", "sshpass")));
}

/* Returns whether the next conversion of the format stands where a secret does. */
static bool take_conversion(struct pipeline *line)
{
    struct range *format = &line->format;
    const char *start = format->start, *sign = memchr(start, '%', length_of(*format));
    format->start = sign ? MIN(sign + 2, format->end) : format->end;
    if (!sign)
        return false;
    if (sign > start && sign[-1] == ':' && starts_with(*format, "@"))
        return true;
    struct range name = {sign, sign};
    while (name.end > start && is_one_of(name.end[-1], QUOTES " =:>\\"))
        name.end--;
    for (name.start = name.end; name.start > start && (g_ascii_isalnum(name.start[-1]) ||
                                                       is_one_of(name.start[-1], "_-"));)
        name.start--;
    return names_secret(name);
}

static void add_printed(struct pipeline *line, struct range word)
{
    if (equals_any(word, WORDS("-n", "-e", "-ne", "-en", "--")))
        return;
    if (equals(line->program, "printf") && !line->format.start) {
        line->format = word;
        if (memchr(word.start, '%', length_of(word)))
            return;
    } else if (line->format.start && take_conversion(line)) {
        secret_report_value(line->scan, word, SECRECY_CERTAIN);
    }
    g_array_append_val(line->fed, word);
}

static void add_word(struct pipeline *line, struct range word)
{
    struct range name = word;
    name.start += starts_with(word, "@"); /* of a Makefile */
    name = base_name(name);
    if (line->prints) {
        add_printed(line, word);
    } else if (equals_any(name, WORDS("echo", "printf", "yes"))) {
        line->program = name;
        line->prints = true;
    } else if (!line->program.start && !memchr(word.start, '=', length_of(word))) {
        line->program = name;
    }
    if (reads_secret(line, word))
        line->secrecy = SECRECY_CERTAIN;
    line->previous = word;
}

/* >password.txt, >~/.vault-token */
static void add_target(struct pipeline *line, struct range path)
{
    struct range name = base_name(path);
    name.end -= ends_with(name, ".txt") ? strlen(".txt") : 0;
    if (names_secret(name) || equals(name, ".pgpass"))
        line->secrecy = MAX(line->secrecy, SECRECY_LIKELY);
}

static void report_fed(const struct pipeline *line, struct range text)
{
    while (ends_with(text, "\\n"))
        text.end -= 2;
    secret_report_value(line->scan, text, line->secrecy);
}

static void end_command(struct pipeline *line)
{
    *line = (struct pipeline){line->scan, line->fed, line->secrecy, line->marker};
}

static void end_pipeline(struct pipeline *line)
{
    for (guint i = 0; line->secrecy && i < line->fed->len; i++)
        report_fed(line, g_array_index(line->fed, struct range, i));
    *line = (struct pipeline){line->scan, g_array_set_size(line->fed, 0)};
}

/* Takes the lines of a here-document from @at on, and returns their end. */
static const char *take_document(struct pipeline *line, const char *at, const char *limit)
{
    while (at < limit) {
        at += strspn(at, BLANKS);
        struct range text = {MIN(at, limit), MIN(at + strcspn(at, "\r\n"), limit)};
        at = text.end;
        if (length_of(text) == length_of(line->marker) &&
            memcmp(text.start, line->marker.start, length_of(text)) == 0)
            break;
        g_array_append_val(line->fed, text);
    }
    return at;
}

/* Takes the redirection at @at, and returns its end. */
static const char *take_redirection(struct pipeline *line, const char *at, const char *limit)
{
    struct range sign = {at, MIN(at + strspn(at, "<>&-"), limit)};
    struct range word = take_word(MIN(sign.end + strspn(sign.end, " \t"), limit), limit);
    struct range text = unquote(word);
    if (equals(sign, "<<<"))
        g_array_append_val(line->fed, text);
    else if (starts_with(sign, "<<"))
        line->marker = text;
    else if (*at == '>')
        add_target(line, text);
    return word.end;
}

static void scan_script(const struct scan *scan, struct range script, unsigned depth)
{
    g_autoptr(GArray) fed = g_array_new(FALSE, FALSE, sizeof(struct range));
    struct pipeline line = {scan, fed};
    for (const char *at = script.start; at < script.end;) {
        if (at[0] == '\\' && at[1] == '\n') {
            at += 2;
        } else if (is_one_of(*at, "<>")) {
            at = take_redirection(&line, at, script.end);
        } else if (*at == '|' && at[1] != '|') {
            end_command(&line);
            at += 1 + strspn(at + 1, BLANKS "&");
        } else if (*at == '\n' && length_of(line.marker) && line.secrecy) {
            at = take_document(&line, at, script.end);
            end_pipeline(&line);
        } else if (is_one_of(*at, "()`") ||
                   (*at == ';' && is_one_of(at[1 + strspn(at + 1, " ")], "})"))) {
            end_command(&line);
            at++;
        } else if (is_one_of(*at, WORD_ENDS)) {
            if (!is_one_of(*at, " \t"))
                end_pipeline(&line);
            at += 1 + (*at == '|');
        } else {
            struct range word = take_word(at, script.end);
            bool is_quoted = is_one_of(*at, QUOTES) && length_of(word) > 2 && word.end[-1] == *at;
            if (is_quoted && depth < MAX_DEPTH)
                scan_script(scan, (struct range){word.start + 1, word.end - 1}, depth + 1);
            /* The quote before a $ tells a reference from a password that starts with one. */
            if (!line.prints || !starts_with(word, "\"$"))
                add_word(&line, unquote(word));
            else if (line.format.start)
                take_conversion(&line);
            at = word.end;
        }
    }
    end_pipeline(&line);
}

void secret_input_scan(const struct scan *scan)
{
    if (strstr(scan->text, "echo") || strstr(scan->text, "printf") || strstr(scan->text, "yes ") ||
        strstr(scan->text, "<<"))
        scan_script(scan, (struct range){scan->text, scan->end}, 0);
}
